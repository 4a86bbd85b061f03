import codecs
import shutil
import subprocess
import sys

import msgspec
import pytest

from bus.errors import InputError
from drivers.formats.rebuild import FORMAT
from tests.support.scoring import SAMPLES, edited_copy, write_files


@pytest.fixture
def toy(tmp_path):
    return shutil.copytree(
        SAMPLES / "toy-web", tmp_path / "toy-web", ignore=shutil.ignore_patterns("*.lock.json")
    )


def load(folder):
    (task,) = FORMAT.load(folder)
    return task


def test_the_brief_holds_all_that_is_public_and_nothing_else():
    task = load(SAMPLES / "todo-web").task
    assert sum(not one.held_out for one in task.requirements) >= 10
    assert any(one.held_out for one in task.requirements)
    for part in (*(one.text for one in task.requirements), ".new-todo", "/workspace/app", "port 3000"):
        assert part in task.public.prompt
    assert "oat milk" not in task.public.prompt and "held" not in task.public.prompt
    assert str(SAMPLES).encode() not in msgspec.json.encode(task)


@pytest.mark.anyio
async def test_a_copy_of_its_files_stages_and_solves_alone(tmp_path):
    original = load(SAMPLES / "toy-web")
    for name, path in original.files.items():
        (tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "copy" / name)
    copy = load(tmp_path / "copy")
    assert copy.task == original.task and FORMAT.can_solve(copy)
    await FORMAT.solve(copy, tmp_path / "workspace", None)
    game = (SAMPLES / "toy-app/game.js").read_text()
    assert (tmp_path / "workspace/app/game.js").read_text() == game
    assert {game, (SAMPLES / "toy-web/checks.py").read_text()} <= set(
        FORMAT.scorer(copy, None).secrets().sources
    )


@pytest.mark.anyio
async def test_only_resources_are_staged(toy, tmp_path):
    task = load(write_files(toy, {"resources/data/words.txt": "one"}))
    await FORMAT.stage(task, tmp_path / "workspace", None)
    staged = [
        path.relative_to(tmp_path / "workspace").as_posix() for path in (tmp_path / "workspace").rglob("*")
    ]
    assert sorted(staged) == ["app", "resources", "resources/data", "resources/data/words.txt"]
    assert "data/words.txt" in task.task.public.prompt
    assert not FORMAT.can_solve(task)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_how_an_editor_saved_the_files_does_not_change_the_task(toy, encoding):
    write_files(toy, {"resources/words.txt": "one\ntwo\n"})
    before = load(toy).task
    (toy / "resources/words.txt").write_bytes(b"one\r\ntwo\r\n")
    (toy / "references/.DS_Store").write_bytes(codecs.BOM_UTF8)
    for path in list(toy.glob("*.*")):
        path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
        path.rename(path.with_name(path.name.upper()))
    assert FORMAT.recognises(toy) and load(toy).task == before


@pytest.mark.parametrize(
    "name",
    [
        "manifest.toml",
        "requirements.toml",
        "prompt.md",
        "design.md",
        "checks.py",
        "adapter.js",
        "references/board.png",
    ],
)
def test_the_digest_covers_each_file_that_decides_a_score(toy, name):
    before = load(toy).task.digest
    with (toy / name).open("ab") as file:
        file.write(b"\n# more\n")
    assert load(toy).task.digest != before


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("manifest.toml", "format = 1", "format = 2\nnew = 1", "Upgrade fixloop"),
        ("manifest.toml", "format = 1", "format = ", "not valid TOML"),
        ("manifest.toml", '"toy-web"', '"../up"', "field name"),
        ("manifest.toml", '"web"', '"desktop"', "field surface"),
        ("manifest.toml", "width = 640", "width = 0", "viewport.width"),
        ("manifest.toml", "height", "hieght", "Did you mean 'height'"),
        ("requirements.toml", '"keeps-score"', '"starts-game"', "2 requirements have the id"),
        ("requirements.toml", "[[requirement]]", "[[requirement]]\nheld_out = true", "not held out"),
        (
            "requirements.toml",
            '"The page has the colours, positions and sizes of the design spec."',
            '" "',
            "empty",
        ),
        ("checks.py", '@check("keeps-score")', "", "no check for keeps-score"),
        ("checks.py", '"keeps-score"', '"keep-score"', "Did you mean 'keeps-score'"),
        ("checks.py", '"keeps-score"', '"starts-game"', "has a check on line"),
        ("checks.py", '("keeps-score")', "", "plain string"),
        ("checks.py", "def keeps_score", "async def keeps_score", "at the top level"),
        ("checks.py", "def keeps_score", "def keeps score", "not valid Python"),
        ("checks.py", 'looks_like("board")', 'looks_like("../board")', "cannot name a reference"),
    ],
)
def test_a_mistake_names_its_file_and_the_way_out(tmp_path, file, old, new, message):
    folder = edited_copy("toy-web", tmp_path / "toy", file, old, new)
    (folder / "checks.lock.json").unlink()
    with pytest.raises(InputError, match=message) as error:
        load(folder)
    assert file in str(error.value)


@pytest.mark.parametrize(
    "name", ["manifest.toml", "requirements.toml", "prompt.md", "checks.py", "references/board.png"]
)
def test_an_empty_or_missing_file_is_named(toy, name):
    for spoil in (lambda path: path.write_bytes(b""), lambda path: path.unlink()):
        spoil(toy / name)
        with pytest.raises(InputError, match=name):
            load(toy)


def test_a_resource_that_links_to_a_private_file_is_refused(toy):
    (toy / "resources").mkdir()
    (toy / "resources/help.txt").symlink_to("../checks.py")
    with pytest.raises(InputError, match="is a link"):
        load(toy)


def test_loading_runs_no_check_code_and_imports_nothing_heavy(toy):
    with (toy / "checks.py").open("a") as file:
        file.write("raise SystemExit(9)\n")
    program = (
        "import sys, pathlib, drivers.web.browser, drivers.formats.rebuild as rebuild\n"
        "rebuild.FORMAT.load(pathlib.Path(sys.argv[1]))\n"
        "assert not {'playwright', 'numpy', 'PIL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, toy], check=True, cwd=SAMPLES.parent)
