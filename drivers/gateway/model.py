"""The `Model` of our own roles: in this process, through the same metering as an agent's calls."""

from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any

import anyio
import msgspec

from bus.events import CallFinished
from bus.log import to_json
from bus.message import Image, Message, ToolCall, ToolResult
from drivers.gateway.account import Account, Request, join
from drivers.gateway.metering import Metering
from drivers.models.adapters import ADAPTERS
from drivers.models.protocol import Reply, Tool
from drivers.models.wires import DIALECTS


class MeteredModel:
    def __init__(self, metering: Metering, account: Account) -> None:
        self._metering = metering
        self._account = account
        self._adapter = ADAPTERS[account.model.wire]
        # The last conversation, encoded. Each call passes it again with a little more.
        self._messages: list[Message] = []
        self._items: list[bytes] = []
        self._turns: list[tuple[int, int]] = []  # where each begins, in messages and in items
        self._encoding = anyio.Lock(fast_acquire=True)

    @property
    def name(self) -> str:
        """For what is kept for one model across runs."""
        return f"{self._account.model.provider}/{self._account.model.id}"

    async def ask(
        self,
        key: str,
        messages: Sequence[Message],
        *,
        tools: Sequence[Tool] = (),
        schema: Mapping[str, Any] | None = None,
    ) -> Reply:
        account, spec = self._account, self._account.model
        if answer := account.sink.state.answers.get(key):
            return self._reply(answer)
        opening = list(takewhile(lambda message: message.role == "system", messages))
        system = "\n\n".join(message.text for message in opening)
        fields = self._adapter.envelope(spec, system, tools, schema)
        envelope = {name: to_json(value) for name, value in fields.items()}
        items = [*map(to_json, self._adapter.opening(system))]
        async with self._encoding:
            items += await self._encode(list(messages[len(opening) :]))
        # Writing the cache costs extra, and a single question will never read it.
        sent = self._adapter.mark(items) if tools or len(items) > 1 else items
        request = Request(spec, spec.wire, envelope, items, join(spec.wire, envelope, sent), key)
        call = await self._metering.send(account, request)
        if call.refusal:
            raise call.refusal.error(spec)
        assert call.finished is not None
        return self._reply(call.finished)

    async def _encode(self, messages: list[Message]) -> list[bytes]:
        same = len(self._messages)
        if messages[:same] != self._messages:
            pairs = zip(messages, self._messages, strict=False)
            same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        # The last turn that is kept may have grown, so it is written again.
        while self._turns and self._turns[-1][0] >= same:
            self._turns.pop()
        at, kept = self._turns.pop() if self._turns else (0, 0)
        del self._messages[at:], self._items[kept:]
        for _, group in groupby(messages[at:], lambda message: message.role == "assistant"):
            turn = list(group)
            if any(map(_has_picture, turn)):  # one that is too large takes a while to shrink
                items = await anyio.to_thread.run_sync(self._adapter.turn, turn, self._account.sink.blobs)
            else:
                items = self._adapter.turn(turn, self._account.sink.blobs)
            self._turns.append((len(self._messages), len(self._items)))
            self._messages += turn
            self._items += map(to_json, items)
        return self._items

    def _reply(self, call: CallFinished) -> Reply:
        message = DIALECTS[self._account.model.wire].read_reply(call.reply)
        truncated, refused = self._adapter.ending(call.reply)
        # Some local servers give their tool calls no id, and a result needs one.
        parts = tuple(
            msgspec.structs.replace(part, id=f"call_{call.cause}_{n}")
            if isinstance(part, ToolCall) and not part.id
            else part
            for n, part in enumerate(message.content)
            if not (refused and isinstance(part, ToolCall))  # a refusal may cut in after a call
        )
        return Reply(Message("assistant", parts), call, truncated, refused)


def _has_picture(message: Message) -> bool:
    results = (part for part in message.content if isinstance(part, ToolResult))
    parts = (*message.content, *(inner for result in results for inner in result.content))
    return any(isinstance(part, Image) for part in parts)
