"""Taking apart the eval_script of a public row."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MARKER = r"^.*>>>>> {} Test Output.*$"
_TEST_PATCH = re.compile(r"^git apply[^\n]*<<\s*'?(\w+)'?\n.*?^\1$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Script:
    setup: str  # activates the environment, builds, and adds the hidden tests
    command: str

    @classmethod
    def parse(cls, text: str) -> "Script | None":
        starts = list(re.finditer(_MARKER.format("Start"), text, re.MULTILINE))
        ends = list(re.finditer(_MARKER.format("End"), text, re.MULTILINE))
        if not starts or not ends or ends[-1].start() < starts[-1].end():
            return None
        return cls(text[: starts[-1].start()], text[starts[-1].end() : ends[-1].start()].strip())

    @property
    def watched(self) -> str | None:
        """The runner that the command surely uses, if it is one that we have a witness for."""
        if re.search(r"(?:^|[\s/])py\.?test(?:\s|$)", self.command):
            return "pytest"
        return "unittest" if re.search(r"\btests/runtests\.py|-m unittest\b", self.command) else None

    def running(self, files: Iterable[str], hidden: Sequence[str]) -> "Script":
        """The same set-up and runner for other test files, with no trace of the hidden ones."""
        lines = _TEST_PATCH.sub("", self.setup).split("\n")
        resets = ("git checkout ", "rm ")
        kept = [line for line in lines if not (line.startswith(resets) and set(line.split()) & set(hidden))]
        dotted = "runtests.py" in self.command
        own = {*hidden, *map(_module, hidden)}
        words = self.command.split(" ")
        while len(words) > 1 and words[-1] in own:
            words.pop()
        named = [shlex.quote(_module(name) if dotted else name) for name in files]
        return Script("\n".join(kept), " ".join([*words, *named]))


def _module(path: str) -> str:
    """As Django's runner names a test file."""
    return path.removesuffix(".py").removeprefix("tests/").replace("/", ".")
