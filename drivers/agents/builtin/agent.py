"""The builtin agent: ask the model, run its tool calls, and go round until it replies without one.

Every call and every command has a key in the log. A pass that was interrupted runs again from its start,
and gets the logged answers for free until it is back where it was.
"""

import mimetypes
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import anyio
import msgspec

from bus.disk import write_whole
from bus.errors import ContextOverflow
from bus.events import ContextTrimmed, ToolFinished, ToolStarted
from bus.log import to_json
from bus.message import Image, Message, ToolCall, ToolResult
from drivers.agents.builtin import context
from drivers.agents.builtin.tools import Bash, Skill, failed
from drivers.agents.protocol import AgentAbilities, Bundled, Pass, PassResult, Workshop
from drivers.models.protocol import Reply
from drivers.sandbox.protocol import Sandbox
from drivers.templates import render

_INTERRUPTED = (
    "This was interrupted, and may or may not have taken effect. Background processes were stopped."
)


class Builtin(Bundled):
    abilities = AgentAbilities(wires=("chat", "messages"), sees_images=True)

    async def work(self, workshop: Workshop, turn: Pass) -> PassResult:
        notes = workshop.desk.notes
        before, after = (notes / f"conversation-{n:02}.json" for n in (turn.iteration - 1, turn.iteration))
        if turn.opens:
            messages = _opening(workshop, turn)
        else:
            messages = msgspec.json.decode(before.read_bytes(), type=list[Message])
            messages.append(Message.user(turn.text))
        async with workshop.sandbox() as sandbox:
            conversation = _Conversation(workshop, turn, sandbox, messages, [Bash()])
            result = await conversation.run()
        write_whole(after, to_json(conversation.messages))
        # `before` stays until the next pass: this one may yet be interrupted before it is submitted.
        (notes / f"conversation-{turn.iteration - 2:02}.json").unlink(missing_ok=True)
        return result


def _opening(workshop: Workshop, turn: Pass) -> list[Message]:
    system = render(
        Path(__file__).with_name("system.md"),
        workdir=workshop.task.environment.cwd,
        limits=workshop.limits,
        network=workshop.confinement.network,
    )
    pictures = [
        Image(mimetypes.guess_type(name)[0] or "image/png", blob)
        for name, blob in turn.started.images.items()
    ]
    return [Message.system(system), Message.user(turn.text, *pictures)]


class _Conversation:
    def __init__(
        self,
        workshop: Workshop,
        turn: Pass,
        sandbox: Sandbox,
        messages: list[Message],
        skills: Sequence[Skill],
    ) -> None:
        self.messages = messages
        self._sink, self._limits, self._desk = workshop.sink, workshop.limits, workshop.desk
        self._turn, self._sandbox = turn, sandbox
        self._model = workshop.gateway.model(workshop.account(turn.started))
        self._skills = {skill.tool.name: skill for skill in skills}
        self._tools = [skill.tool for skill in skills]
        self._seconds = 0.0
        self._catching_up = False

    async def run(self) -> PassResult:
        for step in range(1, self._limits.steps + 1):
            key = f"system/{self._turn.iteration}/{step}"
            try:
                reply = await self._ask(key)
            except ContextOverflow as error:
                return PassResult("context_overflow", self._seconds, str(error))
            self._seconds += reply.call.seconds
            self.messages.append(reply.message)
            if not (calls := reply.message.tool_calls):
                detail = "The last reply ran into the limit on output tokens." if reply.truncated else ""
                return PassResult("gave_up" if reply.refused else "finished", self._seconds, detail)
            results = [await self._use(f"{key}/{n}", call, reply) for n, call in enumerate(calls)]
            self.messages.append(Message("tool", tuple(results)))
            if self._seconds >= self._limits.seconds:
                return PassResult("timed_out", self._seconds)
        return PassResult("step_limit", self._seconds)

    async def _ask(self, step: str) -> Reply:
        trims = count()
        while True:
            key = f"{step}.{next(trims)}"
            if key not in self._sink.state.trims:
                try:
                    return await self._model.ask(key, self.messages, tools=self._tools)
                except ContextOverflow:
                    before, after = context.size(self.messages), context.size(context.trim(self.messages))
                    if after >= before:
                        raise
                    trimmed = ContextTrimmed(key, self._turn.iteration, before, after)
                    self._sink.publish(trimmed, self._turn.started)
            self.messages = context.trim(self.messages)

    async def _use(self, key: str, call: ToolCall, reply: Reply) -> ToolResult:
        await anyio.lowlevel.checkpoint_if_cancelled()
        logged = self._sink.state.tools.get(key)
        if isinstance(logged, ToolFinished):
            if not self._turn.interrupted:
                # The desk was lost and laid anew from the last checkpoint, so what this did is done again.
                self._desk.release()
                self._catching_up = True
                await self._run(call)
            self._seconds += logged.seconds
            return logged.result
        if self._catching_up:
            self._desk.claim(self._turn.iteration)
            self._catching_up = False
        began = time.monotonic()
        if logged and self._turn.interrupted:
            started, result = logged, failed(call, _INTERRUPTED)
        else:
            started = self._sink.publish(ToolStarted(key, self._turn.iteration, call), reply.call)
            result = await self._run(call)
        seconds = time.monotonic() - began
        self._sink.publish(ToolFinished(key, self._turn.iteration, result, seconds), started)
        self._seconds += seconds
        return result

    async def _run(self, call: ToolCall) -> ToolResult:
        if (left := self._limits.seconds - self._seconds) <= 0:
            return failed(call, "This was not run: your time is up.")
        if (skill := self._skills.get(call.name)) is None:
            return failed(call, f"There is no tool {call.name!r}. Use: {', '.join(self._skills)}.")
        return await skill.use(self._sandbox, call, min(left, self._limits.command_seconds))
