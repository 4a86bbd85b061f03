"""Claude's thinking is bound to all that came before it.

Once an agent edits that, as by trimming or summarising, the provider refuses every call, unless it is asked
to drop the thinking that no longer fits.
"""

from dataclasses import replace

from bus.log import to_json
from drivers.gateway.account import Request, join
from drivers.gateway.refusals import Refusal
from drivers.models.wires.base import mapping, parsed

_BETA = "thinking-binding-controls-2026-08-01"
_DROP = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}


def is_unbound(refusal: Refusal | None) -> bool:
    return refusal is not None and refusal.status == 400 and "bound to a different conv" in refusal.reason


def dropping_unbound(request: Request) -> Request:
    thinking = {"type": "adaptive"} | mapping(parsed(request.envelope.get("thinking", b"{}")))
    if thinking["type"] not in ("adaptive", "enabled"):  # the others do not take the setting
        return request
    envelope = {**request.envelope, "thinking": to_json(thinking | _DROP)}
    old, new = (join(request.wire, fields, []).removesuffix(b"]}") for fields in (request.envelope, envelope))
    betas = request.headers.get("anthropic-beta", "")
    headers = {
        **request.headers,
        "anthropic-beta": betas if _BETA in betas else f"{betas},{_BETA}".lstrip(","),
    }
    # The body's messages may hold cache marks that `items` does not.
    return replace(
        request, envelope=envelope, body=new + memoryview(request.body)[len(old) :], headers=headers
    )
