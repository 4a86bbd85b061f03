"""The folder of a Vision2Web task."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bus.errors import InputError
from drivers import userfiles
from drivers.formats.lock import hash_file
from drivers.formats.rebuild.dataset import files_in
from drivers.formats.vision2web.vendor import vendored
from drivers.formats.vision2web.workflow import Group, read_workflow

Level = Literal["webpage", "frontend", "website"]

LEVELS: tuple[Level, ...] = ("webpage", "frontend", "website")
DEVICES = ("desktop", "tablet", "mobile")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


class Layout:
    """Where everything is. Names may be in any letter case.

    [<level>/]<name>/
      prompt.txt or prd.md    public: the brief of level 2 or 3
      resources/              public, optional
      prototypes/<Name>.jpg   private, unless the run uses prototypes
      workflow.json           private: cases, validations and captures
      golden_output/          private, optional: a solution, which the oracle system submits
      deterministic/          private, optional: a rebuild dataset whose checks need no model
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.prompt = self._entry("prompt.txt")
        self.prd = self._entry("prd.md")
        self.resources = self._entry("resources")
        self.prototypes = self._entry("prototypes")
        self.workflow = self._entry("workflow.json")
        self.golden = self._entry("golden_output")
        self.deterministic = self._entry("deterministic")
        self.build = folder / ".build"  # only in a run's copy: a build that was made elsewhere

    def _entry(self, name: str) -> Path:
        return userfiles.find(self.folder, name) or self.folder / name

    @property
    def is_task(self) -> bool:
        """Whether it is meant to be one, even if a part is missing."""
        briefed = self.prompt.exists() or self.prd.exists()
        if self.workflow.exists():
            return briefed or self.prototypes.exists() or self.staged_level is not None
        return self.prototypes.is_dir() and (briefed or self.staged_level is not None)

    @property
    def name(self) -> str:
        return Path(os.path.abspath(self.folder)).name

    @property
    def staged_level(self) -> Level | None:
        parent = Path(os.path.abspath(self.folder)).parent.name.lower()
        return next((level for level in LEVELS if level == parent), None)

    @property
    def level(self) -> Level:
        """In the flat layout, the brief tells."""
        if level := self.staged_level:
            return level
        if self.prd.exists():
            return "website"
        names = {name.lower() for name in self.pictures()}
        return "webpage" if names and names <= set(DEVICES) and not self.prompt.exists() else "frontend"

    def brief(self, level: Level) -> Path | None:
        return {"frontend": self.prompt, "website": self.prd}.get(level)

    def pictures(self) -> dict[str, Path]:
        """The prototypes by name. Where a name has several files, the JPEG is it."""
        found = sorted(self.prototypes.iterdir()) if self.prototypes.is_dir() else []
        return {
            path.stem: path
            for suffix in reversed(PICTURE_SUFFIXES)
            for path in found
            if path.suffix.lower() == suffix and not path.name.startswith(".")
        }


@dataclass(frozen=True)
class Project:
    layout: Layout
    level: Level
    brief: str
    groups: tuple[Group, ...]
    prototypes: dict[str, Path]  # by the name in the workflow, or else of the file

    @classmethod
    def read(cls, folder: Path, level: Level | None = None) -> "Project":
        layout = Layout(folder)
        level = level or layout.level
        groups = read_workflow(layout.workflow)
        brief = ""
        if (path := layout.brief(level)) and not (brief := userfiles.read_text(path).strip()):
            raise InputError(f"{path} is empty. Say in it what is to be built.")
        return cls(layout, level, brief, groups, _prototypes(layout, groups))

    def files(self) -> dict[str, Path]:
        """All that a copy needs to be staged, solved and judged by models, under the usual names."""
        layout = self.layout
        texts = (path for path in (layout.workflow, layout.brief(self.level)) if path)
        return {
            **{path.name.lower(): path for path in texts},
            **{f"prototypes/{path.name}": path for path in self.prototypes.values()},
            **files_in(layout.resources, "resources/"),
            **files_in(layout.golden, "golden_output/"),
            **vendored(layout.folder),
        }

    def digest(self, files: dict[str, Path]) -> str:
        """Of what decides a score. Neither line endings nor the spacing of the workflow count."""
        digest = hashlib.sha256(repr((self.level, self.brief, self.groups)).encode())
        for name, path in sorted(files.items()):
            if name.startswith(("prototypes/", "resources/")):
                digest.update(os.fsencode(name) + bytes.fromhex(hash_file(path)))
        return digest.hexdigest()


def _prototypes(layout: Layout, groups: tuple[Group, ...]) -> dict[str, Path]:
    pictures = layout.pictures()
    any_case = {userfiles.folded(name): path for name, path in pictures.items()}
    named = {}
    for group in groups:
        for capture in group.captures:
            if not (path := pictures.get(capture.name) or any_case.get(userfiles.folded(capture.name))):
                there = f" It has: {', '.join(sorted(pictures)[:20])}." if pictures else ""
                raise InputError(
                    f"{layout.workflow}, group {group.index}: the prototype {capture.name!r} is missing. "
                    f"Add {capture.name}.jpg to {layout.prototypes}, or correct the name.{there}"
                )
            named[capture.name] = path
    return named | {name: path for name, path in sorted(pictures.items()) if path not in named.values()}
