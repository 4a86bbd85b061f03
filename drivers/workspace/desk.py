"""The live folders of one agent."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio

from bus.disk import room_for, write_whole
from bus.events import Submission
from drivers.workspace.checkpoint import unpack
from drivers.workspace.snapshots import Snapshot, Snapshots
from drivers.workspace.tree import remove


class Desk:
    """
    workspace/   mounted where the task says
    home/        mounted as the agent's home
    notes/       what the agent's driver keeps for itself; never mounted
    iteration    the pass that last worked here
    """

    def __init__(self, root: Path, snapshots: Snapshots, stage: Callable[[Path], Awaitable[None]]) -> None:
        self.workspace, self.home, self.notes = root / "workspace", root / "home", root / "notes"
        self._root, self._marker = root, root / "iteration"
        self._snapshots, self._stage = snapshots, stage

    def holds(self, iteration: int) -> bool:
        return self._marker.is_file() and self._marker.read_bytes() == b"%d" % iteration

    async def lay(self, iteration: int, previous: Submission | None, *, fresh: bool) -> None:
        """Make the folders what they were when the previous pass ended, or stage the task for the first."""
        await anyio.to_thread.run_sync(self._restore, previous, fresh)
        if previous is None:
            await self._stage(self.workspace)
        self.claim(iteration)

    def claim(self, iteration: int) -> None:
        write_whole(self._marker, b"%d" % iteration)

    def release(self) -> None:
        """Until it is claimed again, a resumed run lays the desk anew rather than trust it."""
        self._marker.unlink(missing_ok=True)

    async def snapshot(self, iteration: int) -> Snapshot:
        others = (self.home, self.notes)
        return await anyio.to_thread.run_sync(self._snapshots.take, iteration, self.workspace, others)

    def _restore(self, previous: Submission | None, fresh: bool) -> None:
        intact = previous is not None and self.holds(previous.iteration)
        self.release()
        if not intact:
            remove(self._root)
            if previous is not None:
                unpack(self._snapshots.checkpoint(previous), self._root)
        if fresh:
            remove(self.home)
            remove(self.notes)
        with room_for(self._root):
            for folder in (self.workspace, self.home, self.notes):
                folder.mkdir(parents=True, exist_ok=True)
