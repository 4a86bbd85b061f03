"""A plugin is pinned, is seen to load, and stays the same through a run."""

import json
import subprocess

import pytest

import fixloop
from bus.errors import HarnessError, InputError
from drivers.agents.cli.plugins import Plugin, seed
from drivers.agents.roster import make_agent, resolve_system
from drivers.models.scripted import Fail, ScriptedServer
from tests.drivers.agents.rig import DONE, fields_for, main_calls, playing, run_cli, said, state_of
from tests.support.loop import job_spec

pytestmark = pytest.mark.anyio


def tiny_plugin(folder, name="tiny", hook="echo Always-think-twice", manifest=None):
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]}}
    files = {
        ".claude-plugin/plugin.json": manifest or json.dumps({"name": name, "version": "1.2.3"}),
        "hooks/hooks.json": json.dumps(hooks),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Change", "--no-gpg-sign"]):
        subprocess.run([*git, *step], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def roster(tmp_path, **plugin):
    fields = "\n".join(f"{name} = {json.dumps(value)}" for name, value in ({"name": "tiny"} | plugin).items())
    (path := tmp_path / "seeded.toml").write_text(f'driver = "claude-code"\n[[settings.plugins]]\n{fields}')
    return str(path)


@pytest.fixture(autouse=True)
def _plugins_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("drivers.agents.cli.plugins.cache_dir", lambda: tmp_path / "cache")


async def test_the_pinned_revision_is_fetched_once_though_the_branch_has_moved(tmp_path):
    source = tiny_plugin(tmp_path / "source")
    plugin = Plugin("tiny", source.as_uri(), commit(source))
    (source / "later").touch()
    commit(source)
    seeded = await seed(plugin, lambda _: None)
    assert sorted(path.name for path in seeded.folder.iterdir()) == [".claude-plugin", "hooks"]
    source.rename(tmp_path / "gone")
    assert await seed(plugin, pytest.fail) == seeded


async def test_a_fetch_that_fails_names_the_way_out(tmp_path):
    with pytest.raises(HarnessError, match="set TINY to its folder"):
        await seed(Plugin("tiny", (tmp_path / "none").as_uri(), "a" * 40, folder_env="TINY"), lambda _: None)


async def test_the_variable_comes_first_and_a_changed_folder_is_another_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("TINY", str(tiny_plugin(tmp_path / "local")))
    plugin = Plugin("tiny", (tmp_path / "none").as_uri(), "a" * 40, folder_env="TINY")
    before = await seed(plugin, lambda _: None)
    tiny_plugin(tmp_path / "local", hook="echo Never--think-twice")
    assert (await seed(plugin, lambda _: None)).revision != before.revision
    assert "Always" in (before.folder / "hooks/hooks.json").read_text()


def test_a_branch_is_no_pin_and_a_folder_is_found_beside_its_roster(tmp_path):
    with pytest.raises(InputError, match=r"seeded\.toml.*whole commit id"):
        resolve_system(roster(tmp_path, git="file:///somewhere", revision="main"))
    agent = make_agent(resolve_system(roster(tmp_path, folder="beside")))
    assert agent.readiness() == f"needs the folder {tmp_path / 'beside'}"


@pytest.mark.slow
async def test_its_hook_reaches_the_model_and_the_report_names_its_revision(tmp_path):
    source = tiny_plugin(tmp_path / "source")
    revision = commit(source)
    system = roster(tmp_path, git=source.as_uri(), revision=revision)
    run, requests = await run_cli(tmp_path, system, playing(DONE))
    assert run.status == "capped", run.reason
    assert "Always-think-twice" in said(main_calls(requests)[0])
    assert [it.session.plugins for it in state_of(run).iterations.values()] == [
        {"tiny": f"1.2.3 ({revision})"}
    ] * 2
    report = (run.path / "report.json").read_text()
    assert revision in report and resolve_system(system).settings["version"] in report


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [{"manifest": "{not json"}, {"name": "another"}, {"hook": "no-such-program"}, None],
    ids=["manifest", "name", "hook", "empty"],
)
async def test_one_that_does_not_load_stops_the_run_before_any_call(tmp_path, monkeypatch, damage):
    (folder := tmp_path / "local").mkdir()
    if damage:
        tiny_plugin(folder, **({"name": "superpowers"} | damage))
    monkeypatch.setenv("FIXLOOP_SUPERPOWERS", str(folder))
    run, requests = await run_cli(tmp_path, "superpowers", playing(DONE))
    assert run.status == "harness_error" and "superpowers did not load" in run.reason
    assert not requests and run.totals.calls == 0


@pytest.mark.slow
async def test_a_run_does_not_go_on_with_a_plugin_that_has_changed(tmp_path):
    system = roster(tmp_path, folder=str(tiny_plugin(tmp_path / "local")))
    async with ScriptedServer(playing("true", Fail(401), DONE)) as server:
        await fixloop.arun(job_spec(tmp_path, server.url, **fields_for(tmp_path, system)))
        (tmp_path / "local/more").touch()
        (job,) = await fixloop.aresume(tmp_path / "results")
    assert "began with the plugins" in job.runs[0].reason and len(server.requests) == 2
