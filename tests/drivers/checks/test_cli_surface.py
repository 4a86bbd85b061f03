import pytest

from bus.blobs import Blobs
from bus.errors import InputError
from drivers.formats.protocol import ScoreRequest
from drivers.formats.rebuild import FORMAT
from tests.support.scoring import SAMPLES, assert_all_pass, statuses, write_dataset, write_files

pytestmark = pytest.mark.anyio

SHELL = {"start.sh": 'eval "$1"'}  # a program that does whatever its check asks


def dataset_of(folder, checks, surface="cli", **limits):
    manifest = write_dataset(folder, checks, **limits) / "manifest.toml"
    manifest.write_text(f'surface = "{surface}"\n{manifest.read_text()}')
    return folder


async def score(tools, dataset, app, scratch):
    (loaded,) = FORMAT.load(dataset)
    verdicts = []
    request = ScoreRequest(app, loaded.task.requirements, verdicts.extend, Blobs(scratch / "blobs"))
    await FORMAT.scorer(loaded, tools).score(request)
    return {verdict.requirement: verdict for verdict in verdicts}


async def score_shell(tools, scratch, checks, files=SHELL, **limits):
    dataset = dataset_of(scratch / "dataset", checks, **limits)
    return await score(tools, dataset, write_files(scratch / "app", files), scratch)


async def test_the_golden_tally_meets_everything_without_a_browser(scoring_tools, tmp_path):
    sample = SAMPLES / "tally-cli"
    (loaded,) = FORMAT.load(sample)
    assert not loaded.task.needs.browser and "bash /workspace/app/start.sh" in loaded.task.public.prompt
    assert_all_pass(await score(scoring_tools, sample, sample / "golden", tmp_path))


async def test_what_goes_in_and_what_comes_out(scoring_tools, tmp_path):
    checks = {
        "streams": """
            result = page.run("cat; echo oops >&2; exit 3", stdin="é\\n" * 100_000)
            assert (result.stdout, result.stderr, result.status) == ("é\\n" * 100_000, "oops\\n", 3)
        """,
        "arguments": """page.run('printf "%s\\\\n" "$2" "$3"', "$HOME *", "").expect_lines("$HOME *", "")""",
        "unread-input": 'page.run("true", stdin=b"x" * 1_000_000).expect_status(0)',
        "files": """
            assert page.files() == []
            page.run("cp 'a b/-c' d", files={"a b/-c": b"\\0\\xff"})
            assert page.files() == ["a b/-c", "d"] and page.read_bytes("d") == b"\\0\\xff"
        """,
        "apart": """
            assert page.run("test -e /opt/checks || touch /workspace/app/mark").status != 0
            import os
            assert not os.path.exists("/workspace/app")
        """,
    }
    assert_all_pass(await score_shell(scoring_tools, tmp_path, checks))


async def test_who_is_to_blame(scoring_tools, tmp_path):
    checks = {
        "wrong": 'page.run("echo no; echo why >&2").expect_lines("yes")',
        "no-file": 'page.read("out.txt")',
        "floods": 'page.run("yes")',
        "misused": 'page.write("../out.txt", "")',
    }
    verdicts = await score_shell(scoring_tools, tmp_path, checks)
    assert statuses(verdicts) == {"wrong": "fail", "no-file": "fail", "floods": "fail", "misused": "error"}
    wrong = verdicts["wrong"].evidence.public
    assert (wrong.expected, wrong.observed, wrong.log) == ('["yes"]', '["no"]', "why")
    assert wrong.steps == ("Run it with the arguments 'echo no; echo why >&2'",)
    assert "Could not read out.txt: no such file" in verdicts["no-file"].evidence.public.summary
    assert "printed more than 1 MB" in verdicts["floods"].evidence.public.summary


async def test_a_program_that_never_ends_fails_and_a_missing_one_is_blocked(scoring_tools, tmp_path):
    checks = {"ends": 'page.run("sleep 600")'}
    (hung,) = (await score_shell(scoring_tools, tmp_path / "hung", checks, hang_seconds=0.5)).values()
    assert (hung.status, hung.evidence.public.summary) == ("fail", "The program did not end within 0.5 s.")
    assert statuses(await score_shell(scoring_tools, tmp_path / "none", checks, {})) == {"ends": "blocked"}


def test_other_surfaces_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"surface 'desktop'\. Use one of: web, cli"):
        FORMAT.load(dataset_of(tmp_path, {"works": "pass"}, "desktop"))
