import shutil

import pytest

from bus.errors import InputError
from drivers.formats.pwp import FORMAT
from tests.drivers.formats.pwp.visual.support import edited, leak_in, lowered, needs_matplotlib
from tests.support.pwp import GOLD, SAMPLES, changed_sample, sample, verdict_of

pytestmark = pytest.mark.anyio

BARS = (SAMPLES / "chartmimic/direct/bar_1.py").read_text()
# A change of one part, or of two where the second follows from it.
EDITS = [
    ("Birds counted at the weir", "Birds", {"text"}, "worded otherwise: “Birds”"),
    ("#e0a030", "#604010", {"colour"}, "Among the bars, #604010 is too dark"),
    ("axes.grid", "axes.plot([1, 2]); axes.grid", {"chart_type", "colour"}, "The lines do not belong"),
    ("plt.subplots(figsize=(6, 4))", "plt.figure(figsize=(6, 4)), plt.subplot(211)", {"layout"}, "arranged"),
    ("upper left", "lower right", {"legend"}, "in the wrong place"),
    ('axes.grid(axis="y")', "", {"grid"}, "Horizontal grid lines are missing"),
]


@pytest.mark.slow
@needs_matplotlib
async def test_each_edit_lowers_its_own_part_and_is_described(sandboxes):
    task = sample("chartmimic")
    for old, new, parts, symptom in EDITS:
        verdict = await verdict_of(task, sandboxes, {"graph.py": edited(BARS, old, new)})
        assert (verdict.status, lowered(verdict)) == ("fail", parts), verdict
        summary = verdict.evidence.public.summary
        assert symptom in summary and "weir" not in summary and "e0a030" not in summary
        assert not leak_in(task, verdict)
    assert verdict.score == pytest.approx(5 / 6) and verdict.evidence.public.metrics["low_level"] == 1

    # Its own error is shown, here with what it finds beside it.
    lister = "import os\nraise ValueError(sorted(os.listdir()))"
    failed = await verdict_of(task, sandboxes, {"graph.py": lister})
    assert (failed.status, failed.score) == ("fail", 0)
    assert (
        "line 2" in failed.evidence.public.log and "['graph.py', 'image.png']" in failed.evidence.public.log
    )


@pytest.mark.slow
@needs_matplotlib
async def test_a_reference_scores_1_and_one_that_fails_is_our_fault(sandboxes, tmp_path):
    for task in FORMAT.load(SAMPLES / "chartmimic")[1:]:
        verdict = await verdict_of(task, sandboxes, GOLD)
        assert (verdict.status, verdict.score) == ("pass", 1) and not lowered(verdict)
    folder = shutil.copytree(SAMPLES / "chartmimic", tmp_path / "data")
    (folder / "direct/bar_1.py").write_text("import absent_library")
    broken = await verdict_of(FORMAT.load(folder)[0], sandboxes, {"graph.py": BARS})
    assert broken.status == "error" and "absent_library" in broken.evidence.private.summary


async def test_nothing_scores_nothing(sandboxes):
    verdict = await verdict_of(sample("chartmimic"), sandboxes)
    assert (verdict.status, verdict.score) == ("fail", 0)


def test_a_customized_task_shows_one_chart_and_is_scored_on_another():
    task = sample("chartmimic", 2)
    assert task.task.name == "customized/bar_1" and b"Loaves" in task.files["private/reference.py"]
    assert {name: source for name, source in task.files.items() if "public/" in name} == {
        "public/evaluation/image.png": SAMPLES / "chartmimic/direct/bar_1.png",
        "public/evaluation/graph.py": b"",
    }


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"Task": "Free Mimic"}, "field Task.*Direct Mimic"),
        ({"GroundTruthFigureCode": "direct/none.py"}, "line 1 needs direct/none.py"),
        ({"InputFigure": "direct/bar_1.py"}, "field InputFigure.*not a PNG or JPEG"),
        ({"InputFigure": "../bar_1.png"}, "is not inside"),
    ],
)
def test_a_wrong_row_is_named(fields, message, tmp_path):
    with pytest.raises(InputError, match=message):
        changed_sample("chartmimic", tmp_path, **fields)
