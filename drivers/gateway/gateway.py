"""The gateway as the runtime sees it. One serves a whole job."""

import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Self

import anyio

from drivers.gateway.account import Account
from drivers.gateway.grant import Grant
from drivers.gateway.keys import Keys
from drivers.gateway.metering import Metering
from drivers.gateway.model import MeteredModel
from drivers.gateway.refusals import Patience
from drivers.gateway.subscription import goes_through_cli
from drivers.gateway.subscription_cli import MAX_PROCESSES, ClaudeCli
from drivers.models.protocol import Model

__all__ = ["Account", "Gateway", "Grant", "Patience"]


class Gateway:
    """`max_calls` limits the calls in flight, over all providers. `progress` is told of long waits."""

    def __init__(
        self,
        keys: Keys,
        max_calls: int | None = None,
        progress: Callable[[str], None] = lambda _: None,
        patience: Patience | None = None,
    ) -> None:
        patience = patience or Patience()
        self._metering = Metering(keys, max_calls, progress, patience)
        processes = min(max_calls or MAX_PROCESSES, MAX_PROCESSES)
        self._through_cli = Metering(
            Keys(), processes, progress, patience, ClaudeCli(patience.silent_seconds)
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            await self._metering.close()

    def model(self, account: Account) -> Model:
        return MeteredModel(self._through_cli if goes_through_cli(account.model) else self._metering, account)

    @asynccontextmanager
    async def grant(self, account: Account) -> AsyncIterator[Grant]:
        """For an agent in a sandbox. Leaving the block revokes the token and ends its calls at once."""
        await self._metering.ready(account.model)
        await anyio.to_thread.run_sync(importlib.import_module, "aiohttp.web")
        from drivers.gateway.server import GrantServer

        server = GrantServer(self._metering, account)
        try:
            yield server.grant
        finally:
            with anyio.CancelScope(shield=True):
                await server.revoke()
