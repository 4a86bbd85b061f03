"""Whatever a provider sends, the call is recorded, and its record reads back."""

import json
from types import SimpleNamespace

import msgspec
import pytest

from bus.events import CallFinished
from bus.log import to_json
from bus.message import Message, Text
from bus.usage import Price, Usage
from drivers.gateway import prices
from drivers.gateway.refusals import classify
from drivers.models import scripted_replies, structured
from drivers.models.protocol import Reply
from drivers.models.scripted import Say
from drivers.models.wires import DIALECTS
from drivers.models.wires.base import mapping, parsed
from tests.support.fuzz import as_json, fuzz, garbled, mutated

SAY = Say("Hello", [("bash", {"command": "ls"})], "Hm", Usage(10, 20, 30, 40))
PRICED = SimpleNamespace(price=Price(1, 2))


def record(dialect, head, reply):
    usage = dialect.usage(mapping(head.get("usage")))
    cost = float(prices.charge(PRICED, usage, head)[1]) if usage else None
    event = CallFinished(
        outcome="answered", seconds=0, reply=reply, usage=usage, raw_usage=head.get("usage"), cost_usd=cost
    )
    assert msgspec.json.decode(to_json(event), type=CallFinished) == event
    if reply:
        to_json(dialect.read_reply(reply))


@pytest.mark.parametrize("wire", DIALECTS)
def test_a_stream(wire):
    whole = scripted_replies.whole(wire, SAY, "exact", SAY.usage, 1, {})
    sent = [event.partition(b"data: ")[2].strip() for event in scripted_replies.events(wire, whole)]
    events = [json.loads(data) for data in sent if data != b"[DONE]"]

    def trial(rng):
        data = b"".join(b"data: %s\n\n" % as_json(event) for event in mutated(events, rng))
        data, stream = garbled(data, rng), DIALECTS[wire].stream()
        while data:
            stream.feed(data[: (size := rng.randrange(500))])
            data = data[size:]
        stream.close()
        if stream.error:
            classify(200, {}, to_json(stream.error))
        record(DIALECTS[wire], stream.head, stream.reply())

    fuzz(trial, 100)


@pytest.mark.parametrize("wire", DIALECTS)
def test_a_whole_reply(wire):
    whole = scripted_replies.whole(wire, SAY, "exact", SAY.usage, 1, {})

    def trial(rng):
        head = mapping(parsed(garbled(as_json(mutated(whole, rng)), rng)))
        record(DIALECTS[wire], head, head if DIALECTS[wire].is_reply(head) else None)

    fuzz(trial, 150)


class Hinted(msgspec.Struct):
    hints: list[dict[str, str]]
    met: bool


def test_a_structured_answer():
    answer = {"answer": {"hints": [{"id": "a", "text": "The list stays empty."}], "met": False}}

    def trial(rng):
        text = garbled(b"Here: " + as_json(mutated(answer, rng)), rng).decode(errors="replace")
        to_json(structured._read(Reply(Message("assistant", (Text(text),)), None), Hinted, True))

    fuzz(trial, 150)


def test_a_refusal():
    body = {"type": "error", "error": {"type": "rate_limit", "message": "Slow down", "resets_at": 2e9}}
    dates = ("Wed, 21 Oct 2026 07:28:00 GMT", "1", "Wed, 21 Oct 2026 07:28:00 +0100")

    def trial(rng):
        headers = {"retry-after": garbled(rng.choice(dates).encode(), rng).decode(errors="replace")}
        refusal = classify(
            rng.choice((400, 429, 500)), headers, garbled(as_json(mutated(body, rng)), rng), True
        )
        assert refusal.reason and (refusal.wait is None or refusal.wait >= 0)

    fuzz(trial, 150)
