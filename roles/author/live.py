"""The running original, whatever its surface."""

from contextlib import AbstractAsyncContextManager
from typing import ClassVar, Protocol

from bus.authoring import Outcome
from roles.author.turns import Action


class Visit(Protocol):
    """One stretch of exploring. Nothing starts until the first action."""

    async def act(self, action: Action) -> Outcome:
        """Raises Refused."""

    async def reset(self) -> None:
        """The next action meets a fresh app."""


class Live(Protocol):
    surface: ClassVar[str]
    context: ClassVar[type]  # what the SDK hands to a check

    def visit(self) -> AbstractAsyncContextManager[Visit]: ...

    async def first_look(self) -> Outcome:
        """Raises AppFault if the original does not work."""

    async def try_protocol(self, protocol: str) -> list[str]:
        """Where the original, with the draft's adapter, does not keep to the protocol."""
