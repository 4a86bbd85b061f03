"""What each iteration handed in: the app that is scored, and the checkpoint behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bus.errors import AgentError, DamagedLog
from bus.events import Submission
from drivers.workspace.checkpoint import pack, unpack
from drivers.workspace.tree import TooLarge, Tree, remove


@dataclass(frozen=True)
class Snapshot:
    checkpoint: str
    digest: str
    left_out: tuple[str, ...]


@dataclass(frozen=True)
class Snapshots:
    """Its methods block: call them in a thread."""

    apps: Path
    checkpoints: Path
    submits: str

    def app(self, iteration: int) -> Path:
        return self.apps / f"iter-{iteration:02}"

    def checkpoint(self, submission: Submission) -> Path:
        return self.checkpoints / Path(submission.checkpoint).name

    def take(self, iteration: int, workspace: Path, others: Sequence[Path]) -> Snapshot:
        try:
            trees = [Tree.scan(folder) for folder in (workspace, *others)]
        except TooLarge as error:
            raise AgentError(f"The agent left {error}, which is past the limit of a snapshot.") from error
        name = f"iter-{iteration:02}.tar"
        pack(trees, self.checkpoints / name)
        app = trees[0].submitted(self.submits)
        remove(self.app(iteration))
        return Snapshot(name, app.copy_to(self.app(iteration)), tuple(app.left_out[:50]))

    def check_out(self, submission: Submission, destination: Path) -> None:
        """Copy exactly what was submitted. If its folder was lost or edited, the checkpoint restores it."""
        if self._copy(self.app(submission.iteration), ".", destination) == submission.snapshot:
            return
        remove(unpacked := destination.with_name(f"{destination.name}-checkpoint"))
        unpack(self.checkpoint(submission), unpacked)
        digest = self._copy(unpacked / "workspace", self.submits, destination)
        remove(unpacked)
        if digest != submission.snapshot:
            raise DamagedLog(f"{self.checkpoint(submission)} is not what the log names. Restore it.")
        self._copy(destination, ".", self.app(submission.iteration))

    @staticmethod
    def _copy(root: Path, folder: str, destination: Path) -> str | None:
        remove(destination)
        return Tree.scan(root).submitted(folder).copy_to(destination) if root.is_dir() else None
