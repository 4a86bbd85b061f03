"""The decorator that ties a function to a requirement."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Context = TypeVar("Context")

CHECKS: dict[str, Callable[[Any], object]] = {}


def check(requirement: str) -> Callable[[Callable[[Context], None]], Callable[[Context], None]]:
    """Make a function the check of the requirement with this id. It passes by returning."""

    def register(function: Callable[[Context], None]) -> Callable[[Context], None]:
        CHECKS[requirement] = function
        return function

    return register
