"""What can be known of a check file without running it."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bus.errors import InputError
from drivers.userfiles import read_python, suggest


@dataclass(frozen=True)
class CheckFile:
    source: str
    references: frozenset[str]  # the names that it gives to `looks_like` as plain strings

    @classmethod
    def read(cls, path: Path, requirements: Sequence[str]) -> "CheckFile":
        """Require exactly one check for each requirement."""
        source, tree = read_python(path)
        lines: dict[str, int] = {}
        for requirement, line in _checks(tree, path):
            where = f"{path}, line {line}"
            if requirement not in requirements:
                way_out = suggest(requirement, requirements)
                raise InputError(f"{where}: there is no requirement {requirement!r}. {way_out}")
            if lines.setdefault(requirement, line) != line:
                raise InputError(
                    f"{where}: {requirement} has a check on line {lines[requirement]}. Keep one."
                )
        if missing := [requirement for requirement in requirements if requirement not in lines]:
            raise InputError(
                f'{path} has no check for {", ".join(missing)}. Add a function with @check("{missing[0]}").'
            )
        calls = (
            node for node in ast.walk(tree) if isinstance(node, ast.Call) and _name(node) == "looks_like"
        )
        return cls(source, frozenset(filter(None, map(_literal, calls))))


def _checks(tree: ast.Module, path: Path) -> list[tuple[str, int]]:
    found = []
    for node in ast.walk(tree):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        for decorator in (one for one in node.decorator_list if _name(one) == "check"):
            where = f"{path}, line {decorator.lineno}"
            if not (requirement := _literal(decorator)):
                raise InputError(
                    f'{where}: name the requirement with a plain string, as in @check("its-id").'
                )
            takes = len(node.args.posonlyargs) + len(node.args.args)
            if isinstance(node, ast.AsyncFunctionDef) or node not in tree.body or takes != 1:
                raise InputError(f"{where}: write a check at the top level, as `def {node.name}(page):`.")
            found.append((requirement, decorator.lineno))
    return found


def _name(node: ast.expr) -> str | None:
    match node.func if isinstance(node, ast.Call) else node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return None


def _literal(call: ast.expr) -> str | None:
    match call:
        case ast.Call(args=[ast.Constant(value=str(text)), *_]):
            return text
        case ast.Call(args=[], keywords=[ast.keyword(value=ast.Constant(value=str(text))), *_]):
            return text
    return None
