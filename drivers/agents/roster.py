"""Systems by name. Each is one TOML file: ours are in rosters/, the user's in the configuration folder."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bus.errors import InputError
from bus.settings import SystemSpec
from bus.value import Value
from drivers import userfiles
from drivers.places import config_dir

if TYPE_CHECKING:
    from drivers.agents.protocol import Agent

# A driver's class takes the roster's `settings` table as keyword arguments.
_DRIVERS = {
    "builtin": "drivers.agents.builtin.agent:Builtin",
    "oracle": "drivers.agents.baselines:Oracle",
    "noop": "drivers.agents.baselines:Noop",
}


class _Roster(Value, frozen=True, forbid_unknown_fields=True):
    driver: str
    description: str = ""
    settings: dict[str, Any] = {}


def roster_files() -> dict[str, Path]:
    folders = (Path(__file__).with_name("rosters"), config_dir() / "systems")
    found = (path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir()))
    return {path.stem.lower(): path for path in found if path.suffix.lower() == ".toml"}


def resolve_system(name: str) -> SystemSpec:
    """By its name, or by the path of its roster."""
    known = roster_files()
    path = Path(name) if name.lower().endswith(".toml") else known.get(name.lower())
    if path is None:
        raise InputError(f"There is no system {name!r}. {userfiles.suggest(name, known)}")
    roster = userfiles.read_toml(path, _Roster)
    if (driver := roster.driver.lower()) not in _DRIVERS:
        raise InputError(
            f"{path}, field driver: there is no {driver!r}. {userfiles.suggest(driver, _DRIVERS)}"
        )
    return SystemSpec(path.stem.lower(), driver, {"description": roster.description, **roster.settings})


def make_agent(system: SystemSpec) -> "Agent":
    module, _, name = _DRIVERS[system.driver].partition(":")
    agent: Agent = getattr(importlib.import_module(module), name)()
    return agent
