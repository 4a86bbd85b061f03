"""Helpers for looking at sandboxes from the outside."""

import os
import subprocess
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio

PATIENCE = 120


def marker():
    """A time to `sleep` for, by which that process is found."""
    return f"900.{uuid.uuid4().int % 10**12}"


def processes(mark):
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if Path("/proc", entry, "cmdline").read_bytes() == f"sleep\0{mark}\0".encode():
                found.append(int(entry))
    return found


def relay_of(pid):
    """The host's id of process 1 in the sandbox that `pid` is in."""
    while True:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        if status["NSpid"].split()[-1] == "1":
            assert len(status["NSpid"].split()) > 1
            return pid
        pid = int(status["PPid"])


async def eventually(condition):
    with anyio.fail_after(PATIENCE):
        while not condition():
            await anyio.sleep(0.02)


async def everything(stream):
    return b"".join([data async for data in stream])


@contextmanager
def file_server(folder, host="127.0.0.2", tls=None):
    """Yields its URL and the requests that it gets. 127.0.0.2 is reached only through the proxy."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=folder)

        def log_request(self, *_):
            requests.append(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((host, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://{host}:{server.server_port}", requests
        finally:
            server.shutdown()


def call(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout
