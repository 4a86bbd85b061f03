"""Reading what a CLI prints: JSON objects, one a line, among any amount of other text."""

import re
from collections.abc import Callable

import anyio
from anyio.abc import ByteReceiveStream

from drivers.models.wires.base import Json, parsed
from drivers.sandbox.protocol import Process

MAX_LINE = 128 * 2**20  # a longer one is dropped, so that no agent can fill the harness's memory
_TAIL = 2000
_DRAIN_SECONDS = 10
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Lines:
    """Feed it bytes as they come, cut anywhere."""

    def __init__(self, max_line: int = MAX_LINE) -> None:
        self._max_line = max_line
        self._pieces: list[bytes] = []
        self._size = 0
        self._tail = b""

    @property
    def tail(self) -> str:
        """The end of all that was not an event, which is where a crash explains itself."""
        return _ESCAPES.sub("", self._tail.decode(errors="replace")).strip()

    def feed(self, chunk: bytes) -> list[Json]:
        *ended, rest = chunk.split(b"\n")
        events = []
        for piece in ended:
            self._add(piece)
            events += self.end()
        self._add(rest)
        return events

    def end(self) -> list[Json]:
        """The event of a last line that has no newline."""
        line, self._pieces, self._size = b"".join(self._pieces), [], 0
        before, brace, after = line.partition(b"{")
        # Terminal codes may stand around an event.
        text = (brace + after[: after.rfind(b"}") + 1]).decode(errors="replace")
        bare = not _ESCAPES.sub("", before[:_TAIL].decode(errors="replace")).strip()
        if brace and bare and (event := parsed(text)) is not None:
            return [event]
        if line.strip():
            self.remember(line[-_TAIL:] + b"\n")
        return []

    def remember(self, noise: bytes) -> None:
        self._tail = (self._tail + noise)[-_TAIL:]

    def _add(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size <= self._max_line:
            self._pieces.append(piece)
        else:
            self._pieces.clear()


async def follow(process: Process, lines: Lines, take: Callable[[Json], None]) -> int:
    """Hand on each event until the process exits, and return its exit code."""

    async def events() -> None:
        async for chunk in process.stdout:
            for event in lines.feed(chunk):
                take(event)
        for event in lines.end():
            take(event)

    async def noise(stream: ByteReceiveStream) -> None:
        async for chunk in stream:
            lines.remember(chunk)

    async with anyio.create_task_group() as readers:
        readers.start_soon(events)
        readers.start_soon(noise, process.stderr)
        code = await process.wait()
        # A child in the background may hold the pipes open for ever.
        readers.cancel_scope.deadline = anyio.current_time() + _DRAIN_SECONDS
    return code
