"""Installing happens once, whole or not at all. The package here is the test's own."""

import json
import shutil
import subprocess
import sys

import anyio
import pytest

from bus.errors import HarnessError
from drivers.agents.cli.cache import once
from drivers.agents.cli.install import ROOT, Install
from drivers.agents.roster import make_agent, resolve_system
from drivers.sandbox.protocol import SandboxSpec
from tests.support import loop

pytestmark = pytest.mark.anyio
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="there is no npm on PATH")

HOLDER = """
import anyio, pathlib, sys
from drivers.agents.cli.cache import once
async def make(draft):
    (draft / "half").touch()
    print("making", flush=True)
    sys.stdin.read()
anyio.run(once, pathlib.Path(sys.argv[1]), make, print)
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXLOOP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("npm_config_offline", "true")


def own_package(tmp_path, script):
    (folder := tmp_path / "package").mkdir()
    scripts = {"postinstall": f"touch {tmp_path}/ran-unconfined"}
    (folder / "package.json").write_text(json.dumps({"name": "own", "version": "1.0.0", "scripts": scripts}))
    (folder / "run.sh").write_text(script)
    archive = shutil.make_archive(tmp_path / "own", "gztar", tmp_path, "package")
    return Install("Own", "1.0.0", npm=[archive], check=["sh", f"{ROOT}/node_modules/own/run.sh"])


@pytest.mark.parametrize("killed", [False, True])
async def test_a_second_process_waits_for_the_first_and_takes_over_if_it_is_killed(tmp_path, killed):
    folder, pipes = tmp_path / "made", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    async def make(draft):
        (draft / "whole").touch()

    with subprocess.Popen([sys.executable, "-c", HOLDER, folder], cwd=loop.ROOT, **pipes) as first:
        assert first.stdout.readline() == b"making\n" and not folder.exists()
        with anyio.fail_after(120):
            await once(folder, make, lambda _: first.kill() if killed else first.stdin.close())
    assert [path.name for path in folder.iterdir()] == ["whole" if killed else "half"]
    assert not list(tmp_path.glob("*.draft"))


@needs_npm
async def test_it_is_installed_once_without_its_scripts_and_mounted_read_only(tmp_path, sandboxes):
    install, notes = own_package(tmp_path, "echo it runs"), []
    await install.ensure(sandboxes, notes.append)
    await install.ensure(sandboxes, pytest.fail)
    assert notes[0].startswith("Installing Own 1.0.0") and not (tmp_path / "ran-unconfined").exists()
    async with sandboxes.start(SandboxSpec(mounts=install.mounts)) as sandbox:
        assert (await sandbox.run(install.check)).text == "it runs\n"
        assert "Read-only" in (await sandbox.run(["touch", f"{ROOT}/new"])).text


@needs_npm
async def test_a_failure_leaves_nothing_and_names_the_way_out(tmp_path, sandboxes):
    broken = own_package(tmp_path, "echo no such library; exit 1")
    missing = Install("Own", "1.0.0", npm=[str(tmp_path / "missing.tgz")])
    for install, words in ((broken, "no such library\nCheck its roster"), (missing, "pin another version")):
        with pytest.raises(HarnessError, match=words):
            await install.ensure(sandboxes, lambda _: None)
        assert not install.done
    assert not [path for path in (tmp_path / "cache/agents").iterdir() if path.is_dir()]


async def test_a_cache_that_cannot_be_written_names_its_variable(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(HarnessError, match="FIXLOOP_CACHE"):
        await once(tmp_path / "file/agents/made", pytest.fail, pytest.fail)


def test_readiness_says_what_the_first_run_will_do_or_lacks(tmp_path, monkeypatch):
    bare, seeded = (make_agent(resolve_system(name)) for name in ("bare-agent", "superpowers"))
    monkeypatch.delenv("FIXLOOP_SUPERPOWERS", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (bare.readiness(), seeded.readiness()) == ("needs npm, which comes with Node.js", "needs git")
    for program in ("npm", "git"):
        (tmp_path / program).touch(0o755)
    assert bare.readiness() == f"installs {bare.install.version} on first use"
    bare.install.folder.mkdir(parents=True)
    assert (bare.readiness(), seeded.readiness()) == ("ready", "fetches superpowers on first use")
