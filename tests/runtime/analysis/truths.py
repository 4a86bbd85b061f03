"""Suites drawn at random from populations whose true figure is known."""

import numpy as np

from runtime.analysis import bootstrap


def score(luck, tasks, seed):
    """Eight requirements, on tasks that differ in difficulty."""
    return bootstrap.mean(luck.binomial(8, luck.beta(2, 1.5, tasks)) / 8, seed), 2 / 3.5


def high_score(luck, tasks, seed):
    """Most tasks are solved, so the scores are skewed."""
    return bootstrap.mean(luck.binomial(8, luck.beta(4, 0.7, tasks)) / 8, seed), 4 / 4.7


def solved_in_repeats(luck, tasks, seed):
    """Three repeats, which mostly agree with each other."""
    return bootstrap.mean(luck.binomial(3, luck.beta(0.6, 0.9, tasks)) / 3, seed), 0.4


def solved_once(luck, tasks, seed):
    """Pass or fail. Any binomial interval's coverage swings with the true rate, so that is drawn too."""
    truth = luck.uniform(0.2, 0.8)
    return bootstrap.mean(luck.binomial(1, truth, tasks), seed), truth


def fix_rate(luck, tasks, seed):
    chances = luck.integers(1, 12, tasks)
    return bootstrap.rate(
        list(zip(luck.binomial(chances, luck.beta(2, 3, tasks)), chances, strict=True)), seed
    ), 0.4


def paired_difference(luck, tasks, seed):
    """B meets a fifth of what A does not."""
    ease = luck.beta(2, 2, tasks)
    gaps = (luck.binomial(8, ease + (1 - ease) / 5) - luck.binomial(8, ease)) / 8
    return bootstrap.mean(gaps, seed, bootstrap.DIFFERENCE), 0.1


POPULATIONS = (score, high_score, solved_in_repeats, solved_once, fix_rate, paired_difference)


def coverage(population, tasks, suites):
    """The share of suites whose interval holds the truth. One with no interval counts as a miss."""
    luck = np.random.default_rng(tasks)
    found = (population(luck, tasks, suite // 100) for suite in range(suites))
    return sum(each.low is not None and each.low <= truth <= each.high for each, truth in found) / suites
