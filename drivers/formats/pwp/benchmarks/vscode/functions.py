"""The eval functions that rows may name. Each turns its arguments into a goal."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from drivers.formats.pwp.benchmarks.vscode.documents import Created, Indented, Replaced
from drivers.formats.pwp.benchmarks.vscode.extensions import Installed
from drivers.formats.pwp.benchmarks.vscode.goal import Goal
from drivers.formats.pwp.benchmarks.vscode.home import in_home
from drivers.formats.pwp.benchmarks.vscode.keybindings import Bound, Unbound
from drivers.formats.pwp.benchmarks.vscode.packages import IDENTIFIER
from drivers.formats.pwp.benchmarks.vscode.settings import Settings, Wanted, value_of
from drivers.formats.pwp.benchmarks.vscode.startup import MadeAtStartup


def eval_setting_value(key: str, value: Any) -> Goal:
    return eval_setting_value_multiple([key], [value])


def eval_setting_value_multiple(keys: list[str], values: list[Any]) -> Goal:
    if not keys or len(keys) != len(values):
        raise ValueError("there must be one value for each setting")
    return Settings([[Wanted(key, value_of(value))] for key, value in zip(keys, values, strict=True)])


def eval_autosave_settings(mode: str, delay: str | int) -> Goal:
    return eval_setting_value_multiple(["files.autoSave", "files.autoSaveDelay"], [mode, delay])


def eval_files_exclude(pattern: str, *alternatives: str) -> Goal:
    return Settings([[Wanted("files.exclude", True, each) for each in (pattern, *alternatives)]])


def eval_python_error_reporting(rule: str, severity: str) -> Goal:
    spellings = {"none": ["none", False], "error": ["error", True]}.get(severity, [severity])
    return Settings(
        [[Wanted("python.analysis.diagnosticSeverityOverrides", each, rule) for each in spellings]]
    )


def eval_custom_background_set(image: str) -> Goal:
    return Settings([[Wanted("workbench.colorCustomizations", f"url(file://{image})", "editor.background")]])


def eval_keybinding(key: str, command: str) -> Goal:
    return Bound(key, command)


def eval_keybinding_unset(key: str, command: str | None = None) -> Goal:
    return Unbound(key, command)


def eval_extension_installed(extension: str) -> Goal:
    if not IDENTIFIER.fullmatch(extension):
        raise ValueError(f"{extension!r} is not of the form publisher.name")
    return Installed(extension.lower())


def eval_file_created(path: str) -> Goal:
    return Created(in_home(path))


def eval_document_replacement(path: str, old: str, new: str) -> Goal:
    return Replaced(in_home(path), old, new)


def eval_increase_indent(path: str, first_line: int, last_line: int) -> Goal:
    return Indented(in_home(path), first_line, last_line)


def eval_autocreate_file_on_startup(path: str) -> Goal:
    return MadeAtStartup(in_home(path))


FUNCTIONS: dict[str, Callable[..., Goal]] = {
    name: function for name, function in globals().items() if name.startswith("eval_")
}


def goal_of(name: str, arguments: Sequence[Any]) -> Goal:
    """Raises ValueError if the arguments do not fit."""
    signature = inspect.signature(function := FUNCTIONS[name])
    try:
        for parameter, value in signature.bind(*arguments).arguments.items():
            declared = signature.parameters[parameter]
            for each in value if declared.kind is declared.VAR_POSITIONAL else [value]:
                msgspec.convert(each, declared.annotation)
        msgspec.json.encode(arguments)
    except (TypeError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from error
    return function(*arguments)


def usage(name: str) -> str:
    return f"[{', '.join(inspect.signature(FUNCTIONS[name]).parameters)}]"
