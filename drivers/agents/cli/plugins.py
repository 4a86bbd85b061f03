"""A plugin's files, from a pinned revision or a local folder. Sandboxes see a copy that never changes."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import anyio
import msgspec

from bus.errors import InputError
from bus.value import Value
from drivers.agents.cli.cache import once, run_step
from drivers.places import cache_dir
from drivers.sandbox.protocol import Progress
from drivers.workspace.tree import TooLarge, Tree, remove


class Plugin(Value, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*\Z")]  # as its manifest has it
    git: str | None = None
    revision: str | None = None
    folder: str | None = None  # used in place of `git`
    folder_env: str | None = None  # a variable that, when it is set, names the folder

    def __post_init__(self) -> None:
        if not (self.git or self.folder or self.folder_env):
            raise ValueError("give `git` and `revision`, or `folder`")
        if self.git and not (len(sha := self.revision or "") == 40 and set(sha) <= set("0123456789abcdef")):
            raise ValueError("`revision` must be a whole commit id, since a branch or a tag can move")

    @property
    def local(self) -> Path | None:
        named = os.environ.get(self.folder_env or "") or self.folder
        return Path(named).expanduser().absolute() if named else None

    @property
    def checkout(self) -> Path:
        return cache_dir() / "plugins" / f"{self.name}-{self.revision}"

    def lacks(self) -> str | None:
        if self.local:
            return None if self.local.is_dir() else f"the folder {self.local}"
        if not self.git:
            return f"{self.folder_env}, set to the folder of {self.name}"
        return None if self.checkout.is_dir() or shutil.which("git") else "git"


@dataclass(frozen=True)
class Seeded:
    name: str
    folder: Path
    revision: str  # the commit, or a digest of a local folder's files


async def seed(plugin: Plugin, progress: Progress) -> Seeded:
    if lacking := plugin.lacks():
        raise InputError(f"The plugin {plugin.name} needs {lacking}. {_other_way(plugin)}")
    if plugin.local:
        return await _copy(plugin.name, plugin.local, progress)
    url, revision = str(plugin.git), str(plugin.revision)

    async def fetch(draft: Path) -> None:
        progress(f"Fetching the plugin {plugin.name} at {revision[:12]}")
        # A hook's GIT_DIR would aim these commands at the user's own repository.
        local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
        env = {name: value for name, value in os.environ.items() if name not in local}
        for step in (["init"], ["fetch", "--depth=1", "--", url, revision], ["checkout", revision]):
            await run_step(
                ["git", "-c", "core.autocrlf=false", step[0], "--quiet", *step[1:]],
                draft,
                f"Fetching the plugin {plugin.name}",
                _other_way(plugin),
                env | {"GIT_TERMINAL_PROMPT": "0"},
            )
        await anyio.to_thread.run_sync(remove, draft / ".git")

    await once(plugin.checkout, fetch, progress)
    return Seeded(plugin.name, plugin.checkout, revision)


async def _copy(name: str, source: Path, progress: Progress) -> Seeded:
    try:
        tree, digest = await anyio.to_thread.run_sync(_scan, source.resolve())
    except (TooLarge, OSError) as error:
        raise InputError(
            f"{source} cannot be the plugin {name}: {error}. Name the plugin's own folder."
        ) from None

    def copy(draft: Path) -> None:
        draft.rmdir()
        tree.copy_to(draft)

    folder = cache_dir() / "plugins" / f"{name}-{digest}"
    await once(folder, lambda draft: anyio.to_thread.run_sync(copy, draft), progress)
    return Seeded(name, folder, f"local {digest}")


def _scan(source: Path) -> tuple[Tree, str]:
    tree, digest = Tree.scan(source).submitted(), hashlib.sha256()
    for entry in tree.entries:
        digest.update(ascii((entry.name, entry.kind, entry.executable, entry.target, entry.size)).encode())
        if entry.kind == "file":
            digest.update((source / entry.name).read_bytes())
    return tree, digest.hexdigest()[:16]


def _other_way(plugin: Plugin) -> str:
    setting = f"set {plugin.folder_env}" if plugin.folder_env else "set `folder` in the roster"
    return f"To use a copy that you have, {setting} to its folder."
