"""A build that was made elsewhere, carried in a task's files so that a run can submit it."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bus.disk import room_for
from bus.errors import InputError
from drivers.formats.vision2web.project import Layout
from drivers.workspace.tree import TooLarge, Tree

_PLACE = Layout(Path()).build.name


@dataclass(frozen=True)
class Build:
    files: dict[str, Path | bytes]  # to add to a loaded task's
    digest: str
    left_out: list[str]

    @classmethod
    def read(cls, folder: Path, without: Collection[str] = ()) -> "Build":
        """`without` names what lies at the top of the folder and is no part of the app."""
        try:
            tree = Tree.scan(folder).submitted()
        except TooLarge as error:
            raise InputError(f"{folder} holds {error}. Remove what its start.sh makes again.") from error
        entries = [entry for entry in tree.entries if entry.name.partition("/")[0] not in without]
        # A task's files are only files, so folders and links go in a list.
        others = {entry.name: entry.target for entry in entries if entry.kind != "file"}
        listed = json.dumps(others).encode()
        files: dict[str, Path | bytes] = {f"{_PLACE}/others.json": listed}
        digest = hashlib.sha256(listed)
        for entry in (entry for entry in entries if entry.kind == "file"):
            files[f"{_PLACE}/files/{entry.name}"] = folder / entry.name
            with (folder / entry.name).open("rb") as file:
                digest.update(os.fsencode(entry.name) + hashlib.file_digest(file, "sha256").digest())
        return cls(files, digest.hexdigest(), tree.left_out)


def lay_build(layout: Layout, workspace: Path) -> None:
    with room_for(workspace):
        if (layout.build / "files").is_dir():
            shutil.copytree(layout.build / "files", workspace, dirs_exist_ok=True)
        for name, target in json.loads((layout.build / "others.json").read_bytes()).items():
            if target:
                (workspace / name).symlink_to(target)
            else:
                (workspace / name).mkdir(exist_ok=True)
