"""Settings as VS Code resolves them: defaults, then the user's, the remote's and the workspace's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

from drivers.desktop import kit
from drivers.formats.pwp.benchmarks.vscode.goal import Context, Goal
from drivers.formats.pwp.benchmarks.vscode.home import (
    REMOTE_SETTINGS,
    USER_SETTINGS,
    WORKSPACE_SETTINGS,
    Home,
    Unmet,
)

MAX_DEPTH = 32
# VS Code reads these from the user's settings alone.
APPLICATION_SCOPE = ("task.allowAutomaticTasks", "security.workspace.trust.", "telemetry.", "update.")

Tree = dict[str, Any]


@dataclass(frozen=True)
class Wanted:
    """One way for a setting, or for an entry of one that is an object, to be right."""

    key: str
    value: Any
    entry: str | None = None

    def found_in(self, tree: Tree) -> Any:
        node: Any = tree
        for part in (*self.key.split("."), *filter(None, [self.entry])):
            node = node.get(part) if isinstance(node, dict) else None
        return node

    def holds_in(self, tree: Tree) -> bool:
        found = self.found_in(tree)
        return bool(found == self.value) and isinstance(found, bool) == isinstance(self.value, bool)


@dataclass(frozen=True)
class Settings(Goal):
    wanted: Sequence[Sequence[Wanted]]  # all of these, each in any of its ways

    def verify(self, home: Home, context: Context) -> None:
        user, remote, workspace = levels = _levels(home)
        if not self._holds(*levels):
            if self._holds(user) or self._holds(user, remote):
                raise Unmet("The change has no effect in the open folder: another setting overrides it.")
            if levels == _levels(context.start):
                raise Unmet("VS Code's settings are as they were at the start.")
            raise Unmet("VS Code's settings have changed, but they do not do all that the task asks.")
        if context.level == "user" and not self._holds(user, remote):
            raise Unmet("The change holds only in the open folder, and not for the user.")
        if context.level == "workspace" and not self._holds(workspace):
            raise Unmet("The change is not in the settings of the workspace.")

    def solve(self, home: Home, context: Context) -> None:
        name = WORKSPACE_SETTINGS if context.level == "workspace" else USER_SETTINGS
        settings = home.config(name, dict)
        for way, *_ in self.wanted:
            settings[way.key] = (
                {**settings.get(way.key, {}), way.entry: way.value} if way.entry else way.value
            )
        home.write_config(name, settings)

    def answers(self) -> Sequence[str]:
        return [name for ways in self.wanted for way in ways for name in (way.key, way.entry) if name]

    def _holds(self, *levels: Tree) -> bool:
        effective = reduce(_merged, levels, _defaults())
        return all(any(way.holds_in(effective) for way in ways) for ways in self.wanted)


def value_of(written: Any) -> Any:
    """Rows give values as JSON in a string, as in 'true' and '"Monokai"', or as they are."""
    try:
        return json.loads(written) if isinstance(written, str) else written
    except ValueError:
        return written


def _levels(home: Home) -> tuple[Tree, Tree, Tree]:
    def local(name: str) -> Tree:
        settings = home.config(name, dict)
        return _tree({key: value for key, value in settings.items() if not key.startswith(APPLICATION_SCOPE)})

    return _tree(home.config(USER_SETTINGS, dict)), local(REMOTE_SETTINGS), local(WORKSPACE_SETTINGS)


@cache
def _defaults() -> Tree:
    """The settings editor removes a line whose value is the default, so absence can be the right answer."""
    stock, ours = (
        Path(__file__).with_name("defaults.json"),
        Path(kit.__file__).parent / "inside/defaults.json",
    )
    return _tree(json.loads(stock.read_bytes()) | json.loads(ours.read_bytes()))


def _tree(settings: Mapping[str, Any]) -> Tree:
    """Only the outermost keys are split at their dots: those inside may be patterns or colours."""
    tree: Tree = {}
    for key, value in settings.items():
        *sections, last = key.split(".", MAX_DEPTH)
        node: Any = tree
        for section in sections:
            node = node.setdefault(section, {}) if isinstance(node, dict) else None
        if isinstance(node, dict):
            node[last] = value
    return tree


def _merged(below: Any, above: Any, depth: int = 0) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)) or depth > MAX_DEPTH:
        return above
    return below | {key: _merged(below.get(key), value, depth + 1) for key, value in above.items()}
