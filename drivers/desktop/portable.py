"""Copies this machine's X programs with their libraries, so that they run in an image that has none.

    bin/        Xvfb, xkbcomp, xdotool, xclip
    chromium/   the browser's folder; the program is `chromium`
    lib/        every library that they load, and the loader as ld.so
    xkb/        keyboard layouts
    locale/     C.utf8, without which xdotool refuses text that is not ASCII
    xlocale/    Xlib's own, without which xdotool reads no window's title
    fonts/

Everything here blocks.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bus.errors import HarnessError
from drivers.desktop.kit import KIT

LOADER = f"{KIT}/x/lib/ld.so".encode()
# What is looked for, and the Debian package that has it.
PROGRAMS = {"Xvfb": "xvfb", "xkbcomp": "x11-xkb-utils", "xdotool": "xdotool", "xclip": "xclip"}
KEYBOARDS, FONT = "usr/share/X11/xkb/rules/evdev", "usr/share/fonts/**/DejaVuSansMono.ttf"
BROWSERS = (
    "usr/lib*/chromium/chromium",
    "usr/lib*/chromium-browser/chromium-browser",
    "opt/google/chrome/chrome",
)
# NSS opens these by name, so ldd does not list them, and Chromium stops without them.
NSS_MODULES = ("libsoftokn3.so", "libfreeblpriv3.so", "libfreebl3.so", "libnssckbi.so")


@dataclass(frozen=True)
class Sources:
    """`roots` are searched in order: / and a folder of unpacked packages."""

    roots: Sequence[Path]
    browser: Path | None = None  # a Chromium outside them, such as Playwright's

    def find(self, *patterns: str) -> Path | None:
        return next((path for root in self.roots for each in patterns for path in root.glob(each)), None)

    def program(self, name: str) -> Path | None:
        return self.find(f"usr/bin/{name}", f"usr/local/bin/{name}")

    def chromium(self) -> Path | None:
        return self.find(*BROWSERS) or self.browser

    def missing(self) -> list[str]:
        """As Debian's packages."""
        found = {package: self.program(name) for name, package in PROGRAMS.items()}
        found |= {"xkb-data": self.find(KEYBOARDS), "fonts-dejavu-core": self.find(FONT)}
        return [package for package, path in (found | {"chromium": self.chromium()}).items() if not path]


def copy(sources: Sources, out: Path) -> None:
    """`sources.missing()` must be empty."""
    browser, keyboards, font = sources.chromium(), sources.find(KEYBOARDS), sources.find(FONT)
    assert browser and keyboards and font
    programs = {name: path for name in PROGRAMS if (path := sources.program(name))}
    libraries = _libraries([*programs.values(), browser], sources)
    nss = libraries["libnss3.so"].parent
    modules = [path for name in NSS_MODULES for path in (nss / name, nss / "nss" / name) if path.exists()]
    libraries |= _libraries(modules, sources) | {path.name: path for path in modules}

    for name in ("bin", "lib", "fonts"):
        (out / name).mkdir(parents=True)
    for name, path in libraries.items():
        shutil.copy(path, out / "lib" / name)
    for name, path in programs.items():
        shutil.copy(path, out / "bin" / name)
    for path in font.parent.glob("DejaVu*.ttf"):
        shutil.copyfile(path, out / "fonts" / path.name)
    shutil.copytree(keyboards.parents[1], out / "xkb", ignore_dangling_symlinks=True)
    if locale := sources.find("usr/lib/locale/C.[uU][tT][fF]*8"):
        shutil.copytree(locale, out / "locale" / "C.utf8")
    if locale := sources.find("usr/share/X11/locale"):
        shutil.copytree(locale, out / "xlocale", ignore_dangling_symlinks=True)
    shutil.copytree(browser.parent, out / "chromium", ignore_dangling_symlinks=True)
    (out / "chromium" / browser.name).rename(out / "chromium" / "chromium")

    # The others are started through our loader. Chromium starts copies of itself, so it has to name it.
    loader = os.fsencode(libraries["ld.so"])
    for path in (out / "chromium" / "chromium", *(out / "chromium").glob("chrome_crashpad_handler")):
        _overwrite(path, loader + b"\0", LOADER.ljust(len(loader) + 1, b"\0"), within=2**16)
    # Xvfb runs xkbcomp from a folder that is compiled in. With that name emptied, it looks on PATH.
    _overwrite(out / "bin" / "Xvfb", b"\0/usr/bin\0", b"\0\0usr/bin\0")


def _libraries(programs: Iterable[Path], sources: Sources) -> dict[str, Path]:
    unpacked = [root for root in sources.roots if root != Path("/")]
    patterns = ("lib/*-linux-gnu", "usr/lib/*-linux-gnu", "usr/lib/*-linux-gnu/pulseaudio")
    search = ":".join(str(path) for root in unpacked for each in patterns for path in root.glob(each))
    found = {}
    for program in programs:
        env = {"PATH": os.defpath, "LC_ALL": "C", **({"LD_LIBRARY_PATH": search} if search else {})}
        done = subprocess.run(["ldd", program], capture_output=True, text=True, env=env, check=False)
        if done.returncode or (absent := re.findall(r"(\S+) => not found", done.stdout)):
            why = (done.stderr or done.stdout).strip() if done.returncode else f"it lacks {', '.join(absent)}"
            raise HarnessError(f"{program} cannot be used for the desktop: {why}. Install it again.")
        for name, path in re.findall(r"^\s*(?:(\S+) => )?(/.*) \(0x", done.stdout, re.MULTILINE):
            is_loader = not name or name.startswith("/")
            found["ld.so" if is_loader else name] = Path(name or path) if is_loader else Path(path)
    return found


def _overwrite(path: Path, old: bytes, new: bytes, within: int = -1) -> None:
    path.chmod(0o755)
    with path.open("r+b") as file:
        if (at := file.read(within).find(old)) < 0 or len(new) != len(old):
            raise HarnessError(f"This build of {path.name} cannot be moved into a sandbox. Use Debian's.")
        file.seek(at)
        file.write(new)
