"""Joining two byte streams."""

from contextlib import suppress

import anyio
from anyio.abc import ByteStream

from bus.errors import SandboxError

STREAM_ERRORS = (OSError, SandboxError, anyio.BrokenResourceError, anyio.ClosedResourceError)


async def splice(one: ByteStream, other: ByteStream) -> None:
    """Copy both ways as bytes come, until both sides have ended or one breaks."""

    async def copy(source: ByteStream, sink: ByteStream) -> None:
        try:
            async for data in source:
                try:
                    await sink.send(data)
                except STREAM_ERRORS:
                    return  # it may have answered before it hung up, so the other way goes on
        except STREAM_ERRORS:
            tasks.cancel_scope.cancel()
        else:
            with suppress(NotImplementedError, *STREAM_ERRORS):
                await sink.send_eof()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(copy, one, other)
        await copy(other, one)
