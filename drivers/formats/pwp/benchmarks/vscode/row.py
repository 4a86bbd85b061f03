"""A row of the VSCode benchmark, and the goal that it names."""

import re
from typing import Any

import msgspec

from bus.errors import InputError
from drivers.formats.pwp.benchmarks.folder.layout import parse_arguments
from drivers.formats.pwp.benchmarks.vscode.functions import FUNCTIONS, goal_of, usage
from drivers.formats.pwp.benchmarks.vscode.goal import Goal, Level
from drivers.formats.pwp.benchmarks.vscode.setups import SETUPS
from drivers.userfiles import suggest

_NAMES_LEVEL = re.compile(r"\b(user|workspace)(?:['’]s)? (?:setting|level)|\bcurrent (user)\b")
_OWN = "For functions of your own, give the folder another name and a setup_files/eval.py."


class VSCodeRow(msgspec.Struct):
    task_description: str
    eval_script: str
    eval_arguments: str | list[Any] = "[]"
    setup_script: str = "setup_standard"
    task_id: str | int | None = None
    settings_level: Level | None = None

    def level(self) -> Level:
        """As the row gives it, or else as its text does."""
        named = {found[1] or found[2] for found in _NAMES_LEVEL.finditer(self.task_description.lower())}
        told: Level = "user" if named == {"user"} else "workspace" if named == {"workspace"} else "any"
        return self.settings_level or told

    def arguments(self, where: object) -> list[Any]:
        given = self.eval_arguments
        return parse_arguments(given, where) if isinstance(given, str) else given

    def goal(self, where: object) -> Goal:
        for field, known in (("setup_script", SETUPS), ("eval_script", FUNCTIONS)):
            if (name := getattr(self, field)) not in known:
                raise InputError(
                    f"{where}, field {field}: there is no {name!r}. {suggest(name, known)} {_OWN}"
                )
        try:
            return goal_of(self.eval_script, self.arguments(where))
        except ValueError as error:
            raise InputError(
                f"{where}, field eval_arguments: {error}. {self.eval_script} takes {usage(self.eval_script)}."
            ) from error
