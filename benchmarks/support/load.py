"""A scripted model for load, and fixloop as a measured process. The task's scorer costs nothing."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import anyio

from bus.usage import Usage
from drivers.models.scripted import Say
from tests.support.loop import ROOT, plain_task, run_flags

PROBE = Path(__file__).with_name("probe.py")


def worker(calls, command="echo 1 > app/one.txt", delay=0.0):
    """Each conversation is `calls` calls: a bash command in all but the last."""

    async def script(request):
        if delay:
            await anyio.sleep(delay)
        step = sum(message["role"] == "assistant" for message in request.body["messages"])
        request.body = {"model": request.model, "step": step}  # or the server would keep every request
        usage = Usage(100, 0, 0, 100)
        if step + 1 >= calls:
            return Say("Done.", usage=usage)
        return Say(calls=[("bash", {"command": command})], usage=usage)

    return script


def job_arguments(folder, url, runs, *more):
    task = plain_task(folder / "plain", {"one": "1"})
    return [
        "run",
        task,
        *run_flags(url, "--repeats", runs, "--max-steps", 1000, "--out", folder / "results", *more),
    ]


def measure(folder, python, module, arguments, env=None, during=None):
    """CPU and peak memory of that process alone, and wall time."""
    out = folder / "probe.json"
    environment = os.environ | {"PYTHONPATH": str(ROOT) if python == sys.executable else ""} | (env or {})
    began = time.monotonic()
    with (folder / "output").open("w+") as output:
        command = [python, PROBE, out, module, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        extra = during(process) if during else {}
        if process.wait():
            output.seek(0)
            sys.exit(output.read()[-3000:])
    return json.loads(out.read_text()) | {"wall": time.monotonic() - began} | extra


def measure_ours(folder, arguments, **more):
    return measure(folder, sys.executable, "tests.support.loop", arguments, **more)


def reports(folder):
    return [json.loads(path.read_text()) for path in folder.glob("results/*/*/report.json")]
