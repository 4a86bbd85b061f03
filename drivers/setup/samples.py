"""Gets the libraries that the samples pin, through the user's own npm and so from the user's registry."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import anyio

from bus.disk import write_whole
from bus.errors import HarnessError, InputError
from drivers.formats.vision2web.vendor import Pin, pins
from drivers.setup.fetch import unpack
from drivers.setup.protocol import Setup, SetupRequest

NPM_SECONDS = 600

_ROOT = Path(__file__).parents[2]
_WAY_OUT = "give the package's tarball or folder with --from"


async def set_up(samples: Path, request: SetupRequest) -> str:
    said = []
    for folder in sorted(path for path in samples.iterdir() if path.is_dir()):
        wanted = pins(folder)
        for release in dict.fromkeys(pin.release for pin in wanted):
            files = [pin for pin in wanted if pin.release == release]
            if request.force or not all(pin.is_at(pin.cached) for pin in files):
                await _get(release, files, request)
            if await anyio.to_thread.run_sync(_place, files, folder):
                said.append(f"{folder.name} has {release}, in the cache and beside its app.")
            else:
                said.append(f"{folder.name} has {release}, in the cache: its own folder is read-only.")
    return "\n".join(said) or "No sample needs anything."


async def _get(release: str, files: Sequence[Pin], request: SetupRequest) -> None:
    with tempfile.TemporaryDirectory(prefix="fixloop-npm-") as scratch:
        package = origin = request.source or await _pack(release, Path(scratch), request)
        if origin.is_file():
            package = Path(scratch, "package")
            await anyio.to_thread.run_sync(lambda: unpack(origin, package, strip=1))
        for pin in (pin for pin in files if not pin.is_at(package / pin.file)):
            lacks = f"does not hold the {pin.file} of {release}: it is missing, or has another SHA-256."
            if request.source:
                raise InputError(f"{origin} {lacks} Give what `npm pack {release}` writes.")
            raise HarnessError(f"What npm fetched {lacks} Check npm's registry, or {_WAY_OUT}.")
        for pin in files:
            await anyio.to_thread.run_sync(_copy, package / pin.file, pin.cached)


async def _pack(release: str, scratch: Path, request: SetupRequest) -> Path:
    """Packing only downloads: nothing is installed, and none of the package's code runs."""
    if not (npm := shutil.which("npm")):
        raise HarnessError(f"{release} comes through npm, which is not on PATH. Install it, or {_WAY_OUT}.")
    request.progress(f"Getting {release} with npm")
    command = [npm, "pack", release, "--ignore-scripts", "--no-update-notifier", "--loglevel=error"]
    why = f"no answer in {NPM_SECONDS} s"
    with anyio.move_on_after(NPM_SECONDS):
        ended = await anyio.run_process(command, cwd=scratch, stdin=subprocess.DEVNULL, check=False)
        if not ended.returncode and (tarball := next(scratch.glob("*.tgz"), None)):
            return tarball
        why = "; ".join(ended.stderr.decode(errors="replace").splitlines()[:3])[:500] or "it wrote no tarball"
    raise HarnessError(f"npm could not get {release} ({why}). Check the network, or {_WAY_OUT}.")


def _place(files: Sequence[Pin], folder: Path) -> bool:
    """False if the folder cannot be written to, as an installed one may not."""
    try:
        for pin in files:
            for place in (folder / name for name in pin.places if not pin.is_at(folder / name)):
                _copy(pin.cached, place)
    except OSError:
        return False
    return True


def _copy(source: Path, target: Path) -> None:
    write_whole(target, source.read_bytes())


async def _run(request: SetupRequest) -> str:
    packaged = _ROOT / "runtime" / "samples"  # where the wheel keeps them
    return await set_up(packaged if packaged.is_dir() else _ROOT / "samples", request)


SETUP = Setup("samples", "Three.js for the sample prism-shader, through npm", _run)
