"""Runs in the sandbox: the tests in this process, the program in a child, and only plain data between them.

So the program cannot read the tests, end them early, write the result, or return an object that equals
everything. The tests come on stdin, which is read only after the child has gone its own way.
One starts for every task, so it imports as little as it can.
"""

import _ctypes
import _pickle
import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

PR_SET_DUMPABLE = 4
NOBODY = 65534
SCALARS: "dict[type, Any]" = {bool: bool, int: int.__int__, float: float.__float__, str: str.__str__}
CLASSES = {("builtins", "complex"), ("builtins", "range"), ("decimal", "Decimal"), ("fractions", "Fraction")}


class Opaque:
    """Stands for an object that is not plain data. It equals nothing."""

    def __init__(self, truth: bool) -> None:
        self.truth = truth

    def __bool__(self) -> bool:
        return self.truth


class Stream:
    """Stands for an iterator."""

    def __init__(self, items: "list[Any]") -> None:
        self.items = items

    def __iter__(self) -> "Any":
        return iter(self.items)


class Reader(_pickle.Unpickler):
    def find_class(self, module: str, name: str) -> "Any":
        if (module, name) in CLASSES:
            return getattr(__import__(module), name)
        return {"Opaque": Opaque, "Stream": Stream}[name]


def plain(value: "Any") -> "Any":
    kind = type(value)
    if value is None or kind in SCALARS or kind in (bytes, bytearray):
        return value
    if (kind.__module__, kind.__name__) in CLASSES:
        return value
    if kind.__module__ == "numpy":
        return plain(value.tolist())
    for scalar, strip in SCALARS.items():
        if isinstance(value, scalar):
            return strip(value)
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    for container in (list, tuple, set, frozenset):
        if isinstance(value, container):
            return container(map(plain, value))
    if hasattr(kind, "__next__") or kind.__name__ in ("dict_keys", "dict_values", "dict_items", "deque"):
        return Stream([plain(item) for item in value])
    return Opaque(bool(value))


def send(line: "Any", message: object) -> None:
    data = _pickle.dumps(message, 5)
    line.write(len(data).to_bytes(8, "big") + data)
    line.flush()


def receive(line: "Any") -> bytes:
    data: bytes = line.read(int.from_bytes(line.read(8), "big"))
    return data


def trace(error: BaseException) -> str:
    import traceback

    inner = error.__traceback__ and error.__traceback__.tb_next
    return "".join(traceback.format_exception(type(error), error, inner))[-4000:]


def serve(folder: str, name: str, calls: "Any", answers: "Any") -> None:
    """The child."""
    if os.getuid() == 0:  # as root it could rewrite the modules that the tests import
        try:  # noqa: SIM105
            os.setuid(NOBODY)
        except OSError:
            pass
    os.chdir(folder)
    sys.path.insert(0, folder)
    module = sys.modules["program"] = type(sys)("program")
    module.__file__ = path = os.path.join(folder, "program.py")
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec"), vars(module))
    except BaseException as error:  # noqa: BLE001 - the program may raise anything
        send(answers, ("unloadable", trace(error)))
        return
    send(answers, ("loaded" if callable(vars(module).get(name)) else "missing", ""))
    while call := receive(calls):
        arguments, keywords = _pickle.loads(call)
        try:
            result = plain(vars(module)[name](*arguments, **keywords))
            send(answers, ("returned", (result, plain(arguments))))
        except Exception as error:  # noqa: BLE001
            known = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            send(answers, ("raised", (known.__name__, trace(error))))


def end(word: str, log: str = "") -> "NoReturn":
    os.write(RESULT, f"{word}\n{log}".encode(errors="replace"))
    os._exit(0 if word == "passed" else 1)


def hear(answers: "Any") -> "Any":
    try:
        word, content = Reader(io.BytesIO(receive(answers))).load()
    except Exception:  # noqa: BLE001 - the child may have written anything
        end("ended")
    return word, content


def referee(name: str, calls: "Any", answers: "Any") -> None:
    word, log = hear(answers)
    if word != "loaded":
        end("unloadable" if word == "unloadable" else "missing", str(log))
    raised: dict[BaseException, str] = {}

    def candidate(*arguments: "Any", **keywords: "Any") -> "Any":
        try:
            send(calls, (arguments, keywords))
        except OSError:
            end("ended")
        word, (result, more) = hear(answers)
        if word != "returned":
            kind = getattr(builtins, str(result), None)
            known = isinstance(kind, type) and issubclass(kind, Exception)
            error = kind.__new__(kind) if known else Exception()  # type: ignore[arg-type]
            raised[error] = str(more)
            raise error
        for given, now in zip(arguments, more):  # noqa: B905 - older Pythons have no `strict`
            # Changes to an argument show, as they would within one process.
            if type(given) is type(now) and type(given) in (list, dict, set) and given != now:
                given.clear()
                given.extend(now) if type(given) is list else given.update(now)
        return result

    helpers, _, tests = sys.stdin.buffer.read().decode().partition("\0")
    scope: dict[str, Any] = {"__name__": "tests"}
    try:
        try:
            exec(helpers, scope)
        except IndentationError:  # a row without a solution may end in a bare `def` line
            exec(f"{helpers}\n    pass", scope)
        scope[name] = candidate
        exec(compile(tests, "tests", "exec"), scope)
        scope["check"](candidate)
    except BaseException as error:  # noqa: BLE001
        if error in raised:
            end(f"raised {type(error).__name__}", raised[error])
        end("wrong" if isinstance(error, AssertionError) else "unusable", trace(error))
    end("passed")


def main() -> None:
    global RESULT
    folder, name = sys.argv[1:]
    del sys.path[0]
    # Not dumpable: the child, which has our user id, cannot reach our memory or descriptors through /proc.
    prctl = _ctypes.dlsym(_ctypes.dlopen(None), "prctl")  # type: ignore[arg-type]
    _ctypes.call_function(prctl, (PR_SET_DUMPABLE, 0, 0, 0, 0))
    os.write(1, b"ready\n")
    RESULT, nowhere = os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    (calls_in, calls_out), (answers_in, answers_out) = os.pipe(), os.pipe()
    if not os.fork():
        try:
            os.dup2(nowhere, 0)
            for fd in (RESULT, calls_out, answers_in):
                os.close(fd)
            serve(folder, name, os.fdopen(calls_in, "rb"), os.fdopen(answers_out, "wb"))
        finally:
            os._exit(0)
    os.close(calls_in)
    os.close(answers_out)
    referee(name, os.fdopen(calls_out, "wb"), os.fdopen(answers_in, "rb"))


RESULT = -1

if __name__ == "__main__":
    main()
