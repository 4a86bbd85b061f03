"""Lending Lean, and the libraries that a theorem imports, to a sandbox."""

import os
from pathlib import Path, PurePosixPath

from bus.errors import InputError
from drivers.formats.protocol import Equipment
from drivers.sandbox.protocol import Mount
from drivers.setup.lean import toolchain

LIBRARIES = "FIXLOOP_LEAN_PATH"
LEAN = "/opt/lean"
PATH = f"{LEAN}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
BLANK = Path(__file__).with_name("withheld.txt")


def libraries() -> list[Path]:
    """Lake also lists the folders of packages that were never built."""
    named = [Path(part).expanduser() for part in os.environ.get(LIBRARIES, "").split(os.pathsep) if part]
    if named and not any(folder.is_dir() for folder in named):
        raise InputError(f"{LIBRARIES} names no folder that exists. Give absolute paths.")
    return [folder.resolve() for folder in named if folder.is_dir()]


def has_library(root: str) -> bool:
    places = (toolchain() / "lib" / "lean", *libraries())
    return any((place / root).is_dir() or (place / f"{root}.olean").is_file() for place in places)


def lend(source: str | None) -> Equipment:
    """`source` is the file that the theorem was taken from. Its build holds the proof, and is covered."""
    mounts, targets = [Mount(toolchain(), LEAN)], []
    parts = PurePosixPath((source or "").removesuffix(".lean")).parts
    for number, folder in enumerate(libraries()):
        targets.append(target := f"/opt/lean-libraries/{number}")
        mounts.append(Mount(folder, target))
        # Rows put the project's name before the module's path.
        for module in ("/".join(parts[start:]) for start in (0, 1) if parts[start:] and ".." not in parts):
            built = (f"{module}{end}" for end in (".olean", ".olean.private", ".olean.server", ".lean"))
            mounts += [Mount(BLANK, f"{target}/{name}") for name in built if (folder / name).is_file()]
    return Equipment(mounts=mounts, env={"PATH": PATH, "LEAN_PATH": ":".join(targets)})
