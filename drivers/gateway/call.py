"""One logged call: what came back, and its single ending."""

import time
from collections.abc import Mapping
from typing import Protocol

from bus.events import CallFinished, CallStarted
from bus.log import to_json
from drivers.gateway import prices
from drivers.gateway.account import Account, Request
from drivers.gateway.budget import Reservation
from drivers.gateway.keys import redact
from drivers.gateway.refusals import Refusal, classify
from drivers.gateway.throttle import Waits
from drivers.models.wires import DIALECTS
from drivers.models.wires.base import Json, Stream, mapping, parsed, string

# Responses repeats these from the request, which the log holds already.
_ECHOED = ("instructions", "tools")


class Relay(Protocol):
    """Where a stream goes as it arrives."""

    begun: bool

    async def write(self, headers: Mapping[str, str], chunk: bytes) -> None: ...


class Call:
    def __init__(
        self, account: Account, request: Request, key: str | None, reservation: Reservation, waits: Waits
    ) -> None:
        self.account, self.request, self.key, self.waits = account, request, key, waits
        self.started: CallStarted | None = None
        self.finished: CallFinished | None = None
        self.refusal: Refusal | None = None
        self.billable = False  # the provider may be working on it
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}
        self.stream: Stream | None = None
        self.body = b""  # of a reply that is not streamed
        self._reservation = reservation
        self._began = time.monotonic() - waits.seconds
        self._ended = False

    def finish(self, interruption: str = "the reply ended early") -> None:
        """Record the call and settle its reservation. Only the first time counts; it never yields."""
        if self._ended or self.started is None:
            return
        self._ended = True
        head, reply = self._read(interruption) if self.billable else ({}, None)
        spec, raw = self.request.spec, head.get("usage")
        usage = DIALECTS[self.request.wire].usage(mapping(raw))
        price, cost = prices.charge(spec, usage, head) if usage else (None, None)
        worked = usage is not None or (self.stream is not None and self.stream.spoke)
        turned_away = self.refusal is not None and self.refusal.kind != "broken" and not worked
        unbilled = turned_away or not self.billable
        whole = reply is not None and usage is not None and (self.stream is None or self.stream.counted)
        seconds = max(time.monotonic() - self._began - self.waits.seconds, 0)
        if unbilled:
            self._reservation.settle(prices.FREE, 0, seconds)
        else:
            self._reservation.settle(
                cost if whole else None, usage.total if usage and whole else None, seconds
            )
        problem = interruption if reply is None else "the reply has no usage"
        event = CallFinished(
            outcome="failed" if unbilled else "answered" if whole else "incomplete",
            seconds=round(seconds, 6),
            waited=round(self.waits.seconds, 4),
            status=self.status,
            model=string(head.get("model")) or None,
            reply=reply,
            usage=usage,
            raw_usage=raw,
            price=price,
            cost_usd=None if cost is None else float(cost),
            notional=spec.subscription,
            error=None if whole else self.refusal.reason if self.refusal else problem,
        )
        self.finished = self.account.sink.publish(event, self.started)

    def _read(self, interruption: str) -> tuple[Json, Json | None]:
        """What is known of the reply, and the reply if it is whole."""
        if self.stream:
            head, error, reply = self.stream.head, self.stream.error, self.stream.reply()
        else:
            head = mapping(parsed(self.body)) if self.body else {}
            error = head if head.get("error") else None
            reply = head if DIALECTS[self.request.wire].is_reply(head) else None
        if error:
            self.refusal = classify(200, {}, redact(to_json(error), self.key))
            return head, None
        if reply is None:
            shown = redact(self.body, self.key)[:200].decode(errors="replace")
            reason = f"the answer is not a reply of a model: {shown!r}" if self.body else interruption
            self.refusal = Refusal("broken", reason, self.status)
            return head, None
        return head, {name: value for name, value in reply.items() if name not in _ECHOED}
