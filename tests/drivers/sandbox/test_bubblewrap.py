import os
import sys
import threading
from pathlib import Path

import anyio
import pytest

from bus.errors import InputError
from bus.settings import Limits
from drivers.sandbox import hostview
from drivers.sandbox.choose import open_driver
from drivers.sandbox.protocol import SandboxSpec

pytestmark = pytest.mark.anyio


async def test_the_borrowed_system_is_read_only_and_has_no_private_settings(sandboxes):
    async with sandboxes.start(SandboxSpec()) as sandbox:
        writable = "for p in / /usr /usr/bin /dev /proc/sys/kernel/hostname; do test -w $p && echo $p; done"
        assert (await sandbox.run(writable)).text == ""
        assert (await sandbox.run("ls -d /etc/shadow /etc/ssl/private /usr/etc/* 2>/dev/null")).text == ""
        assert (await sandbox.run("whoami")).text == "agent\n"


async def test_private_folders_under_usr_are_empty_inside(monkeypatch):
    shared = (
        path for path in sorted(Path("/usr/share").iterdir()) if path.is_dir() and not path.is_symlink()
    )
    working, results, venv, other, *_ = (path for path in shared if any(path.iterdir()))
    monkeypatch.chdir(working)
    monkeypatch.setattr(sys, "prefix", str(venv))
    async with (
        open_driver("bubblewrap", print, private=[results, Path("/usr")]) as driver,
        driver.start(SandboxSpec()) as sandbox,
    ):
        listings = [
            (await sandbox.run(["ls", "-A", str(path)])).text for path in (working, results, venv, other)
        ]
    assert list(map(bool, listings)) == [False, False, False, True]


async def test_without_a_system_python_the_harness_lends_its_own_but_not_its_packages(monkeypatch):
    monkeypatch.setattr(hostview, "SYSTEM_PYTHON", Path("/usr/bin/absent"))
    python = hostview.host_view().python
    async with open_driver("bubblewrap", print) as driver, driver.start(SandboxSpec()) as sandbox:
        assert (await sandbox.run("head -zn1 /proc/1/cmdline")).text == f"{python}\0"
        assert (await sandbox.run([python, "-V"])).text.split()[1] == sys.version.split()[0]
        assert (await sandbox.run([python, "-c", "import anyio"])).exit_code == 1


async def test_a_sandbox_costs_no_thread_and_gives_back_its_descriptors(sandboxes):
    await anyio.to_thread.run_sync(int)  # the shared pool is not a sandbox's cost
    threads, descriptors = threading.active_count(), len(os.listdir("/proc/self/fd"))
    for _ in range(3):
        async with sandboxes.start(SandboxSpec()):
            assert threading.active_count() <= threads
    assert len(os.listdir("/proc/self/fd")) <= descriptors


async def test_an_image_is_refused(sandboxes):
    with pytest.raises(InputError, match="--sandbox docker"):
        await sandboxes.prepare("python:3.12", Limits())
