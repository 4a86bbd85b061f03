"""Reading what CLIs print."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bus.log import to_json
from drivers.agents.cli import acp, claude, codex, openhands
from drivers.agents.cli.output import Lines
from drivers.agents.cli.rpc import Peer
from tests.drivers.agents.rig import events

READERS = {
    "claude": lambda: claude.Events([], lambda *_: None),
    "codex": lambda: codex.Events(lambda _: None),
    "openhands": lambda: openhands.Events(lambda: None),
}
GOOD = {
    "claude": {"type": "result", "subtype": "success", "is_error": False},
    "codex": {"type": "turn.completed"},
    "openhands": {"kind": "RunEnded", "status": "finished"},
}
BAD = {
    "claude": {"type": "result", "subtype": "success", "is_error": True, "result": "It broke."},
    "codex": {"type": "turn.failed", "error": {"message": "It broke."}},
    "openhands": {"kind": "ConversationErrorEvent", "code": "ValueError", "detail": "It broke."},
}
noise = st.binary().map(lambda data: b"x" + data.replace(b"\n", b""))


def read(data, cuts=(), **more):
    lines, edges = Lines(**more), [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    found = [event for start, end in itertools.pairwise(edges) for event in lines.feed(data[start:end])]
    return found + lines.end(), lines


def report(name, printed, exit_code=0):
    reader = READERS[name]()
    for event in printed:
        reader.take(event)
    return reader.report(exit_code, "")


@given(
    st.lists(events | noise),
    st.lists(st.integers(0)),
    st.sampled_from([b"\n", b"\r\n", b"\x1b[0m\n\x1b[?25l"]),
)
def test_every_event_is_found_among_noise_however_the_bytes_are_cut(printed, cuts, between):
    data = between.join(item if isinstance(item, bytes) else to_json(item) for item in printed)
    assert read(data, cuts)[0] == [item for item in printed if isinstance(item, dict)]


@given(st.binary() | st.text('{}[]"\\:,\n1ud8').map(str.encode))
def test_no_bytes_break_the_reader(data):
    found, lines = read(data)
    assert all(isinstance(event, dict) for event in found) and len(lines.tail) <= 2000


def test_a_line_of_20_mb_that_is_not_utf8_is_read():
    data = b'{"text": "' + b"\xff" * 20 * 2**20 + b'"}\n{"next": 1}\n'
    first, second = read(data, range(0, len(data), 2**16))[0]
    assert len(first["text"]) == 20 * 2**20 and second == {"next": 1}


def test_a_line_past_the_limit_or_nested_without_end_is_dropped_alone():
    assert read(b'{"a": "%s"}\n{"b": 1}' % (b"x" * 500), range(0, 500, 7), max_line=100)[0] == [{"b": 1}]
    assert read(b'{"a":' * 200_000 + b'}\n{"b": 1}')[0] == [{"b": 1}]


@pytest.mark.parametrize("name", READERS)
@given(st.lists(events, max_size=4))
def test_an_error_in_the_last_event_is_an_error_though_it_exits_with_0(name, printed):
    assert "It broke." in report(name, [*printed, BAD[name]]).error


@pytest.mark.parametrize("name", READERS)
def test_only_a_good_end_and_a_clean_exit_make_a_build(name):
    assert report(name, [GOOD[name]]).error is None
    assert "status 0" in report(name, []).error and "signal 9" in report(name, [GOOD[name]], 137).error


def test_a_retry_notice_is_no_failure_and_being_stuck_is_giving_up():
    assert report("codex", [{"type": "error", "message": "Reconnecting"}, GOOD["codex"]]).error is None
    assert report("openhands", [{"kind": "RunEnded", "status": "stuck"}]).ending == "gave_up"


@given(events)
def test_an_acp_turn_is_a_build_only_for_a_reason_that_the_protocol_has(result):
    assert acp.report_of(result, None).error


@pytest.mark.anyio
@given(st.lists(events, max_size=4))
async def test_every_request_of_an_acp_agent_is_answered(printed):
    peer = Peer()
    with peer.outbox, peer.outgoing:
        for message in printed:
            peer.take(message)
        asked = [message["id"] for message in printed if {"id", "method"} <= message.keys()]
        assert [peer.outgoing.receive_nowait()["id"] for _ in asked] == asked
