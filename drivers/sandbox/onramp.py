"""Commands start a few at a time.

Linux shares the cores evenly among sessions, and each command is one. Hundreds that start together would
leave the harness, which they all wait for, a hundredth of a core.
"""

import asyncio
import os
from collections.abc import Callable

from anyio.lowlevel import RunVar

HOLD_SECONDS = 0.05  # a command that takes longer no longer keeps others from starting

_places: RunVar[asyncio.Semaphore] = RunVar("onramp")


async def enter() -> Callable[[], None]:
    """Wait for a place. Call what is returned when the command has ended."""
    if (places := _places.get(None)) is None:
        _places.set(places := asyncio.Semaphore(2 * (os.cpu_count() or 1) + 2))
    await places.acquire()

    def leave() -> None:
        if not timer.cancelled():
            timer.cancel()
            places.release()

    timer = asyncio.get_running_loop().call_later(HOLD_SECONDS, leave)
    return leave
