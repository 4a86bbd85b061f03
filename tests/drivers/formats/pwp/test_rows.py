import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bus.errors import InputError
from drivers.formats.pwp import FORMAT, catalog
from tests.support.pwp import SAMPLES, make_folder, sample, sample_rows, write_rows

ROWS = sample_rows("humaneval")
LINES = "".join(f"{json.dumps(row)}\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.json", json.dumps(ROWS, indent=2).encode()),
        ("data.json", LINES.encode()),
        ("DATA.JSONL", LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("HumanEval.jsonl", LINES.encode("utf-16")),
    ],
)
def test_rows_read_the_same_however_they_were_saved(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    tasks = [each.task for each in FORMAT.load(tmp_path)]
    assert [task.digest for task in tasks] == [
        each.task.digest for each in FORMAT.load(SAMPLES / "humaneval")
    ]
    assert {task.suite for task in tasks} == {"humaneval"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROWS[0], ROWS[1] | {"test": None}], r"data\.jsonl, line 2, field test"),
        ([ROWS[0], ROWS[0]], "line 2: the id 'Sample/0' is also on line 1"),
        ([ROWS[0], 7], "line 2 is not a row"),
        ([ROWS[0] | {"entry_point": "f()"}], "line 1, field entry_point"),
        ([ROWS[0] | {"prompt": "\ud800"}], "line 1 holds half"),
        ([{key: ROWS[0][key] for key in ("task_id", "prompt", "test")}], "humaneval, but lacks entry_point"),
        ([{"colour": "red"}], r"no setup_files/eval\.py"),
        ([{"task_id": "../x", "query": "?", "gold": "g"}], "task_assets"),
        ([sample_rows("canitedit")[0] | {"tests": " "}], "line 1, field tests is empty"),
        ([{"image_path": "1.png"}], "line 1 needs 1.png"),
        ([], "has no rows"),
    ],
)
def test_a_malformed_row_is_reported_with_its_file_and_line(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        FORMAT.load(write_rows(tmp_path, rows))


@given(
    name=st.sampled_from(["humaneval", "canitedit", "bird", "intercode-ctf", "dsbench", "dsbench-analysis"]),
    position=st.integers(0, 9),
    value=st.sampled_from([None, "", 0, -1.5, True, [], {}, ["x"], "../..", "/", "\0", "x" * 300]),
)
def test_any_value_in_a_row_loads_or_is_an_input_error(name, position, value, tmp_path_factory):
    folder = shutil.copytree(SAMPLES / name, tmp_path_factory.mktemp("rows") / name)
    row = sample_rows(name)[0]
    write_rows(folder, [row | {list(row)[position % len(row)]: value}])
    try:
        tasks = FORMAT.load(folder)
    except InputError as error:
        assert str(folder) in str(error)
    else:
        assert all(".." not in name.split("/") for task in tasks for name in task.files)


@pytest.mark.parametrize(
    "name", ["intercode-bash", "intercode-sql", "intercode-ctf", "bird", "bird-mysql", "dsbench"]
)
def test_a_benchmark_is_known_by_its_rows_in_a_folder_of_any_name(name, tmp_path):
    assert FORMAT.load(shutil.copytree(SAMPLES / name, tmp_path / "mine"))[0].task.suite == name


def test_a_folders_own_eval_wins_unless_it_is_named_for_the_benchmark(tmp_path):
    for name, suite in (("mine", "mine"), ("human-eval", "humaneval")):
        folder = make_folder(tmp_path / name, "def eval(env, task): ...", rows=ROWS)
        assert FORMAT.load(folder)[0].task.suite == suite


def test_other_json_is_not_taken_for_a_benchmark(tmp_path):
    (tmp_path / "package.json").write_text('{"name": "app"}')
    (tmp_path / "broken.json").write_text("{")
    assert not FORMAT.recognises(tmp_path)


def test_names_are_found_in_any_spelling():
    assert catalog.benchmark_named("Human_Eval").name == "humaneval"
    with pytest.raises(InputError, match="Did you mean 'canitedit'"):
        catalog.benchmark_named("canitedt")


def test_the_digest_follows_the_files_that_decide_a_score(tmp_path):
    folder = shutil.copytree(SAMPLES / "dsbench", tmp_path / "dsbench")
    before = [each.task.digest for each in FORMAT.load(folder)]
    (folder / "data/answers/frost-warning/test_answer.csv").write_text("id,frost\n")
    assert [each.task.digest in before for each in FORMAT.load(folder)] == [False, True]


def test_lite_is_not_a_name_of_verified_but_its_folder_is_known(tmp_path):
    assert not catalog.lookup("swebench-lite") and not catalog.lookup("swtbench-lite")
    folder = shutil.copytree(SAMPLES / "swtbench", tmp_path / "SWT-bench_Lite_bm25")
    assert FORMAT.load(folder)[0].task.suite == "swtbench"


@pytest.mark.parametrize("name", ["humaneval", "canitedit", "custom-folder"])
def test_a_timeout_must_be_a_time(name):
    with pytest.raises(InputError, match="is not a time"):
        sample(name, timeout="soon")
