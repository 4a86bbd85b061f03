"""A harness in a process of its own: DRIVER FOLDER COMMAND [UID]. It holds its sandbox until stdin closes."""

import os
import sys
from pathlib import Path

import anyio

from drivers.sandbox.choose import open_driver
from drivers.sandbox.protocol import Mount, SandboxSpec


async def main(choice, folder, command):
    spec = SandboxSpec([Mount(Path(folder), "/workspace", writable=True)])
    async with open_driver(choice, lambda _: None) as driver, driver.start(spec) as sandbox:
        if command:
            print((await sandbox.run(command)).text.strip(), flush=True)
            await anyio.to_thread.run_sync(sys.stdin.read)


if __name__ == "__main__":
    choice, folder, command, *user = sys.argv[1:]
    if user:
        # Once as root, to load all the modules: the other user may not be able to read this Python.
        anyio.run(main, choice, folder, "")
        anyio.run(anyio.to_thread.run_sync, int)
        socket = os.environ["DOCKER_HOST"].removeprefix("unix://")
        os.setgroups([] if choice == "bubblewrap" else [os.stat(socket).st_gid])
        os.setgid(int(user[0]))
        os.setuid(int(user[0]))
    anyio.run(main, choice, folder, command)
