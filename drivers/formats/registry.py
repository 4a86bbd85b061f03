"""Every package in this folder is a task format, and names its object `FORMAT`."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path

from bus.errors import InputError
from drivers.formats.protocol import TaskFormat


@cache
def formats() -> dict[str, TaskFormat]:
    packages = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.ispkg]
    loaded = (importlib.import_module(f"drivers.formats.{name}").FORMAT for name in sorted(packages))
    return {found.name: found for found in loaded}


def format_named(name: str) -> TaskFormat:
    if name not in formats():
        raise InputError(f"This fixloop does not know the task format {name!r}. Upgrade fixloop.")
    return formats()[name]


def format_of(path: Path) -> TaskFormat | None:
    return next((found for found in formats().values() if found.recognises(path)), None)
