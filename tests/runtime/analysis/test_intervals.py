import pytest

from runtime.analysis import bootstrap
from runtime.analysis.analyze import analyze
from tests.runtime.analysis.truths import POPULATIONS, coverage
from tests.support.results import write_run


@pytest.mark.parametrize("tasks", [20, *(pytest.param(n, marks=pytest.mark.slow) for n in (50, 200))])
@pytest.mark.parametrize("population", POPULATIONS)
def test_intervals_cover_the_truth_93_to_97_times_in_100(population, tasks):
    assert 0.93 <= coverage(population, tasks, 2000) <= 0.97


def test_there_is_no_interval_from_too_few_tasks_or_from_tasks_that_all_agree():
    assert bootstrap.mean([0, 1] * 4 + [1], 0).low is None
    assert bootstrap.mean([0.1] * 30, 0).low is None
    assert bootstrap.mean([0, 1] * 5, 0).low is not None


def test_repeats_of_one_task_do_not_pass_for_more_tasks(tmp_path):
    for folder, repeats in (("once", 1), ("often", 4)):
        for task in range(10):
            for _ in range(repeats):
                write_run(tmp_path / folder, f"t{task}", "pf" if task % 3 else "pp", max_iterations=1)
    once, often = (analyze(tmp_path / name).arms[0].figures.curve[0].score for name in ("once", "often"))
    assert once == often and once.low is not None
