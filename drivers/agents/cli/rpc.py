"""The client's side of the Agent Client Protocol: JSON-RPC, one message a line, over a process's pipes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

import anyio

from bus.log import to_json
from drivers.agents.cli.attempt import crashed
from drivers.agents.cli.output import Lines, follow
from drivers.models.wires.base import Json, mapping, mappings, string
from drivers.sandbox.protocol import Process

_NO_SUCH_METHOD = -32601
_EXIT_SECONDS = 10


class Peer:
    """One request at a time. Updates are dropped: the gateway has seen all that they say."""

    def __init__(self) -> None:
        self.outbox, self.outgoing = anyio.create_memory_object_stream[Json](1024)
        self._ids = count(1)
        self._awaited: int | None = None
        self._answer: Json = {}
        self._answered = anyio.Event()
        self._gone: Json | None = None

    async def ask(self, method: str, **params: object) -> tuple[Json, str | None]:
        """The result, and the error if there was one instead."""
        if self._gone is None:
            self._awaited, self._answered = next(self._ids), anyio.Event()
            await self.outbox.send({"id": self._awaited, "method": method, "params": params})
            await self._answered.wait()
        answer, self._answer = self._answer or self._gone or {}, {}
        if (error := answer.get("error")) is None:
            return mapping(answer.get("result")), None
        data = mapping(error).get("data")
        said = string(mapping(error).get("message")) or "it gave no reason"
        return {}, f"{said} {to_json(data).decode()}" if data else said

    @property
    def gone(self) -> bool:
        return self._gone is not None

    def take(self, message: Json) -> None:
        if "method" not in message:
            if self._awaited is not None and message.get("id") == self._awaited:
                self._awaited, self._answer = None, message
                self._answered.set()
        elif "id" in message:
            with suppress(anyio.WouldBlock, anyio.ClosedResourceError):  # it does not read what it asks for
                self.outbox.send_nowait({"id": message["id"], **_serve(message)})

    def exited(self, why: str | None) -> None:
        self._gone = {"error": {"message": why}}
        self._answered.set()


def _serve(request: Json) -> Json:
    """The sandbox is what confines the agent, so whatever it asks leave for is allowed."""
    if request["method"] != "session/request_permission":
        return {"error": {"code": _NO_SUCH_METHOD, "message": "Method not found"}}
    options = mappings(mapping(request.get("params")).get("options"))
    allowing = (option for option in options if string(option.get("kind")).startswith("allow"))
    if (chosen := next(allowing, None)) is None:
        return {"result": {"outcome": {"outcome": "cancelled"}}}
    return {"result": {"outcome": {"outcome": "selected", "optionId": chosen.get("optionId")}}}


@asynccontextmanager
async def connected(process: Process) -> AsyncIterator[Peer]:
    """At the end, the agent's input is closed and it has a moment to store its session."""
    peer, lines = Peer(), Lines()

    async def write() -> None:
        with suppress(anyio.BrokenResourceError):
            async for message in peer.outgoing:
                await process.stdin.send(to_json({"jsonrpc": "2.0", **message}) + b"\n")
            await process.stdin.aclose()

    async def read() -> None:
        code = await follow(process, lines, peer.take)
        peer.exited(crashed(code, lines.tail).error)

    with peer.outbox, peer.outgoing:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(write)
            tasks.start_soon(read)
            yield peer
            peer.outbox.close()
            tasks.cancel_scope.deadline = anyio.current_time() + _EXIT_SECONDS
