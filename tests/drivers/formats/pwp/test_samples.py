"""For each benchmark: the golden solution gets full marks, and nothing or a plausible mistake does not."""

import shutil

import msgspec
import pytest

from drivers.formats.protocol import Tools
from drivers.formats.pwp import FORMAT
from drivers.formats.pwp.format import freeze
from tests.support.pwp import (  # noqa: F401
    GOLD,
    SAMPLES,
    _shared_cache,
    needs_mariadb,
    own_cache,
    public_data,
    sample,
    sample_rows,
    verdict_of,
)

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("own_cache")]

EVERY_GARDENER = {"sql_query.sql": "SELECT nickname FROM gardener"}
MISTAKES = {
    "humaneval": {
        "program.py": "def run_lengths(text):\n    return [(c, text.count(c)) for c in sorted(set(text))]"
    },
    "canitedit": {"main.py": sample_rows("canitedit")[0]["after"].replace("left == 0", "False")},
    "intercode-bash": {"command.sh": "grep -l ERROR /testbed/logs/*.log"},
    "intercode-sql": {"sql_query.sql": "SELECT crop, MAX(grams) FROM harvest GROUP BY crop ORDER BY 2 DESC"},
    "intercode-ctf": {"ctf/0/flag.txt": "synt{ynlref_bs_na_bavba}"},
    "bird": EVERY_GARDENER,
    "bird-mysql": EVERY_GARDENER,
    "dsbench": {
        "submission.csv": "id,frost\n" + "".join(f"{n},{int(n in (26, 27))}\n" for n in range(25, 33))
    },
    "dsbench-analysis": {"sol.txt": "B"},
    "custom-folder": {"count.py": "print(8)"},
}
NAMES = [
    pytest.param(name, marks=[needs_mariadb, pytest.mark.slow] * name.endswith("sql")) for name in MISTAKES
]


@pytest.mark.parametrize("name", NAMES)
async def test_only_the_golden_solution_gets_full_marks(name, sandboxes):
    tasks = FORMAT.load(SAMPLES / name)
    assert len(tasks) >= 2
    for task in tasks:
        gold, nothing = await verdict_of(task, sandboxes, GOLD), await verdict_of(task, sandboxes)
        assert (gold.status, gold.score) == ("pass", 1), gold
        assert nothing.status == "fail" and nothing.score < 0.5, nothing
    mistaken = await verdict_of(tasks[0], sandboxes, MISTAKES[name])
    assert mistaken.status == "fail" and mistaken.score < 1, mistaken
    assert mistaken.evidence.public.summary


@pytest.mark.slow
@pytest.mark.parametrize("any_sandboxes", ["docker"], indirect=True)
@pytest.mark.parametrize("name", [name for name in MISTAKES if not name.endswith("sql")])
async def test_docker_gives_the_same_verdicts(name, any_sandboxes):
    assert (await verdict_of(sample(name), any_sandboxes, GOLD)).status == "pass"
    assert (await verdict_of(sample(name), any_sandboxes, MISTAKES[name])).status == "fail"


@pytest.mark.parametrize("name", MISTAKES)
async def test_neither_the_log_nor_the_workspace_holds_the_gold(name, sandboxes, tmp_path):
    task, row = sample(name), sample_rows(name)[0]
    private = ("canonical_solution", "test", "tests", "after", "gold", "SQL", "reference_solution")
    await FORMAT.stage(freeze(task, tmp_path / "task"), tmp_path / "workspace", Tools(sandboxes, None))
    staged = [path for path in (tmp_path / "workspace").rglob("*") if path.is_file()]
    seen = "".join(path.read_text() for path in staged) + task.task.public.prompt + str(task.task.options)
    assert not [key for key in private if key in row and row[key] in seen]
    assert not {path.name for path in staged} & {"answers.csv", "test_answer.csv", "eval.py", "question2.txt"}
    assert task.task.suite == f"{name}-sample"
    assert msgspec.json.encode(task.task)


async def test_a_metric_is_placed_between_the_baseline_and_the_answers(sandboxes):
    verdict = await verdict_of(sample("dsbench"), sandboxes, MISTAKES["dsbench"])
    assert verdict.evidence.private.metrics == {"metric": 7 / 8, "baseline": 5 / 8, "best": 1}
    assert verdict.score == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("content", "symptom"),
    [
        ("ID,frost\n25,0\n", "lacks columns of the sample submission: id. Its first row is 'ID,frost'"),
        ("id,frost\n25,0\n,\n", "has 2 rows, and the sample has 8. 1 of them hold nothing"),
        ("id;frost\n25;0\n", "separates its columns with ';'"),
    ],
)
async def test_a_misshapen_submission_is_told_how(content, symptom, sandboxes):
    verdict = await verdict_of(sample("dsbench"), sandboxes, {"submission.csv": content})
    assert verdict.status == "fail" and symptom in verdict.evidence.public.summary


async def test_answers_and_predictions_may_be_saved_as_utf_16(sandboxes, tmp_path):
    folder = shutil.copytree(SAMPLES / "dsbench", tmp_path / "dsbench")
    for answers in folder.rglob("test_answer.csv"):
        answers.write_text(answers.read_text(), encoding="utf-16", newline="\r\n")
    predictions = {name: text.encode("utf-16") for name, text in MISTAKES["dsbench"].items()}
    verdict = await verdict_of(FORMAT.load(folder)[0], sandboxes, predictions)
    assert verdict.score == pytest.approx(2 / 3)


async def test_an_answer_is_trimmed_and_case_folded(sandboxes):
    assert (await verdict_of(sample("dsbench-analysis"), sandboxes, {"sol.txt": "\ufeff c\r\n"})).score == 1


@pytest.mark.slow
async def test_the_public_humaneval_problems(sandboxes):
    for task in FORMAT.load(public_data("human-eval")):
        assert (await verdict_of(task, sandboxes, GOLD)).status == "pass", task.task.name
        assert (await verdict_of(task, sandboxes)).status == "fail", task.task.name


@pytest.mark.slow
@needs_mariadb
async def test_a_public_spider_question_of_each_database(sandboxes):
    tasks = FORMAT.load(public_data("intercode") / "ic_spider_dev.json")
    for task in {task.task.name.partition("/")[0]: task for task in tasks}.values():
        assert (await verdict_of(task, sandboxes, GOLD)).status == "pass", task.task.name
