"""Scripts for real CLIs, which each have a shell tool of their own."""

import inspect
import json
import os
from pathlib import Path

import anyio
import pytest
from hypothesis import strategies as st

from bus.message import Text, ToolCall, ToolResult
from bus.state import RunState
from drivers.models.scripted import Say
from tests.support.loop import plain_task, run_loop

MODELS = {
    "bare-agent": "anthropic/claude-sonnet-4-5",
    "codex": "openai/scripted-coder",
    "openhands": "openai/scripted-coder",
    "opencode": "openai/scripted-coder",
}
every_cli = pytest.mark.parametrize("system", MODELS)
DONE = Say("Done.")


def shell(request, command, **more):
    tools = request.tools
    if "exec" in tools:  # Codex's own models run commands from JavaScript
        call = ("exec", f"text(JSON.stringify(await tools.exec_command({json.dumps({'cmd': command})})))")
    elif "exec_command" in tools:
        call = ("exec_command", {"cmd": command, "yield_time_ms": 30_000})
    elif "terminal" in tools:
        call = ("terminal", {"command": command, "security_risk": "LOW"})
    else:
        call = ("Bash" if "Bash" in tools else "bash", {"command": command, "description": "Run it"})
    return Say(calls=[call], **more)


def playing(*steps):
    """One step for each call that offers tools, then the last for ever. A string is a command to run."""
    left = list(steps)

    async def script(request):
        if not request.tools:
            return Say("A side call's answer.")
        step = left.pop(0) if len(left) > 1 else left[0]
        step = step(request) if callable(step) else step
        step = await step if inspect.isawaitable(step) else step
        return shell(request, step, thinking="I will run it.") if isinstance(step, str) else step

    return script


def fields_for(tmp_path, system, **fields):
    defaults = {
        "systems": [system],
        "system_models": [MODELS.get(system, MODELS["bare-agent"])],
        "feedback": ["verdicts"],
        "max_iterations": 2,
        "tasks": [str(plain_task(tmp_path / "plain", {"one": "1", "two": "2"}))],
    }
    return defaults | fields


async def run_cli(tmp_path, system, script, **fields):
    return await run_loop(tmp_path, script, **fields_for(tmp_path, system, **fields))


def state_of(run):
    return RunState.read(run.path / "events.jsonl")


def main_calls(requests):
    return [request for request in requests if request.tools]


def parts(request, kind):
    return [part for message in request.messages for part in message.content if isinstance(part, kind)]


def said(request):
    """All that the model was told, but for the results of tools."""
    return "\n".join(part.text for part in parts(request, Text))


def results(request):
    inner = (part for result in parts(request, ToolResult) for part in result.content)
    return "\n".join(part.text for part in inner if isinstance(part, Text))


def is_well_formed(request):
    """Providers refuse a conversation in which anything stands between a tool call and its result."""
    waiting = set()
    for message in request.messages:
        if waiting and message.role == "user":
            return False
        waiting |= {part.id for part in message.content if isinstance(part, ToolCall)}
        waiting -= {part.call_id for part in message.content if isinstance(part, ToolResult)}
    return not waiting


def running(marker):
    """The ids of this machine's processes that have this word on their command line."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if marker.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(pid)
        except OSError:
            continue
    return found


async def until(condition, seconds=400):
    with anyio.fail_after(seconds):
        while not condition():
            await anyio.sleep(0.05)


# What the CLIs print, with any value in any field.
_WORDS = st.sampled_from(
    [
        "system",
        "init",
        "result",
        "success",
        "error",
        "assistant",
        "hook_response",
        "thread.started",
        "turn.completed",
        "turn.failed",
        "ConversationErrorEvent",
        "RunEnded",
        "finished",
        "stuck",
        "rejected",
        "session/request_permission",
        "text",
        "thinking",
    ]
)
_FIELDS = st.sampled_from(
    [
        "type",
        "subtype",
        "kind",
        "status",
        "code",
        "detail",
        "error",
        "errors",
        "message",
        "result",
        "is_error",
        "session_id",
        "thread_id",
        "plugins",
        "plugin_errors",
        "name",
        "outcome",
        "id",
        "method",
        "params",
        "options",
        "usage",
        "output_tokens",
        "content",
        "structured_output",
        "calls",
        "rate_limit_info",
        "resetsAt",
        "api_error_status",
        "stop_reason",
        "stopReason",
    ]
)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 600) | _WORDS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_FIELDS, inner, max_size=3),
    max_leaves=4,
)
events = st.builds(
    dict.__or__,
    st.dictionaries(_FIELDS, _VALUES, max_size=4),
    st.fixed_dictionaries({}, optional=dict.fromkeys(("type", "subtype", "kind", "method"), _WORDS)),
)
