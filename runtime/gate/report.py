"""What the gate is asked, and what it finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bus.value import Value

Stage = Literal["sound", "sharp", "blind"]


@dataclass(frozen=True)
class GateOptions:
    repeats: int = 5  # runs of each check on the original
    mutants: int = 24  # at most
    lock: bool = True  # when green, write the references, the stamp and the lock; otherwise write nothing
    seed: int = 1  # chooses the mutants, and the walks that explore them
    every_check: bool = False  # go on after a mutant's first catch, to complete the table
    explore_all: bool = False  # explore the caught mutants too, so that no check has a say in the figure


class Problem(Value, frozen=True):
    stage: Stage
    requirement: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.stage}{f', {self.requirement}' if self.requirement else ''}: {self.message}"


class CheckResult(Value, frozen=True):
    requirement: str
    passes: int  # on the original
    runs: int
    fails_on_blank: bool | None  # None if it was not tried, being unsound
    catches: tuple[str, ...]  # names of mutants


class MutantResult(Value, frozen=True):
    name: str
    description: str
    tried: tuple[str, ...]  # the requirements whose checks were run on it
    caught_by: tuple[str, ...]
    changes_behaviour: bool | None = None  # as exploring it showed; None if it was not explored
    difference: str | None = None  # the first that exploring found

    @property
    def counts(self) -> bool:
        """Whether it is known to change behaviour. Exploring has the last word."""
        return bool(self.caught_by) if self.changes_behaviour is None else self.changes_behaviour


@dataclass(frozen=True)
class GateReport:
    task: str
    red: list[Problem]
    warnings: list[Problem]  # worth mending, but they do not stop the lock
    checks: list[CheckResult]
    mutants: list[MutantResult]
    lock: Path | None = None  # if one was written

    @property
    def green(self) -> bool:
        return not self.red

    @property
    def changing(self) -> int:
        """How many mutants change behaviour."""
        return sum(mutant.counts for mutant in self.mutants)

    @property
    def caught(self) -> int:
        """How many of those a check catches."""
        return self.changing - len(self.missed)

    @property
    def missed(self) -> list[MutantResult]:
        return [mutant for mutant in self.mutants if mutant.counts and not mutant.caught_by]
