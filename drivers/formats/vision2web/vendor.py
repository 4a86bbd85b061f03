"""Libraries that a sample needs and does not hold. `fixloop setup --task samples` gets them.

The sample's package.json pins each one, and names the files that are wanted with their SHA-256:

    {"dependencies": {"three": "0.180.0"}, "fixloop": {"vendor": {"three": {"build/three.js": "e2b5…"}}}}

They belong in vendor/<package>/ of both the resources and the golden build, without their own folders.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated

from msgspec import Meta

from bus.errors import InputError
from bus.value import Value
from drivers import userfiles
from drivers.places import cache_dir

COMMAND = "fixloop setup --task samples"
HOMES = ("golden_output", "resources")

_PACKAGE = re.compile(r"[a-z0-9][a-z0-9._-]*")
_VERSION = re.compile(r"\d+\.\d+\.\d+(-[\w.-]+)?")
_FILE = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*")


class _Ours(Value, frozen=True, forbid_unknown_fields=True):
    vendor: dict[str, dict[str, Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]]]


class _Package(Value, frozen=True):
    fixloop: _Ours | None = None
    dependencies: dict[str, str] = {}


@dataclass(frozen=True)
class Pin:
    """One file of one release of an npm package."""

    package: str
    version: str
    file: str  # its path in the package
    sha256: str

    @property
    def release(self) -> str:
        return f"{self.package}@{self.version}"

    @property
    def cached(self) -> Path:
        return cache_dir() / "vendor" / self.release / self.file

    @property
    def places(self) -> list[str]:
        """Where it belongs, relative to the sample."""
        return [f"{home}/vendor/{self.package}/{PurePosixPath(self.file).name}" for home in HOMES]

    def is_at(self, path: Path) -> bool:
        try:
            return hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256
        except OSError:
            return False

    def find(self, folder: Path) -> Path | None:
        """A sound copy, in the cache or else in the sample."""
        return next(filter(self.is_at, (self.cached, *(folder / place for place in self.places))), None)


def pins(folder: Path) -> list[Pin]:
    path = userfiles.find(folder, "package.json")
    # A task from elsewhere may have a package.json of its own, which is not ours to judge.
    if not path or not path.is_file() or '"fixloop"' not in userfiles.read_text(path):
        return []
    read = userfiles.read_json(path, _Package)
    found = []
    for package, files in read.fixloop.vendor.items() if read.fixloop else ():
        version = read.dependencies.get(package, "")
        if not (_PACKAGE.fullmatch(package) and _VERSION.fullmatch(version)):
            raise InputError(
                f"{path}, field dependencies: {package!r} is not pinned. "
                "Name an unscoped package, with an exact version such as 1.2.3."
            )
        for file, sha256 in files.items():
            if not _FILE.fullmatch(file):
                raise InputError(
                    f"{path}, field fixloop.vendor.{package}: {file!r} is not allowed. "
                    "Give a path inside the package, such as build/index.js."
                )
            found.append(Pin(package, version, file, sha256))
    return found


def vendored(folder: Path) -> Mapping[str, Path]:
    """The files to add to a task's own, by their names in it. Most tasks have none."""
    files: dict[str, Path] = {}
    for pin in pins(folder):
        if not (source := pin.find(folder)):
            raise InputError(f"{folder} needs {pin.release}, which is not set up. Run `{COMMAND}`.")
        files |= dict.fromkeys(pin.places, source)
    return files
