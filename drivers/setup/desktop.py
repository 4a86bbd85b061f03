"""The desktop: code-server, and this machine's X programs made portable. It needs no root."""

import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import anyio

from bus.disk import room_for
from bus.errors import HarnessError, InputError
from drivers.desktop import kit, portable
from drivers.setup.fetch import unpack
from drivers.setup.protocol import Setup, SetupRequest
from drivers.workspace.tree import remove

VERSION = "4.114.0"
RELEASE = "https://github.com/coder/code-server/releases/download/v{0}/code-server-{0}-linux-{1}.tar.gz"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
INSTALL_SECONDS = 3600
# Where code-server's package and its Node are: in a conda environment, and in a release.
_LAYOUTS = (("share/code-server", "bin/node"), (".", "lib/node"))


async def install(request: SetupRequest) -> Path:
    place = kit.folder()
    if kit.is_installed() and not (request.force or request.source):
        return place
    if sys.platform != "linux" or platform.machine() not in ARCHITECTURES:
        raise InputError(
            "The desktop is made of this machine's programs, so it needs Linux on x86-64 or Arm64."
        )
    with room_for(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        holder = Path(tempfile.mkdtemp(prefix=".partial-", dir=place.parent))
    try:
        # Only a whole desktop takes the place of what was there.
        (fresh := holder / "desktop").mkdir()
        sources = await _x_programs(holder / "packages", request)
        await _ide(fresh, request)
        request.progress(f"Copying Xvfb, xdotool, xclip and Chromium into {place}")
        with room_for(place):
            await anyio.to_thread.run_sync(portable.copy, sources, fresh / "x")
            kit.marker(fresh).write_text(kit.LAYOUT)
            if place.exists():
                place.rename(holder / "old")
            fresh.rename(place)
    finally:
        remove(holder)
    return place


async def _x_programs(unpacked: Path, request: SetupRequest) -> portable.Sources:
    sources = portable.Sources([Path("/"), unpacked])
    if not sources.chromium():  # Ubuntu has no package of it
        sources = portable.Sources(sources.roots, await _playwrights_chromium())
    if (missing := sources.missing()) and shutil.which("apt-get"):
        request.progress(f"Downloading {', '.join(missing)} with apt, to unpack and not to install")
        await _unpack_packages(missing, unpacked)
    if missing := sources.missing():
        browser = " For Chromium, `python -m playwright install --with-deps chromium` will do."
        raise InputError(
            f"The desktop needs what Debian calls {', '.join(missing)}. Install that, and run this again."
            + browser * ("chromium" in missing)
        )
    return sources


async def _playwrights_chromium() -> Path | None:
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        program = Path(playwright.chromium.executable_path)
    return program if program.is_file() else None


async def _unpack_packages(packages: Sequence[str], root: Path) -> None:
    (downloads := root / "downloads").mkdir(parents=True)
    way_out = f"Run `sudo apt update`, or `sudo apt install {' '.join(packages)}`, and try again."
    plan = await _run(["apt-get", "--simulate", "--no-install-recommends", "install", *packages], way_out)
    wanted = dict.fromkeys([*packages, *re.findall(r"^Inst (\S+)", plan, re.MULTILINE)])
    await _run(["apt-get", "download", *wanted], way_out, downloads)
    for package in sorted(downloads.iterdir()):
        await _run(["dpkg", "--extract", str(package), str(root)], way_out)


async def _ide(fresh: Path, request: SetupRequest) -> None:
    folder, source = fresh / "ide", request.source
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    release = RELEASE.format(VERSION, ARCHITECTURES[platform.machine()])
    if source and source.is_dir():
        _layout(source, source)
        with room_for(folder):
            await anyio.to_thread.run_sync(shutil.copytree, source, folder, True)
    elif source:
        await anyio.to_thread.run_sync(lambda: unpack(source, folder, strip=1))
    elif conda:
        request.progress(f"Installing code-server {VERSION} from conda-forge")
        create = [conda, "create", "-qy", "-p", str(folder), "--override-channels", "-c", "conda-forge"]
        await _run([*create, f"code-server={VERSION}"], f"Try again, or give {release} with --from.")
    else:
        await request.fetcher.archive(release, folder, strip=1)
    for name, target in zip(("code-server", "node"), _layout(folder, source or release), strict=True):
        (fresh / name).symlink_to(os.path.normpath(f"ide/{target}"))


def _layout(folder: Path, origin: Path | str) -> tuple[str, str]:
    for package, node in _LAYOUTS:
        if (folder / package / "out/node/entry.js").is_file() and (folder / node).is_file():
            return package, node
    raise InputError(
        f"{origin} holds no code-server. Give --from its release for Linux, packed or not, "
        "or a conda environment that has it."
    )


async def _run(command: Sequence[str], way_out: str, cwd: Path | None = None) -> str:
    why = f"it took over {INSTALL_SECONDS} s"
    with anyio.move_on_after(INSTALL_SECONDS):
        done = await anyio.run_process(command, check=False, cwd=cwd, env={**os.environ, "LC_ALL": "C"})
        if not done.returncode:
            return done.stdout.decode(errors="replace")
        why = (done.stderr or done.stdout).decode(errors="replace").strip()[-600:]
    raise HarnessError(
        f"The desktop could not be set up, as {Path(command[0]).name} failed: {why}\n{way_out}"
    )


async def _set_up(request: SetupRequest) -> str:
    place = await install(request)
    return f"The desktop is in {place}, with code-server {kit.version()}."


SETUP = Setup("desktop", "a screen with VS Code, for env.render() and the computer systems", _set_up)
