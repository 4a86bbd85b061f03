"""A check's line to the harness: one JSON request, one JSON answer. It knows nothing of any surface."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import IO, Any, TypeVar

T = TypeVar("T")


class Unmet(BaseException):
    """The app is not as the check requires. Not an Exception, so that no `except Exception` hides it."""

    def __init__(
        self, summary: str, expected: str | None = None, observed: str | None = None, private: bool = False
    ) -> None:
        super().__init__(summary)
        self.summary = summary
        self.expected = expected
        self.observed = observed
        self.private = private  # whether `expected` is


class Line:
    def __init__(self, incoming: IO[str], outgoing: IO[str]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._steps: list[str] = []
        self._waiting = False

    def receive(self) -> Any:
        return json.loads(self._incoming.readline())

    def send(self, op: str, **args: object) -> None:
        self._outgoing.write(
            json.dumps({"op": op, "args": args, "steps": self._steps}, allow_nan=False) + "\n"
        )
        self._outgoing.flush()
        self._steps = []

    def step(self, words: str) -> None:
        """Record what is done to the app, for the public evidence."""
        self._steps.append(words)

    def ask(self, op: str, failing: str = "The page could not be used", /, **args: object) -> Any:
        """Have the harness do one thing. `failing` begins the summary if the app does not allow it."""
        self.send(op, **args)
        answer = self.receive()
        if "not_yet" in answer:
            raise Unmet(f"{failing}: {answer['not_yet']}.")
        if "misuse" in answer:
            raise ValueError(answer["misuse"])
        return answer["value"]

    def patiently(self, op: str, failing: str = "The page could not be used", /, **args: object) -> Any:
        return self.until(lambda: self.ask(op, failing, **args))

    def until(self, attempt: Callable[[], T], seconds: float | None = None) -> T:
        """Try until it is met, or the harness says that the app has had its chance.

        Only the outermost wait repeats, so that each try reads everything afresh.
        """
        if self._waiting:
            return attempt()
        self._waiting, tries = True, 0
        try:
            while True:
                try:
                    return attempt()
                except Unmet:
                    if not self.ask("again", tries=tries, seconds=seconds):
                        raise
                    tries += 1
        finally:
            self._waiting = False
