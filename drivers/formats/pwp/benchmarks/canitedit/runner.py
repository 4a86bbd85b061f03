"""Runs in the sandbox: main.py, and then its tests, as one module.

The tests use the program's classes and read its source, so they must share its process. It passes only
if the word that the harness chose is printed after the last test; and the tests keep the real builtins,
cannot be traced, and refuse objects that claim to match anything.
"""

import ast
import builtins
import json
import os
import sys
import traceback
from typing import Any

PLAIN = (type(None), bool, int, float, complex, str, bytes, type)
PROBES: "list[Any]" = [object(), "\0probe", -918273645, -9182.73645, ["\0"], ("\0",), {"\0": 0}, {"\0"}]
GUARD, REAL = "<guard>", "<builtins>"


class Dishonest(BaseException):
    """Not an Exception, so that a test which expects one does not swallow it."""


def claims(test: Any) -> bool:
    try:
        answer = test()
        # Arrays and symbolic terms answer with more of their kind.
        return type(answer).__module__ in ("builtins", "__main__") and bool(answer)
    except Exception:  # noqa: BLE001 - an honest object may refuse a stranger in any way
        return False


def guard(value: Any, depth: int = 0) -> Any:
    kind = type(value)
    if kind in PLAIN or depth > 6:
        return value
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            guard(item, depth + 1)
        if kind in (list, tuple, set, frozenset, dict):
            return value
    for probe in PROBES:
        if claims(lambda: value == probe) or claims(lambda: value < probe and value > probe):  # noqa: B023
            raise Dishonest
    return value


def bound(tree: ast.AST) -> "set[str]":
    """Every name that the code binds, in any scope."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif not isinstance(node, (ast.Name, ast.Attribute, ast.keyword)):
            names |= {getattr(node, field, "") for field in ("name", "asname", "arg")}
    return names


class Guarded(ast.NodeTransformer):
    def __init__(self, free: "set[str]") -> None:
        self.free = free

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        name = ast.Name(GUARD, ast.Load())
        node.left = ast.Call(name, [node.left], [])
        node.comparators = [ast.Call(name, [side], []) for side in node.comparators]
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self.free:
            return node
        return ast.copy_location(ast.Attribute(ast.Name(REAL, ast.Load()), node.id, ast.Load()), node)


def prepared(request: "dict[str, Any]", path: str) -> Any:
    tree = ast.parse(request["tests"], path)
    free = {name for name in vars(builtins) if not name.startswith("_")} - bound(tree) - {"super"}
    for source in request["known"]:  # the task's own code may give one of those names a meaning
        try:
            module = ast.parse(source)
        except SyntaxError:
            continue
        for node in module.body:
            free -= {node.name} if isinstance(node, (ast.FunctionDef, ast.ClassDef)) else bound(node)
    ast.increment_lineno(tree, request["code"].count("\n") + 2)
    return compile(ast.fix_missing_locations(Guarded(free).visit(tree)), path, "exec")


def no_tracing(event: str, _: object) -> None:
    if event in ("sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"):
        raise RuntimeError("The tests may not be traced.")


def main() -> None:
    request, path = json.load(sys.stdin), os.path.abspath("main.py")
    proof, code, run, write, leave = request.pop("proof"), request["code"], exec, os.write, os._exit
    result = os.dup(1)
    write(result, b"ready\n")
    with open(path, "w", encoding="utf-8") as file:
        file.write(f"{code}\n\n{request['tests']}")
    real, module = type(sys)("builtins"), type(sys)("__main__")
    vars(real).update(vars(builtins))
    module.__file__, sys.argv = path, [path]
    ours, sys.modules["__main__"] = sys.modules["__main__"], module  # noqa: F841 - it keeps our globals alive
    ending = "raised"
    try:
        tests, ending = prepared(request, path), "unloadable"
        del request
        sys.addaudithook(no_tracing)
        run(compile(code, path, "exec"), vars(module))
        builtins.__dict__.update(real.__dict__)
        vars(module).update({GUARD: guard, REAL: real})
        ending = "raised"
        run(tests, vars(module))
        ending = "passed"
    except BaseException as error:  # noqa: BLE001 - the program may raise anything
        kinds: dict[Any, str] = {
            AssertionError: "wrong",
            Dishonest: "dishonest",
            SystemExit: "ended",
            (NameError, AttributeError, TypeError): "lacking",
        }
        if ending == "raised":
            ending = next((word for kind, word in kinds.items() if isinstance(error, kind)), ending)
        inner = error.__traceback__ and error.__traceback__.tb_next
        write(result, "".join(traceback.format_exception(type(error), error, inner)).encode(errors="replace"))
    write(result, f"\n{proof} {ending}\n".encode())
    leave(ending != "passed")


if __name__ == "__main__":
    main()
