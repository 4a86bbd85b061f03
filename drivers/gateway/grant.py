"""What an agent in a sandbox is given in place of a key."""

import secrets
from dataclasses import dataclass, field

import anyio

from bus.errors import FixloopError
from drivers.gateway.throttle import Waits
from drivers.sandbox.protocol import Dialer


@dataclass
class Grant:
    dial: Dialer  # to the gateway's HTTP server, whose base URL has no path but /v1
    token: str = field(default_factory=lambda: f"fixloop-{secrets.token_hex(24)}", repr=False)
    overflowed: bool = False  # the last call was refused as too long
    inadmissible: str | None = None  # why the gateway itself turned the last request away
    broken: FixloopError | None = None  # the last call broke off, which is not the agent's fault
    failure: FixloopError | None = None  # set before the agent hears of it; no further call is sent
    waits: Waits = field(default_factory=Waits)
    _failed: anyio.Event = field(default_factory=anyio.Event)

    @property
    def waited(self) -> float:
        """Wall seconds so far in which a call sat in a queue or between retries."""
        return self.waits.seconds

    async def failed(self) -> FixloopError:
        """Wait for an error that should stop the pass."""
        await self._failed.wait()
        assert self.failure is not None
        return self.failure

    def fail(self, error: FixloopError) -> None:
        self.failure = self.failure or error
        self._failed.set()
