import shutil
import subprocess

import pytest

from drivers.desktop.kit import EXTENSIONS
from drivers.formats.pwp import FORMAT
from drivers.formats.pwp.benchmarks.vscode.home import KEYBINDINGS, USER_SETTINGS
from tests.drivers.formats.pwp.ide.support import staged, verdict_after
from tests.support.pwp import GOLD, SAMPLES, make_folder, sample, sample_rows, verdict_of

pytestmark = pytest.mark.anyio


def form(position, change):
    row = sample_rows("nocode")[position]
    change(row["reference_solution"]["fields"])
    return {f"evaluation/{row['file']}": row["reference_solution"]}


def shop(change):
    sources = (SAMPLES / "generalswe/shop/src").iterdir()
    return {f"evaluation/src/{path.name}": change(path.read_text()) for path in sources}


def moved_without_its_own_import():
    files = {
        f"evaluation/{name}": text
        for name, text in sample_rows("generalswe")[1]["reference_solution"].items()
    }
    return files | {"evaluation/src/lib/currency.js": shop(str)["evaluation/src/money.js"]}


LINE_COUNT = (SAMPLES / "vscode/extensions/line-count/package.json").read_text()
MISTAKES = [
    ("vscode", 0, {USER_SETTINGS: {"editor.minimap.autohide": True}}, "have changed"),
    (
        "vscode",
        1,
        {KEYBINDINGS: [{"key": "ctrl+alt+d", "command": "editor.action.moveLinesDownAction"}]},
        "does not do",
    ),
    ("vscode", 2, {f"{EXTENSIONS}/fixloop.line-count-1.0.0/package.json": LINE_COUNT}, "not among"),
    ("nocode", 0, form(0, lambda fields: fields[1].update(type="text")), "wrong kind"),
    ("nocode", 1, form(1, list.reverse), "order"),
    ("nocode", 2, form(2, lambda fields: fields[3].update(shownIf=2)), "not shown"),
    ("generalswe", 0, shop(lambda text: text.replace("total", "subtotal")), "src/basket.js is not as"),
    ("generalswe", 1, moved_without_its_own_import(), "src/lib/currency.js is not as"),
    ("generalswe", 2, {"evaluation/sol.txt": "1000"}, "does not hold"),
]


@pytest.mark.parametrize(
    ("name", "position", "mistake", "symptom"),
    [
        pytest.param(*each, id=f"{each[0]}-{each[1]}", marks=[pytest.mark.slow] * bool(each[1]))
        for each in MISTAKES
    ],
)
async def test_only_the_golden_solution_gets_full_marks(name, position, mistake, symptom, tools):
    task = sample(name, position)
    assert task.task.suite == f"{name}-sample"
    assert (await verdict_of(task, tools.sandboxes, GOLD)).score == 1
    nothing, mistaken = await verdict_after(task, tools, {}), await verdict_after(task, tools, mistake)
    assert [(each.status, each.score) for each in (nothing, mistaken)] == [("fail", 0)] * 2
    assert symptom in mistaken.evidence.public.summary


async def test_a_form_may_number_its_fields_in_any_way(tools):
    def renumber(fields):
        for field in fields:
            field.update({key: field[key] + 7 for key in ("id", "shownIf") if key in field})

    assert (await verdict_after(sample("nocode", 2), tools, form(2, renumber))).score == 1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
@pytest.mark.parametrize("position", [0, 1])
async def test_a_golden_refactoring_keeps_what_the_program_prints(position, tools):
    async with staged(sample("generalswe", position), tools) as (task, home):
        before = subprocess.check_output(["node", home / "evaluation/src/receipt.js"])
        await FORMAT.solve(task, home, tools)
        assert subprocess.check_output(["node", home / "evaluation/src/receipt.js"]) == before


@pytest.mark.parametrize(
    ("folder", "suite"), [("NoCode", "nocode"), ("General-SWE", "generalswe"), ("my-nocode", "my-nocode")]
)
def test_a_folder_is_filed_under_a_benchmark_only_by_its_very_name(folder, suite, tmp_path):
    assert FORMAT.load(make_folder(tmp_path / folder, "def eval(env, task): ..."))[0].task.suite == suite
