"""What changed between two snapshots."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from drivers.workspace.tree import REBUILDABLE, Tree

MAX_FILE_BYTES = 200_000


def sources(folder: Path) -> dict[str, str]:
    """The text files that someone wrote: no dependencies, links or large files."""
    texts = {}
    for entry in Tree.scan(folder).entries if folder.is_dir() else ():
        if (
            entry.kind == "file"
            and entry.size <= MAX_FILE_BYTES
            and REBUILDABLE.isdisjoint(entry.name.split("/"))
        ):
            data = (folder / entry.name).read_bytes()
            if b"\0" not in data:
                texts[entry.name] = data.decode(errors="replace")
    return texts


def changes(before: dict[str, str], after: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each file that differs, with its unified diff."""
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            old, new = (files.get(name, "").splitlines() for files in (before, after))
            yield name, "\n".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm=""))
