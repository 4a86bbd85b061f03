"""95% intervals, from a bootstrap over tasks.

Runs of one task are not independent, so tasks are what is drawn. Every figure is a ratio of two sums over
tasks; for a mean, each task weighs 1. The interval is the symmetric studentised one (Hall, 1988), because
plain percentiles are too narrow for the few dozen tasks that most suites have.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bus.value import Value

MIN_TASKS = 10
RESAMPLES = 1999
LEVEL = 0.95
# A draw of pass-or-fail tasks can have no spread, so each takes this share of its spread from the sample.
# For one success in 30 the interval then ends where the exact binomial one does.
_BORROWED = 0.05
Bounds = tuple[float, float]
SHARE: Bounds = (0.0, 1.0)
DIFFERENCE: Bounds = (-1.0, 1.0)


class Estimate(Value, frozen=True):
    """There is no interval with fewer than MIN_TASKS tasks, or when every task gives the same value."""

    value: float
    low: float | None
    high: float | None
    tasks: int


def mean(values: Sequence[float], seed: int, bounds: Bounds = SHARE) -> Estimate:
    """Of one value for each task."""
    return _estimate(np.array(values, dtype=float), np.ones(len(values)), seed, bounds)


def rate(counts: Sequence[tuple[int, int]], seed: int) -> Estimate | None:
    """From each task's events and its chances of one. None if there was no chance."""
    had = np.array([pair for pair in counts if pair[1]], dtype=float)
    return _estimate(had[:, 0], had[:, 1], seed, SHARE) if len(had) else None


def _estimate(above: NDArray[np.float64], below: NDArray[np.float64], seed: int, bounds: Bounds) -> Estimate:
    tasks, value = len(above), float(above.sum() / below.sum())
    errors = above - value * below
    spread = float(errors @ errors)
    if tasks < MIN_TASKS or spread < 1e-18:
        return Estimate(round(value, 10), None, None, tasks)
    columns = np.stack([errors, below, errors * errors, errors * below, below * below])
    # einsum rather than BLAS, whose threads cost more than they save at this size.
    e, b, ee, eb, bb = np.einsum("ct,rt->cr", columns, _draws(tasks, seed))
    shift = e / b
    spreads = (1 - _BORROWED) * np.maximum(ee - 2 * shift * eb + shift**2 * bb, 0) + _BORROWED * spread
    t = np.sort(np.abs(e) / np.sqrt(spreads))[round(LEVEL * (RESAMPLES + 1)) - 1]
    half = float(t * np.sqrt(spread) / below.sum())
    low, high = max(value - half, bounds[0]), min(value + half, bounds[1])
    return Estimate(round(value, 10), round(low, 10), round(high, 10), tasks)


@lru_cache(maxsize=4)
def _draws(tasks: int, seed: int) -> NDArray[np.float64]:
    """How often each task is drawn in each resample."""
    picks = np.random.default_rng(seed).integers(tasks, size=(RESAMPLES, tasks))
    picks += np.arange(RESAMPLES)[:, None] * tasks
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float64)
