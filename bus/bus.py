"""The log, its blobs and its state as one object that roles publish to and wait on."""

from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Protocol, TypeVar

import anyio

from bus.blobs import Blobs
from bus.disk import force
from bus.events import Event
from bus.log import LogWriter
from bus.state import RunState

E = TypeVar("E", bound=Event)

SYNC_SECONDS = 2.0


class Sink(Protocol):
    """What a driver is handed to report events, and to see which work is already done."""

    blobs: Blobs
    state: RunState

    def publish(self, event: E, cause: Event | None = None) -> E: ...


class Bus:
    """Opening it takes the log's lock and folds what is there; use it in a `with` block.

    `watch` is called with every event in order, the old ones first.
    """

    def __init__(self, log: Path, blobs: Path, watch: Callable[[Event], None] = lambda _: None) -> None:
        self.blobs = Blobs(blobs)
        self.state = RunState()
        self._watch = watch
        self._moved: anyio.Event | None = None
        self._dirty = False
        self._named = False  # whether the log's name is on the disk
        self._log = LogWriter(log)
        try:
            for event in self._log.recover():
                self.state.fold(event, log)
                watch(event)
        except BaseException:
            self._log.close()
            raise

    def __enter__(self) -> "Bus":
        return self

    def __exit__(self, *_: object) -> None:
        self._log.close()

    def publish(self, event: E, cause: Event | None = None) -> E:
        """Write the event, then let others see it. It never yields, so a cancelled task can still call it."""
        event = self._log.append(event, cause.seq if cause else None)
        self._take(event)
        return event

    def mirror(self, event: Event) -> None:
        """Take in an event of this run that was published on another machine."""
        self._log.copy(event)
        self._take(event)

    def _take(self, event: Event) -> None:
        self._dirty = True
        head = self.state.head
        self.state.apply(event)
        self._watch(event)
        if self._moved and self.state.head is not head:
            self._moved.set()
            self._moved = None

    async def unanswered(self, *kinds: type[E]) -> AsyncIterator[E]:
        """Each event of these kinds that waits for an answer, an old one too, until the loop closes."""
        while self.state.closed is None:
            head = self.state.head
            if isinstance(head, kinds):
                yield head
                if self.state.head is head:
                    raise RuntimeError(f"{type(head).__name__} {head.seq} was taken and not answered")
            else:
                self._moved = self._moved or anyio.Event()
                await self._moved.wait()

    async def sync(self) -> None:
        """Force all that was published to the disk."""
        self._dirty = False
        new, log = self.blobs.take_unsynced(), self._log.path
        if self._named:
            await anyio.to_thread.run_sync(force, new, log)
        else:
            await anyio.to_thread.run_sync(force, [*new, log])
            self._named = True

    async def keep_synced(self) -> None:
        """Group syncs. A killed process loses nothing; a power cut loses at most this interval."""
        while True:
            await anyio.sleep(SYNC_SECONDS)
            if self._dirty:
                await self.sync()
