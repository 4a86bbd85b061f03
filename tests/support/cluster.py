"""A real Dask cluster on loopback. Dask looks for its own address by routing outwards, so whatever uses
this runs in a network namespace of its own: see `isolated`."""

import os
import subprocess
import sys
from contextlib import contextmanager

from tests.support.loop import ROOT

ADDRESS = "tcp://127.0.0.1:8786"


def isolated(*command):
    """The command, in a new network namespace that has only loopback."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return [
        "unshare",
        "--net",
        *as_root,
        "sh",
        "-ec",
        'ip link set lo up; exec "$@"',
        "sh",
        *map(str, command),
    ]


@contextmanager
def dask_cluster(folder):
    """Yields a function that starts one more worker and returns its process."""
    processes = []

    def start(module, *arguments, env=None):
        command = [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1", "--no-dashboard"]
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
        with (folder / f"dask-{len(processes)}.log").open("w") as log:
            processes.append(
                subprocess.Popen([*command, *arguments], env=environment, stdout=log, stderr=log)
            )
        return processes[-1]

    def add_worker(env=None):
        own = str(folder / f"worker-{len(processes)}")
        flags = ("--no-nanny", "--nthreads", "1", "--local-directory", own, "--preload", "tests.support.loop")
        return start("dask_worker", ADDRESS, *flags, "--dashboard-address", "127.0.0.1:0", env=env)

    try:
        start("dask_scheduler", "--port", "8786", "--dashboard-address", "127.0.0.1:0")
        yield add_worker
    finally:
        for process in processes:
            process.kill()
            process.wait()


def wait_for_workers(count):
    script = (
        f"import distributed; distributed.Client({ADDRESS!r}, timeout=200).wait_for_workers({count}, 200)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
