"""Reading calls back from the log: as conversations in one shape, or as the requests that were sent."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bus.blobs import Blobs
from bus.errors import DamagedLog
from bus.events import CallFinished, CallStarted, Event
from bus.message import Message, Part, Text, Thinking, ToolCall, ToolResult
from bus.usage import Wire
from drivers.gateway.stored import restore
from drivers.models.wires import DIALECTS
from drivers.models.wires.base import NOTHING, Json, loads, mapping


@dataclass(frozen=True, slots=True)
class _Link:
    """One of a request's messages, and through `before` all that precede it."""

    before: "_Link | None"
    depth: int
    said: tuple[Message, ...]  # not kept for the assistant's, which `mark` stands for
    mark: int | None


class Transcript:
    """Feed it a log's events in order, from the start. It returns each message once, when it first appears.

    What a request holds up to the assistant's last turn is history, and new only if it was never seen. What
    follows is new unless it was already sent in answer to that same turn, as after a retry or a resume.
    """

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._ends: dict[int, _Link | None] = {}
        self._open: dict[int, tuple[Wire, int]] = {}
        self._envelopes: set[tuple[int, str]] = set()
        self._seen: set[int] = set()
        self._sent: set[int] = set()
        self._authors: dict[int, int] = {}  # a part of a reply → the last call that answered with it

    def feed(self, event: Event) -> list[Message]:
        if isinstance(event, CallStarted):
            return self._request(event)
        if isinstance(event, CallFinished) and event.cause in self._open:
            wire, speaker = self._open.pop(event.cause)
            if event.reply is not None:
                reply = DIALECTS[wire].read_reply(mapping(event.reply))
                marks = [_mark(speaker, "assistant", part) for part in (*reply.content, *_if_silent(reply))]
                self._seen.update(marks)
                self._authors |= dict.fromkeys(marks, event.cause)
                return [reply]
        return []

    def _request(self, call: CallStarted) -> list[Message]:
        dialect, speaker = DIALECTS[call.wire], hash((call.lane, call.role))
        self._open[call.seq] = (call.wire, speaker)
        history: list[Message] = []
        if (speaker, call.envelope) not in self._envelopes:
            self._envelopes.add((speaker, call.envelope))
            envelope = loads(self._blobs.get(call.envelope))
            wanted = {name: envelope.get(name) for name in ("system", "instructions")}
            history += dialect.read_system(restore(wanted, self._blobs))
        link = self._kept(call)
        added = [dialect.read_item(mapping(restore(item, self._blobs))) for item in call.messages]
        for said in added:
            mark = _turn_mark(speaker, said)
            link = _Link(link, link.depth + 1 if link else 1, tuple(said) if mark is None else (), mark)
        self._ends[call.seq] = link
        latest: list[_Link] = []
        while link and link.mark is None:
            latest.append(link)
            link = link.before
        history += [message for said in added[: max(len(added) - len(latest), 0)] for message in said]
        # With no turn to answer, it opens a conversation: another one in each iteration, and for each key.
        turn = self._authors.get(link.mark, link.mark) if link and link.mark else (call.iteration, call.key)
        news = (message for link in reversed(latest) for message in link.said)
        return [*self._unseen(speaker, history), *self._unsent(speaker, turn, news)]

    def _kept(self, call: CallStarted) -> _Link | None:
        link = self._ends.get(call.parent) if call.parent else None
        while link and link.depth > call.kept:
            link = link.before
        if (link.depth if link else 0) != call.kept:
            raise _orphan(call)
        return link

    def _unseen(self, speaker: int, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            if message.role == "system":  # a changed prompt appears whole
                marks = [hash((speaker, message.text))] * len(message.content)
            else:
                marks = [_mark(speaker, message.role, part) for part in message.content]
            parts = tuple(p for p, mark in zip(message.content, marks, strict=True) if mark not in self._seen)
            self._seen.update(marks)
            if parts:
                yield Message(message.role, parts)

    def _unsent(self, speaker: int, turn: object, messages: Iterable[Message]) -> Iterator[Message]:
        times: Counter[int] = Counter()
        for message in messages:
            if message.role == "system":
                yield from self._unseen(speaker, [message])
                continue
            parts = []
            for part in message.content:
                mark = _mark(speaker, message.role, part)
                times[mark] += 1
                self._seen.add(mark)
                if (sent := hash((turn, mark, times[mark]))) not in self._sent:
                    self._sent.add(sent)
                    parts.append(part)
            if parts:
                yield Message(message.role, tuple(parts))


def _mark(speaker: int, role: str, part: Part) -> int:
    """What stays the same when an agent sends a part back: it may rewrite arguments and shorten results."""
    match part:
        case ToolCall() if part.id:
            return hash((speaker, "call", part.id))
        case ToolResult() if part.call_id:
            return hash((speaker, "result", part.call_id))
        case Text() | Thinking():
            return hash((speaker, role, type(part), part.text.strip()))
    return hash((speaker, role, part))


def _turn_mark(speaker: int, said: list[Message]) -> int | None:
    """The mark of an assistant's turn, by its last part."""
    if not said or said[-1].role != "assistant":
        return None
    return _mark(speaker, "assistant", (said[-1].content or (Text(NOTHING),))[-1])


def _if_silent(reply: Message) -> list[Part]:
    return [] if reply.text.strip() or reply.tool_calls else [Text(NOTHING)]


def rebuild_request(events: Iterable[Event], call: int, blobs: Blobs) -> Json:
    """The body of the call with this id, as it was sent but for the cache marks in its messages."""
    calls = {event.seq: event for event in events if isinstance(event, CallStarted)}
    asked = link = calls[call]
    wanted = link.kept + len(link.messages)
    runs: list[tuple[Any, ...]] = []
    while True:
        runs.append(link.messages[: max(wanted - link.kept, 0)])
        if not (wanted := min(wanted, link.kept)):
            break
        if link.parent not in calls or link.parent >= link.seq:
            raise _orphan(link)
        link = calls[link.parent]
    body = loads(blobs.get(asked.envelope))
    body[DIALECTS[asked.wire].field] = [item for run in reversed(runs) for item in run]
    return mapping(restore(body, blobs))


def _orphan(call: CallStarted) -> DamagedLog:
    return DamagedLog(f"Call {call.seq} continues one that is not in the log. Restore the log from a copy.")
