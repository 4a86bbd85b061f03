"""Picks a sandbox driver by really starting a sandbox. There is no unconfined fallback."""

import difflib
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from bus.errors import InputError, SandboxError
from bus.settings import Limits
from drivers.sandbox.daemon import find_daemon
from drivers.sandbox.protocol import Progress, SandboxDriver

NAMES = ("auto", "bubblewrap", "docker")
MISTAKES = {"bwrap": "bubblewrap", "podman": "docker", "none": "auto", "local": "auto", "host": "auto"}
IMAGE = re.compile(r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?", re.ASCII)


def check_choice(choice: str) -> None:
    """Refuse what is neither a driver nor plausibly an image."""
    if choice in NAMES:
        return
    word = choice.strip().lower()
    close = [] if re.search("[:/@]", word) else difflib.get_close_matches(word, NAMES, 1, 0.75)
    if meant := MISTAKES.get(word) or next(iter(close), None):
        raise InputError(
            f"There is no sandbox called {choice!r}. Did you mean `{meant}`? "
            f"To use an image of that name, give its tag too: {word}:latest."
        )
    if not IMAGE.fullmatch(choice):
        raise InputError(f"The sandbox must be {', '.join(NAMES)} or the name of an image, not {choice!r}.")


@asynccontextmanager
async def open_driver(
    choice: str, progress: Progress, *, private: Sequence[Path] = ()
) -> AsyncIterator[SandboxDriver]:
    """`choice` is auto, bubblewrap, docker, or an image for Docker to use as its own.

    `private` names folders, such as tasks and results, that must stay unseen even if they are under /usr.
    """
    check_choice(choice)
    _allow_many_files()
    async with AsyncExitStack() as stack:
        yield await _first_that_works(choice, progress, private, stack)


async def _first_that_works(
    choice: str, progress: Progress, private: Sequence[Path], stack: AsyncExitStack
) -> SandboxDriver:
    reasons = []
    if choice != "bubblewrap":
        try:
            return await _docker(choice, progress, stack)
        except SandboxError as error:
            reasons.append(f"Docker: {error}")
    if choice in ("auto", "bubblewrap"):
        from drivers.sandbox.bubblewrap import open_bubblewrap

        try:
            return await open_bubblewrap(private)
        except SandboxError as error:
            reasons.append(f"bubblewrap: {error}")
    raise SandboxError("\n- ".join(["No sandbox could be started.", *reasons]))


async def _docker(choice: str, progress: Progress, stack: AsyncExitStack) -> SandboxDriver:
    host = find_daemon()
    from drivers.sandbox.docker import open_docker

    async with AsyncExitStack() as attempt:
        image = None if choice in NAMES else choice
        driver = await attempt.enter_async_context(open_docker(host, image, progress))
        if choice != "docker":  # asked for by name, it may only ever run the images of tasks
            try:
                await driver.prepare(None, Limits())
            except SandboxError as error:
                if choice == "auto":
                    progress(f"Docker is running but cannot be used. {str(error).splitlines()[0]}")
                raise
        stack.push_async_exit(attempt.pop_all())
    return driver


def _allow_many_files() -> None:
    """Each sandbox holds a few descriptors, and the usual soft limit is 1,024."""
    if os.name == "posix":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (65536, 10240):  # macOS refuses the first
            most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            with suppress(ValueError, OSError):
                if 0 <= soft < most:
                    resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
                return
