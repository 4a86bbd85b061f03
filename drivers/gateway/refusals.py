"""What a provider means when it says no, and how long we go on asking."""

import math
import random
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Literal

from bus.errors import ContextOverflow, FixloopError, ProviderError, ProviderRefused, RateLimited
from bus.usage import ModelSpec
from drivers.gateway.subscription import GET_TOKEN, LOG_IN
from drivers.models.wires.base import mapping, parsed, string

Kind = Literal["busy", "paused", "down", "broken", "overflow", "refused", "invalid"]

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|ContextWindowExceeded|request_too_large"
    r"|(prompt|input) is too long|maximum (context|model|prompt) length|context length is only"
    r"|exceeds? (the )?(available |model's |maximum )*context"
    r"|context (size|length|window) (has been )?exceeded"
    r"|greater than the context length|exceeds the maximum number of tokens"
    r"|too much media|too many images|request_json_values_limit_exceeded",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_error|budget_exceeded|credit balance is too low"
    r"|spend_limit_reached|reached your (specified )?(workspace )?API usage limits"
    r"|request too large for .{,200} per min",  # OpenAI's 429 for a request that no minute has room for
    re.IGNORECASE,
)
# Once a stream has begun with status 200, only an error's type or code says what it is.
_BUSY = ("overloaded_error", "rate_limit_error", "rate_limit_exceeded", "server_is_overloaded", "slow_down")
_INVALID = re.compile(r"invalid_\w+|\w+_policy(_violation)?|\w*image_\w+")


@dataclass(frozen=True)
class Refusal:
    """Why a call has no reply. No key is left in it."""

    kind: Kind
    reason: str
    status: int | None = None
    body: bytes = b""
    wait: float | None = None  # as the provider asked
    headers: Mapping[str, str] = field(default_factory=dict)

    def error(self, spec: ModelSpec) -> FixloopError:
        said = f"{spec.name} at {spec.base_url}: {self.reason.rstrip('.')}."
        match self.kind:
            case "overflow":
                return ContextOverflow(f"The conversation is too long for {said}")
            case "refused" if self.status in (401, 403) and spec.subscription:
                return ProviderRefused(f"{said} {GET_TOKEN if spec.key_env else LOG_IN} Then resume.")
            case "refused" if self.status in (401, 403):
                return ProviderRefused(f"{said} Check the key in {spec.key_env or '--api-key'}, then resume.")
            case "refused" if self.status and (self.status in (404, 405) or 300 <= self.status < 400):
                return ProviderRefused(f"{said} Check the model's id and the base URL.")
            case "refused":
                return ProviderRefused(f"{said} Add credit or raise the quota, then resume.")
            case "busy" | "paused" if self.status in (429, 200):
                return RateLimited(f"{said} Resume later, or with fewer workers.")
            case "invalid":
                return ProviderError(f"{said} Check that the model takes such a request, and its options.")
        return ProviderError(f"{said} Check that the server is up, then resume.")


@dataclass(frozen=True)
class Patience:
    first_wait: float = 0.5  # doubles with each retry
    longest_wait: float = 30
    down_retries: int = 5  # 5xx, or no connection
    busy_retries: int = 60  # 429 and 529
    busy_seconds: float = 900
    paused_seconds: float = 8 * 86400  # a subscription's longest limit is weekly
    broken_retries: int = 2  # each is a call of its own, and may be billed
    busy_stream_retries: int = 12  # the same, for a rate limit or overload that comes inside a stream
    silent_seconds: float = 1800

    def backoff(self, retries: int) -> float:
        return min(self.first_wait * 2.0**retries, self.longest_wait) * random.uniform(0.75, 1)

    def wait(self, refusal: Refusal, retries: int, waited: float) -> float | None:
        """Seconds until the next try, or None to give up. The counts are of refusals of this kind."""
        wait = self.backoff(retries) if refusal.wait is None else refusal.wait
        most = {"paused": self.busy_retries, "busy": self.busy_retries, "down": self.down_retries}
        seconds = self.paused_seconds if refusal.kind == "paused" else self.busy_seconds
        return wait if retries < most.get(refusal.kind, 0) and waited + wait <= seconds else None


def classify(status: int, headers: Mapping[str, str], body: bytes, subscription: bool = False) -> Refusal:
    """With status 200, `body` is an error that came in place of a reply or in the middle of a stream."""
    text = body[:20_000].decode(errors="replace")
    whole = mapping(parsed(body))
    said = string(mapping(whole.get("error")).get("message") or whole.get("error") or whole.get("message"))
    reason = " ".join((said or text).split())[:500] or "no reason given"
    error = mapping(whole.get("error")) or whole
    names = string(error.get("code")), string(error.get("type"))
    wait = _retry_after(headers)
    kind: Kind
    if status == 429 and subscription and (reset := _reset(headers, whole.get("error"))) is not None:
        kind, wait = "paused", reset
    elif status in (401, 402, 403, 404, 405) or 300 <= status < 400 or _SPENT.search(text):
        kind = "refused"
    elif status in (429, 529) or any(name in _BUSY for name in names):
        kind = "busy"
    elif status == 413 or _OVERFLOW.search(text):
        kind = "overflow"
    elif status >= 500 or status in (408, 409):
        kind = "down"
    else:
        kind = "broken" if status < 300 and not any(map(_INVALID.fullmatch, names)) else "invalid"
    return Refusal(
        kind, reason if status < 300 else f"status {status}, {reason}", status, body, wait, headers
    )


def _number(text: object) -> float | None:
    try:
        number = float(str(text))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return max(milliseconds / 1000, 0)
    if (seconds := _number(headers.get("retry-after"))) is not None:
        return max(seconds, 0)
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] < 10_000 else None


def _reset(headers: Mapping[str, str], error: object) -> float | None:
    """Seconds until a spent subscription works again."""
    spent = headers.get("anthropic-ratelimit-unified-status", "rejected") == "rejected"
    at = _number(headers.get("anthropic-ratelimit-unified-reset") if spent else None)
    at = at or _number(mapping(error).get("resets_at"))
    return max(at - time.time(), 1) if at else None  # our clock may be ahead of theirs
