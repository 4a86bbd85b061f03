"""An agent's pinned packages, installed for the sandbox's platform and mounted there read-only."""

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bus.errors import HarnessError
from drivers.agents.cli.cache import once, run_step
from drivers.places import cache_dir
from drivers.sandbox.protocol import Mount, Progress, SandboxDriver, SandboxSpec

ROOT = "/opt/agent"
PYTHON = f"{ROOT}/python/bin/python3"
# A sandbox is Linux on this machine's processor, also under Docker Desktop.
ARCH, MACHINE = ("arm64", "aarch64") if platform.machine() in ("arm64", "aarch64") else ("x64", "x86_64")
EXACT = r"^\d+\.\d[0-9A-Za-z]*([-+.][0-9A-Za-z]+)*\Z"

_CHECK_SECONDS = 900
_UV = (sys.executable, "-P", "-m", "uv")


@dataclass(frozen=True)
class Install:
    """
    node_modules/   the npm packages
    python/         an interpreter that needs nothing of the image but glibc, with the PyPI packages
    """

    name: str
    version: str
    npm: Sequence[str] = ()
    pypi: Sequence[str] = ()
    python: str = "3.12"
    check: Sequence[str] = ()  # run once in a sandbox, to show that the program starts
    env: dict[str, str] = field(default_factory=dict)  # for the check
    pins: Path | None = None  # the versions of all that `pypi` depends on

    @property
    def folder(self) -> Path:
        recipe = repr((list(self.npm), list(self.pypi), self.python if self.pypi else None, ARCH))
        recipe += self.pins.read_text() if self.pins else ""
        name = re.sub(r"[^\w.]+", "-", f"{self.name}-{self.version}".lower())[:60]
        return cache_dir() / "agents" / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"

    @property
    def mounts(self) -> list[Mount]:
        return [Mount(self.folder, ROOT)] if self.npm or self.pypi else []

    @property
    def done(self) -> bool:
        return not self.mounts or self.folder.is_dir()

    def lacks(self) -> str | None:
        """What this machine needs before it can install."""
        if self.npm and not shutil.which("npm"):
            return "npm, which comes with Node.js"
        if self.pypi and not importlib.util.find_spec("uv"):
            return "uv: pip install uv"
        return None

    async def ensure(self, sandboxes: SandboxDriver, progress: Progress) -> None:
        if self.done:
            return
        if lacking := self.lacks():
            raise HarnessError(f"Installing {self.name} needs {lacking}.")

        async def make(draft: Path) -> None:
            progress(f"Installing {self.name} {self.version} into {self.folder}, once")
            if self.npm:
                await self._from_npm(draft)
            if self.pypi:
                progress(f"Fetching Python {self.python} for {self.name}")
                await self._interpreter(draft)
                progress(f"Installing {' '.join(self.pypi)}")
                await self._from_pypi(draft)
            if self.check:
                progress(f"Checking that {self.name} starts in a sandbox")
                await self._check(draft, sandboxes)
            progress(f"Installed {self.name} {self.version}")

        await once(self.folder, make, progress)

    async def _from_npm(self, draft: Path) -> None:
        # A package's scripts would run on this machine, unconfined.
        flags = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--no-package-lock")
        target = ("--os=linux", f"--cpu={ARCH}", "--libc=glibc", "--include=optional", "--force")
        await run_step(
            ["npm", "install", "--prefix", draft, *flags, *target, "--loglevel=error", "--", *self.npm],
            draft,
            f"Installing {self.name} with npm",
            f"Check that `npm view {self.npm[0]}` works, or pin another version in a roster.",
        )

    async def _interpreter(self, draft: Path) -> None:
        what = f"Fetching Python {self.python} for {self.name}"
        if conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
            subdir = "linux-64" if ARCH == "x64" else "linux-aarch64"
            channel = ("--override-channels", "--channel", "conda-forge")
            await run_step(
                [conda, "create", "--yes", "--prefix", draft / "python", *channel, f"python={self.python}"],
                draft,
                what,
                f"Check that {conda} reaches conda-forge, or take it off PATH to have uv fetch Python.",
                {**os.environ, "CONDA_SUBDIR": subdir, "CONDA_OVERRIDE_GLIBC": "2.28"},
            )
            return
        build = f"cpython-{self.python}-linux-{MACHINE}-gnu"
        await run_step(
            [*_UV, "python", "install", "--no-bin", "--install-dir", draft / "uv", build],
            draft,
            what,
            "Set UV_PYTHON_INSTALL_MIRROR to a mirror, or put micromamba on PATH for conda-forge's Python.",
        )
        next(draft.glob("uv/cpython-*")).resolve().rename(draft / "python")
        shutil.rmtree(draft / "uv")

    async def _from_pypi(self, draft: Path) -> None:
        site = draft / "python" / "lib" / f"python{self.python}" / "site-packages"
        target = ("--python-version", self.python, "--python-platform", f"{MACHINE}-manylinux_2_28")
        # Copies, so that nothing in a sandbox shares a file with uv's own cache.
        place = ("--python", sys.executable, "--target", str(site), "--link-mode", "copy")
        # As a URL, since uv splits this option's value at spaces.
        pinned = ("--constraints", self.pins.as_uri()) if self.pins else ()
        await run_step(
            [*_UV, "pip", "install", "--quiet", *target, *place, *pinned, "--", *self.pypi],
            draft,
            f"Installing {self.name} with uv",
            "Check the version and your network. Behind a mirror, set UV_DEFAULT_INDEX.",
        )

    async def _check(self, draft: Path, sandboxes: SandboxDriver) -> None:
        # Writable this once: Python stores what it compiles, which spares every later start that work.
        spec = SandboxSpec(mounts=[Mount(draft, ROOT, writable=bool(self.pypi))], env=self.env)
        async with sandboxes.start(spec) as sandbox:
            done = await sandbox.run(self.check, timeout=_CHECK_SECONDS)
        if done.exit_code:
            raise HarnessError(
                f"{self.name} {self.version} does not start in a {sandboxes.name} sandbox: "
                f"{done.text[-1000:].strip()}\nCheck its roster. The sandbox needs Linux with glibc."
            )
