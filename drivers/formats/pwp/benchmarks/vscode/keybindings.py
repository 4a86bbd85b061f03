"""The user's keyboard shortcuts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from drivers.formats.pwp.benchmarks.vscode.goal import Context, Goal
from drivers.formats.pwp.benchmarks.vscode.home import KEYBINDINGS, Home, Unmet

_MODIFIER = re.compile(r"(ctrl|shift|alt|meta|win|cmd)[+-]")
_SCAN_CODE = re.compile(r"\[(?:key|digit)(\w)\]")

Chords = list[tuple[frozenset[str], str]]


@dataclass(frozen=True)
class Rule:
    command: str  # with a minus before it, the rule removes a default; an empty one disables the key
    when: str


@dataclass(frozen=True)
class Bound(Goal):
    key: str
    command: str

    def verify(self, home: Home, context: Context) -> None:
        if not (rules := _rules(home, self.key)):
            raise Unmet("The user has no shortcut on that key.")
        if not _takes_effect(self.command, rules):
            raise Unmet("The user has a shortcut on that key, but it does not do what the task asks.")

    def solve(self, home: Home, context: Context) -> None:
        _add(home, self.key, self.command)

    def answers(self) -> Sequence[str]:
        return (self.command,)


@dataclass(frozen=True)
class Unbound(Goal):
    key: str
    command: str | None = None  # None is any

    def verify(self, home: Home, context: Context) -> None:
        rules = _rules(home, self.key)
        removed = {rule.command[1:] for rule in rules if rule.command.startswith("-")}
        gone = self.command in removed if self.command else bool(removed)
        if self.command and _takes_effect(self.command, rules):
            raise Unmet("The user's own shortcuts still bind that key to that command.")
        if not (gone or _takes_effect("", rules)):
            raise Unmet("That shortcut has not been removed from that key.")

    def solve(self, home: Home, context: Context) -> None:
        _add(home, self.key, f"-{self.command}" if self.command else "")

    def answers(self) -> Sequence[str]:
        return (self.command,) if self.command else ()


def chords(key: str) -> Chords:
    """The same for every spelling of a key: `Shift+Ctrl+K` is `ctrl+shift+[KeyK]`."""
    parsed = []
    for chord in key.lower().split():
        modifiers, at = set(), 0
        while found := _MODIFIER.match(chord, at):
            modifiers.add("meta" if found[1] in ("win", "cmd") else found[1])
            at = found.end()
        parsed.append((frozenset(modifiers), _SCAN_CODE.sub(r"\1", chord[at:])))
    return parsed


def _rules(home: Home, key: str) -> list[Rule]:
    return [
        Rule(entry["command"], " ".join(str(entry.get("when") or "true").split()))
        for entry in home.config(KEYBINDINGS, list)
        if isinstance(entry, dict) and isinstance(entry.get("command"), str)
        if isinstance(entry.get("key"), str) and chords(entry["key"]) == chords(key)
    ]


def _takes_effect(command: str, rules: Sequence[Rule]) -> bool:
    """The last rule wins wherever its condition holds. Removals touch only the defaults."""
    taken = {"false"}
    for rule in reversed(rules):
        if rule.command == command and not taken & {rule.when, "true"}:
            return True
        if not rule.command.startswith("-"):
            taken.add(rule.when)
    return False


def _add(home: Home, key: str, command: str) -> None:
    home.write_config(KEYBINDINGS, [*home.config(KEYBINDINGS, list), {"key": key, "command": command}])
