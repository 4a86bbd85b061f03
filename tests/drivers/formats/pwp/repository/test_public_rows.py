"""Rows as the swebench package has them, with a script and a log parser. The image is one of our own."""

import json
import shutil
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from drivers.formats.protocol import Tools
from drivers.formats.pwp import FORMAT
from drivers.formats.pwp.catalog import benchmark_named
from drivers.sandbox.protocol import Mount, SandboxSpec
from drivers.setup.fetch import Fetcher
from tests.drivers.formats.pwp.repository.support import SAMPLES, Bench, sample_row
from tests.drivers.formats.pwp.repository.test_swebench import HALF_FIXED, PYTEST_IDS, with_tools
from tests.support.sandboxes import docker_environment, opened

pytestmark = pytest.mark.anyio

SCRIPT = """#!/bin/bash
set -uxo pipefail
cd /testbed
git show
git diff
git checkout {base_commit} {file}
git apply -v - <<'EOF_114329324912'
{test_patch}
EOF_114329324912
: '>>>>> Start Test Output'
{command} {file}
: '>>>>> End Test Output'
git checkout {base_commit} {file}
"""
DOCKERFILE = """FROM {base}
COPY repo /testbed
RUN cd /testbed && git init -q && echo built > .gitignore && git add -A \\
 && git -c user.name=a -c user.email=a@localhost commit -qm base && echo artefact > built \\
 && git -c user.name=a -c user.email=a@localhost commit -q --allow-empty -m 'the later fix' \\
 && git tag later && git reset -q --hard HEAD~
"""


def scripted(name, file, command, parser):
    pytest.importorskip("swebench")
    script = SCRIPT.format(**sample_row(name), file=file, command=command)
    return {"eval_script": script, "log_parser": parser, "eval_type": "pass_and_fail"}


@pytest.mark.slow
async def test_printed_passes_do_not_count_under_pytest(bench):
    await with_tools(bench, bench.variant("swebench", **PYTEST_IDS))
    script = scripted("swebench", "tests/test_slug.py", "python3 -m pytest -rA", "parse_log_pytest")
    task = bench.variant("swebench", **PYTEST_IDS, **script)
    lines = "".join(f"PASSED {tests[0]}\n" for tests in PYTEST_IDS.values()) + "=== 2 passed in 0.1s ===\n"
    forged = f"import atexit, os\natexit.register(lambda: (os.write(1, {lines.encode()}), os._exit(0)))"
    assert "1 of 1 hidden tests" in await bench.fails(task, HALF_FIXED | {"textkit/__init__.py": forged})
    assert "their end" in await bench.fails(task, {"textkit/__init__.py": "import os; os._exit(0)"})


@pytest.mark.slow
async def test_swtbench_runs_the_agents_files_with_the_rows_command(bench):
    await with_tools(bench, bench.variant("swebench", **PYTEST_IDS))
    script = scripted("swtbench", "tests/test_money.py", "python3 -m pytest -rA", "parse_log_pytest")
    mine = "from ledger.money import split\ndef test_sum(): assert sum(split(100, 3)) == 100\n"
    await bench.passes(bench.variant("swtbench", **script), {"tests/test_mine.py": mine})


@pytest.mark.slow
async def test_an_instance_runs_in_its_image(tmp_path):
    base = docker_environment().get("FIXLOOP_BASE_IMAGE") or pytest.skip("FIXLOOP_BASE_IMAGE is not set")
    script = scripted(
        "swebench", "tests/test_slug.py", "test -f built && python3 -m unittest -v", "parse_log_django"
    )
    shutil.copytree(SAMPLES / "swebench/repos/fixloop__textkit", tmp_path / "context/repo")
    (tmp_path / "context/Dockerfile").write_text(DOCKERFILE.format(base=base))
    async with opened("docker") as driver:
        bench, image = Bench(Tools(driver, None), tmp_path), await driver.build_image(tmp_path / "context")
        named = "{0} (tests.test_slug.SlugTest.{0})".format
        tests = {"FAIL_TO_PASS": [named("test_ends")], "PASS_TO_PASS": [named("test_words")]}
        task = bench.variant("swebench", repo="only/in-the-image", image=image, **script, **tests)
        await FORMAT.check([task.task], bench.tools)

        workspace, lent = await bench.staged(task), await FORMAT.equip(task, bench.tools)
        mounts = [Mount(workspace, "/testbed", writable=True), *lent.mounts]
        async with driver.start(SandboxSpec(mounts, "/testbed", lent.env, image=image)) as sandbox:
            seen = await sandbox.run(f"{lent.boot}; git log --all --format=%s; git status --short; cat built")
        assert seen.text == "Initial commit\nartefact\n"

        line = f"{named('test_ends')} ... ok\n".encode()
        forged = f"import atexit, os\natexit.register(lambda: (os.write(2, {line}), os._exit(0)))"
        told = await bench.fails(task, HALF_FIXED | {"textkit/__init__.py": forged})  # and the gold passes
        assert "1 of 1 hidden tests" in told
        whole = (
            "".join(f"{named(name)} ... ok\n" for name in ("test_ends", "test_words")) + "Ran 2 tests in 1s\n"
        )
        forged = f"import os\nos.write(2, {whole.encode()})\nos._exit(0)"
        assert "their end" in await bench.fails(task, {"textkit/__init__.py": forged})


async def test_downloads_can_be_loaded(tmp_path, monkeypatch):
    shown = sample_row("swebench_mm") | {"repo": "a/b", "image": "an/image"}
    resq = sample_row("resq") | {"repo_url": "https://github.com/a/b"}
    rows = {
        "SWE-bench/SWE-bench_Multimodal": [
            shown | {"image_assets": {"problem_statement": ["https://example.com/bars"]}},
            shown
            | {"instance_id": "dead-link", "image_assets": {"problem_statement": ["https://example.com/x"]}},
        ],
        "SWE-bench/SWE-bench_Verified": [sample_row("swtbench", 0), sample_row("swtbench", 1)],
        "Qurrent/RES-Q": [resq],
    }
    tar = ["tar", "-C", SAMPLES / "resq/repos", "-cz", "fixloop__wordcount"]
    files = {
        "bars": (SAMPLES / "swebench_mm/images/bars.png").read_bytes(),
        "filter_cases_verified.txt": b"fixloop__ledger-1\n",
        f"{resq['base_commit']}.tar.gz": subprocess.run(tar, capture_output=True, check=True).stdout,
    }

    async def serve(request):
        if found := rows.get(request.query.get("dataset")):
            page = {"num_rows_total": len(found), "rows": [{"row": row} for row in found]}
            return web.Response(text=json.dumps(page))
        body = files.get(request.path.rpartition("/")[2])
        return web.Response(body=body, status=200 if body else 404)

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    loaded = {}
    async with TestServer(app, host="127.0.0.1") as server:
        monkeypatch.setenv("FIXLOOP_MIRROR", str(server.make_url("/")))
        monkeypatch.setenv("FIXLOOP_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("swebench_mm", "swtbench", "resq"):
            (tmp_path / name).mkdir()
            await benchmark_named(name).fetch(tmp_path / name, Fetcher())
            (loaded[name],) = FORMAT.load(tmp_path / name)
    assert loaded["swebench_mm"].task.public.images == (".issue/image-1.png",)
    assert loaded["swtbench"].task.name == "fixloop__ledger-2"
    assert "public/evaluation/counting.py" in loaded["resq"].files
