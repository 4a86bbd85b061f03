"""Another agent is only a roster file."""

import json
from pathlib import Path

import pytest

from bus.errors import InputError
from drivers.agents.roster import resolve_system
from drivers.models.scripted import Say
from tests.drivers.agents.rig import run_cli, said, state_of
from tests.support.gateway import in_turn
from tests.support.loop import PROMPT

pytestmark = pytest.mark.anyio

ROSTER = """
driver = "acp"
[settings]
name = "Own"
version = "0.1"
wires = ["chat"]
command = ["python3", "{{ scratch }}/agent.py", "{{ model }}"]
env.URL = "{{ url }}/v1/chat/completions"
env.KEY = "Bearer {{ token }}"
"""


def roster(tmp_path, more="", text=ROSTER):
    source = Path(__file__).with_name("acp_agent.py").read_text()
    program = json.dumps("{% raw %}" + source + "{% endraw %}")
    (path := tmp_path / "own.toml").write_text(
        f'{text}files."{{{{ scratch }}}}/agent.py" = {program}\n{more}'
    )
    return str(path)


async def run_own(tmp_path, system, *commands, **fields):
    return await run_cli(tmp_path, system, in_turn(*map(Say, commands)), system_models=["openai/x"], **fields)


async def test_a_users_agent_builds_and_fixes_in_one_conversation(tmp_path):
    run, requests = await run_own(tmp_path, roster(tmp_path), "echo 1 > app/one.txt", "echo 2 > app/two.txt")
    assert run.status == "solved", run.reason
    assert said(requests[1]).count(PROMPT) == 1 and len(requests[1].messages) == 2
    assert state_of(run).iterations[2].session.version == "0.1"


async def test_an_error_in_its_last_message_is_the_agents_and_not_a_build(tmp_path):
    run, _ = await run_own(tmp_path, roster(tmp_path), "echo 1 > app/one.txt; false")
    assert run.status == "agent_error" and "The command failed." in run.reason
    assert state_of(run).iterations[1].submission is None


async def test_a_program_that_does_not_start_is_not_blamed(tmp_path):
    run, _ = await run_own(
        tmp_path, roster(tmp_path, text=ROSTER.replace("python3", "no-such-program")), "true"
    )
    assert run.status == "harness_error" and "no-such-program" in run.reason and not run.finished


async def test_one_that_cannot_load_a_session_is_refused_before_any_call(tmp_path):
    run, requests = await run_own(tmp_path, roster(tmp_path, 'env.FORGETS = "1"'), "true")
    assert run.status == "harness_error" and "--fresh" in run.reason and not requests


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('env.A = "{{ modle }}"', "'modle', and may use: .*model"),
        ('env.A = "{{ model"', "template cannot be read"),
        ('env.A = "{{ model | no_such_filter }}"', "no_such_filter"),
        ('env.A = "{{ model.colour }}"', "colour"),
        ('npm = ["own@latest"]', "not pinned"),
        ('pypi = ["own>=1.0"]', "not pinned"),
        ('files.".own/key" = "{{ token }}"', "keep the token in the checkpoint"),
        ('comand = ["x"]', "command"),
    ],
)
def test_a_fault_in_a_roster_is_named_at_once(tmp_path, more, words):
    with pytest.raises(InputError, match=rf"own\.toml.*{words}"):
        resolve_system(roster(tmp_path, more))
