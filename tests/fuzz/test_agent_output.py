"""Whatever an agent's CLI prints, its pass ends with a report that can be stored."""

import pytest

from bus.log import to_json
from drivers.agents.cli import acp, claude, codex, openhands
from drivers.agents.cli.output import Lines
from drivers.agents.cli.rpc import Peer
from drivers.models.wires.base import mapping
from tests.support.fuzz import as_json, fuzz, garbled, mutated


def opened(*given):
    to_json(given)


READERS = {
    "claude": (
        lambda: claude.Events([], opened),
        [
            {"type": "system", "subtype": "hook_response", "outcome": "error", "stderr": "no"},
            {"type": "system", "subtype": "init", "session_id": "s", "plugins": [{"name": "p"}]},
            {"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_type": "local_bash"}]},
            {"type": "assistant"},
            {"type": "result", "subtype": "success", "is_error": False, "result": "", "errors": ["no"]},
        ],
    ),
    "codex": (
        lambda: codex.Events(opened),
        [
            {"type": "thread.started", "thread_id": "t"},
            {"type": "error", "message": "Retrying"},
            {"type": "turn.completed"},
            {"type": "turn.failed", "error": {"message": "no"}},
        ],
    ),
    "openhands": (
        lambda: openhands.Events(opened),
        [
            {"kind": "ConversationErrorEvent", "code": "Other", "detail": "no"},
            {"kind": "RunEnded", "status": "finished"},
        ],
    ),
}
ASKING = {"options": [{"kind": "allow_once", "optionId": "yes"}]}
ACP = [
    {"id": 7, "method": "session/request_permission", "params": ASKING},
    {"id": 8, "method": "fs/read_text_file"},
    {"id": 1, "result": {"stopReason": "end_turn"}},
]


def printed(events, rng):
    data, lines, found = garbled(b"\n".join(map(as_json, mutated(events, rng))), rng), Lines(), []
    while data:
        found += lines.feed(data[: (size := rng.randrange(200))])
        data = data[size:]
    return [*found, *lines.end()], lines.tail


@pytest.mark.parametrize("name", READERS)
def test_a_cli(name):
    def trial(rng):
        reader = READERS[name][0]()
        events, noise = printed(READERS[name][1], rng)
        for event in events:
            reader.take(event)
        to_json(reader.report(rng.choice((0, 1, -9)), noise))

    fuzz(trial, 150)


@pytest.mark.anyio
async def test_the_agent_client_protocol():
    def trial(rng):
        peer = Peer()
        with peer.outbox, peer.outgoing:
            for event in printed(ACP, rng)[0]:
                peer.take(event)
                to_json(acp.report_of(mapping(event.get("result")), None))
            for _ in range(peer.outgoing.statistics().current_buffer_used):
                to_json(peer.outgoing.receive_nowait())

    fuzz(trial, 150)
