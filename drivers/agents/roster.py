"""Systems by name. Each is one TOML file: ours are in rosters/, the user's in the configuration folder."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import msgspec

from bus.errors import InputError
from bus.settings import SystemSpec
from bus.value import Value
from drivers import userfiles
from drivers.places import config_dir

if TYPE_CHECKING:
    from drivers.agents.protocol import Agent

# A driver's class takes one argument, `settings`, whose type says what a roster's `settings` table may hold.
_DRIVERS = {
    "builtin": "drivers.agents.builtin.agent:Builtin",
    "oracle": "drivers.agents.baselines:Oracle",
    "noop": "drivers.agents.baselines:Noop",
    "claude-code": "drivers.agents.cli.claude:ClaudeCode",
    "codex": "drivers.agents.cli.codex:Codex",
    "openhands": "drivers.agents.cli.openhands:OpenHands",
    "acp": "drivers.agents.cli.acp:Acp",
}


class _Roster(Value, frozen=True, forbid_unknown_fields=True):
    driver: str
    description: str = ""
    settings: dict[str, Any] = {}


def roster_files() -> dict[str, Path]:
    folders = (Path(__file__).with_name("rosters"), config_dir() / "systems")
    found = (path for folder in folders if folder.is_dir() for path in sorted(folder.iterdir()))
    shown = (path for path in found if not path.name.startswith("."))  # macOS leaves ._ files beside them
    return {userfiles.folded(path.stem): path for path in shown if path.suffix.lower() == ".toml"}


def resolve_system(name: str) -> SystemSpec:
    """By its name, or by the path of its roster."""
    known = roster_files()
    path = Path(name) if name.lower().endswith(".toml") else known.get(userfiles.folded(name))
    if path is None:
        raise InputError(f"There is no system {name!r}. {userfiles.suggest(name, known)}")
    roster = userfiles.read_toml(path, _Roster)
    if (driver := roster.driver.lower()) not in _DRIVERS:
        raise InputError(
            f"{path}, field driver: there is no {driver!r}. {userfiles.suggest(driver, _DRIVERS)}"
        )
    settings = userfiles.convert(roster.settings, _driver(driver)[1], f"{path}, table settings")
    if hasattr(settings, "anchored"):  # it holds paths, which are relative to the roster
        settings = settings.anchored(path.absolute().parent)
    return SystemSpec(userfiles.folded(path.stem), driver, msgspec.to_builtins(settings), roster.description)


def make_agent(system: SystemSpec) -> "Agent":
    make, kind = _driver(system.driver)
    return make(userfiles.convert(system.settings, kind, f"The system {system.name}"))


def _driver(name: str) -> tuple[Callable[[Any], "Agent"], Any]:
    if name not in _DRIVERS:
        raise InputError(f"This fixloop does not know the agent driver {name!r}. Upgrade fixloop.")
    module, _, attribute = _DRIVERS[name].partition(":")
    driver = getattr(importlib.import_module(module), attribute)
    return driver, get_type_hints(driver.__init__)["settings"]
