"""The folder of a blind-rebuild task."""

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from bus.errors import InputError
from bus.task import Needs, PublicTask, Requirement, Task
from bus.value import Value
from drivers import templates, userfiles
from drivers.checks.references import References
from drivers.checks.source import CheckFile
from drivers.web.faults import Misuse
from drivers.web.host import is_app

FORMAT_NAME = "rebuild"
FORMAT_NUMBER = 1

Side = Annotated[int, Meta(ge=100, le=8192)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_LITTER = {".git", "__pycache__", ".DS_Store", "Thumbs.db", "__MACOSX"}
_PNG_START, _PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"


class Viewport(Value, frozen=True, forbid_unknown_fields=True):
    width: Side = 1280
    height: Side = 720


class TimeLimits(Value, frozen=True, forbid_unknown_fields=True):
    start_seconds: Seconds = 60  # for start.sh to open its port
    wait_seconds: Seconds = 3  # for an expectation to be met
    hang_seconds: Seconds = 30  # for the page to answer at all
    check_seconds: Seconds = 180  # for one check


class Manifest(Value, frozen=True, forbid_unknown_fields=True):
    format: Annotated[int, Meta(ge=1)]
    name: str
    repo: str | None = None
    surface: Literal["web"] = "web"
    original: str | None = None  # the app that references are recorded from, relative to the dataset
    golden: str | None = None  # the solution, if it is not in golden/
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    viewport: Viewport = Viewport()
    limits: TimeLimits = TimeLimits()


class _Header(Value, frozen=True):
    format: int = FORMAT_NUMBER


class _Entry(Value, frozen=True, forbid_unknown_fields=True):
    id: str
    text: str
    held_out: bool = False


class _Requirements(Value, frozen=True, forbid_unknown_fields=True):
    requirement: list[_Entry]


class Layout:
    """Where everything is. Names may be in any letter case.

    <dataset>/
      manifest.toml       name, repo URL, surface, viewport, limits, where the original is
      requirements.toml   public: each requirement's id and text, and whether its check is held out
      prompt.md           public: the build prompt
      protocol.md         public, optional: what the app must expose so that it can be checked
      design.md           public, optional: colours, positions and sizes
      resources/          public, optional: staged in /workspace/resources
      checks.py           private: one check for each requirement
      references/*.png    private: screenshots of the original
      adapter.js          private, optional: gives the original the protocol
      golden/             private, optional: a solution, which the oracle system submits
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = self._entry("manifest.toml")
        self.requirements = self._entry("requirements.toml")
        self.prompt = self._entry("prompt.md")
        self.protocol = self._entry("protocol.md")
        self.design = self._entry("design.md")
        self.resources = self._entry("resources")
        self.checks = self._entry("checks.py")
        self.references = self._entry("references")
        self.adapter = self._entry("adapter.js")
        self.golden = self._entry("golden")

    def _entry(self, name: str) -> Path:
        return userfiles.find(self.folder, name) or self.folder / name

    def texts(self) -> dict[str, Path]:
        """The text files that are there, by their usual names."""
        paths = (self.manifest, self.requirements, self.prompt, self.protocol, self.design)
        return {path.name.lower(): path for path in (*paths, self.checks, self.adapter) if path.exists()}

    def assets(self) -> dict[str, Path]:
        """The other files that decide a score."""
        return {**files_in(self.references, "references/"), **files_in(self.resources, "resources/")}

    @staticmethod
    def staged_resources(workspace: Path) -> Path:
        return workspace / "resources"


@dataclass(frozen=True)
class Dataset:
    layout: Layout
    manifest: Manifest
    requirements: tuple[Requirement, ...]
    checks: CheckFile
    adapter: str | None

    @classmethod
    def read(cls, folder: Path) -> "Dataset":
        """Check all but the references, which may be still to record."""
        layout = Layout(folder)
        manifest = _read_manifest(layout.manifest)
        requirements = _read_requirements(layout.requirements)
        checks = CheckFile.read(layout.checks, [requirement.id for requirement in requirements])
        return cls(layout, manifest, requirements, checks, _optional_text(layout.adapter))

    @property
    def golden(self) -> Path | None:
        """golden/ comes first, because a run's copy keeps the solution there wherever it came from."""
        places = [self.layout.golden]
        if self.manifest.golden:
            places.append(self.layout.folder / self.manifest.golden)
        return next(filter(is_app, places), None)

    def require_references(self) -> None:
        references = References(self.layout.references)
        for name in sorted(self.checks.references):
            try:
                path = references.path(name)
            except Misuse as error:
                raise InputError(f"{self.layout.checks}: {error}.") from error
            if not path.is_file():
                raise InputError(
                    f"{path} is missing, and a check compares with it. Record it, or restore it."
                )
            picture = _read_bytes(path)
            if not picture.startswith(_PNG_START) or _PNG_END not in picture:
                raise InputError(f"{path} is not a whole PNG. Record it again, or fetch it from Git LFS.")

    def hashes(self) -> dict[str, str]:
        """Of every file that decides a score. Line endings and the encoding of our texts do not count."""
        contents = {name: userfiles.read_text(path).encode() for name, path in self.layout.texts().items()}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
        for name, path in self.layout.assets().items():
            data = _read_bytes(path)
            is_text = b"\0" not in data[:8000]  # as git decides it
            hashes[name] = hashlib.sha256(data.replace(b"\r\n", b"\n") if is_text else data).hexdigest()
        return dict(sorted(hashes.items()))

    def files(self) -> dict[str, Path]:
        """All that a copy needs to be staged, solved and scored."""
        golden = files_in(self.golden, "golden/") if self.golden else {}
        return {**self.layout.texts(), **self.layout.assets(), **golden}

    def task(self) -> Task:
        return Task(
            name=self.manifest.name,
            format=FORMAT_NAME,
            public=PublicTask(self._brief()),
            requirements=self.requirements,
            digest=hashlib.sha256(repr(self.hashes()).encode()).hexdigest(),
            needs=Needs(browser=True),
            repo=self.manifest.repo,
        )

    def _brief(self) -> str:
        if not (prompt := userfiles.read_text(self.layout.prompt).strip()):
            raise InputError(f"{self.layout.prompt} is empty. Say in it what is to be built.")
        return templates.render(
            Path(__file__).with_name("brief.md.j2"),
            prompt=prompt,
            requirements=self.requirements,
            protocol=_optional_text(self.layout.protocol),
            design=_optional_text(self.layout.design),
            resources=list(files_in(self.layout.resources)),
            manifest=self.manifest,
        )


def files_in(folder: Path, prefix: str = "") -> dict[str, Path]:
    """Every file below a folder, by its relative name. A link out of it could leak a private file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Make it one, or remove it.")
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - _LITTER
        for path in (Path(parent, name) for name in (*folders, *names) if name not in _LITTER):
            inside = Path(os.path.realpath(path)).is_relative_to(folder.resolve())
            if path.is_symlink() and not (inside and path.is_file()):
                raise InputError(f"{path} is a link, and not to a file in {folder}. Put a copy in its place.")
            if path.is_file():
                found[prefix + path.relative_to(folder).as_posix()] = path
    return dict(sorted(found.items()))


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error


def _optional_text(path: Path) -> str | None:
    return userfiles.read_text(path).strip() if os.path.lexists(path) else None


def _read_manifest(path: Path) -> Manifest:
    if (number := userfiles.read_toml(path, _Header).format) > FORMAT_NUMBER:
        raise InputError(
            f"{path} has format {number}, and this fixloop reads up to {FORMAT_NUMBER}. Upgrade fixloop."
        )
    manifest = userfiles.read_toml(path, Manifest)
    _require_name(manifest.name, f"{path}, field name")
    return manifest


def _read_requirements(path: Path) -> tuple[Requirement, ...]:
    entries = userfiles.read_toml(path, _Requirements).requirement
    for at, entry in enumerate(entries):
        _require_name(entry.id, f"{path}, field requirement[{at}].id")
        if not entry.text.strip():
            raise InputError(f"{path}: the text of {entry.id} is empty. Say what the app must do.")
    for name, count in Counter(entry.id for entry in entries).items():
        if count > 1:
            raise InputError(f"{path}: {count} requirements have the id {name}. Give each its own.")
    if all(entry.held_out for entry in entries):
        raise InputError(f"{path} has no requirement that is not held out. Add a [[requirement]].")
    return tuple(Requirement(entry.id, " ".join(entry.text.split()), entry.held_out) for entry in entries)


def _require_name(name: str, where: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{where}: {name!r} is not allowed. "
            "Use up to 100 letters, digits, dots, hyphens and underscores, starting with a letter or digit."
        )
