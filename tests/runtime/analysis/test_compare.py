import json

import pytest

from bus.errors import InputError
from runtime.analysis.compare import compare
from tests.support.results import fixloop, rescore, write_run


def test_pairing_finds_a_small_steady_difference_among_tasks_that_vary_widely(tmp_path):
    for n in range(12):
        for side, met in (("a", n), ("b", n + 1 + n % 2)):
            write_run(tmp_path / side, f"t{n}", "p" * met + "f" * (14 - met), max_iterations=1)
    write_run(tmp_path / "a", "only-here", "pp", max_iterations=1)
    found = compare(tmp_path / "a", tmp_path / "b")
    (row,) = found.at_equal_iterations
    assert row.b_minus_a.value == pytest.approx(1.5 / 14)
    assert 1 / 14 < row.b_minus_a.low < row.b_minus_a.high < 2 / 14
    assert (found.tasks, row.a_better, row.b_better, found.a.unpaired) == (12, 0, 12, ["only-here"])
    assert "B is ahead" in found.text()


def test_equal_iterations_end_at_the_lower_cap_and_equal_cost_takes_what_the_budget_pays_for(tmp_path):
    write_run(tmp_path / "a", "t", "pfff", "ppff", "pppf", cost=0.25)
    write_run(tmp_path / "b", "t", "ppff", "pppp", cost=0.75, max_iterations=2)
    found = compare(tmp_path / "a", tmp_path / "b", budgets=[0.5, 0.75, 1.5])
    assert [(row.a, row.b) for row in found.at_equal_iterations] == [(0.25, 0.5), (0.5, 1)]
    assert [(row.a, row.b) for row in found.at_equal_cost] == [(0.5, 0), (0.75, 0.5), (0.75, 1)]
    assert "no interval" in found.text()
    assert compare(tmp_path / "a", tmp_path / "b").at_equal_cost[-1].budget.usd == 1.5


def test_an_unknown_cost_gives_no_comparison_at_equal_cost(tmp_path):
    write_run(tmp_path / "a", "t", "pp")
    write_run(tmp_path / "b", "t", "pp", cost=None)
    found = compare(tmp_path / "a", tmp_path / "b", budgets=[1])
    assert found.at_equal_cost == [] and "costs are unknown" in found.text()


@pytest.mark.parametrize(
    ("other", "why"), [({"digest": "2"}, "hash differs"), ({"judge": "y"}, "judges differ")]
)
def test_runs_that_were_not_scored_alike_are_refused_unless_allowed(tmp_path, other, why):
    write_run(tmp_path / "a", "t", "pp", judge="x")
    write_run(tmp_path / "b", "t", "pp", **{"judge": "x"} | other)
    with pytest.raises(InputError, match=f"(?s){why}.*--allow-mismatch"):
        compare(tmp_path / "a", tmp_path / "b")
    assert why in compare(tmp_path / "a", tmp_path / "b", allow_mismatch=True).text()


def test_rescoring_brings_runs_into_line(tmp_path):
    rescore(write_run(tmp_path / "a", "t", "pp"), "2", "pf")
    write_run(tmp_path / "b", "t", "pp", digest="2")
    assert (
        compare(tmp_path / "a", tmp_path / "b", rescored=True).at_equal_iterations[0].b_minus_a.value == 0.5
    )


def test_harness_errors_are_left_out_and_also_shown_counted(tmp_path):
    for side in "ab":
        write_run(tmp_path / side, "sound", "pp")
    write_run(tmp_path / "a", "spoiled", "pp")
    write_run(tmp_path / "b", "spoiled", status="harness_error")
    found = compare(tmp_path / "a", tmp_path / "b")
    assert (found.at_equal_iterations[0].b_minus_a.value, found.with_harness_errors[0].b_minus_a.value) == (
        0,
        -0.5,
    )


def test_arms_in_one_folder_must_be_picked(tmp_path):
    write_run(tmp_path, "t", "ff", "ff", "ff", feedback="none")
    write_run(tmp_path, "t", "ff", "pp")
    with pytest.raises(InputError, match=r"(?s)holds 2 arms.*feedback=none"):
        compare(tmp_path, tmp_path)
    with pytest.raises(InputError, match="Did you mean 'feedback'"):
        compare(tmp_path, tmp_path, where_a={"feedbak": "none"})
    done = fixloop("compare", tmp_path, tmp_path, "--a", "feedback=none", "--b", "feedback=hints", "--json")
    assert [row["b_minus_a"]["value"] for row in json.loads(done.stdout)["at_equal_iterations"]] == [0, 1, 1]
