"""Past a limit comes a refusal, within a cap on memory and CPU time that the work itself would break."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.limits import oversized
from tests.support.scoring import score_page, scoring_tools  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the cap needs Linux")]


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    command = [sys.executable, "-m", oversized.__name__, tmp_path_factory.mktemp("limits")]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}  # each reserves address space
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)
    return dict(map(json.loads, done.stdout.splitlines())), f"status {done.returncode}: {done.stderr[-1500:]}"


@pytest.mark.parametrize("name", oversized.CASES)
def test_an_oversized_input(tried, name):
    outcomes, ending = tried
    assert name in outcomes, ending
    assert oversized.CASES[name][1] in outcomes[name]


@pytest.mark.anyio
async def test_a_page_too_large_to_draw_fails_its_check(scoring_tools, tmp_path):  # noqa: F811
    page = '<div style="width: 50000px; height: 50000px; background: teal"></div>'
    checks = {"look": "page.looks_like('whole'.lower(), full_page=True)"}
    verdict = (await score_page(scoring_tools, tmp_path, page, checks))["look"]
    assert verdict.status == "fail" and "too large to draw" in repr(verdict.evidence.public)
