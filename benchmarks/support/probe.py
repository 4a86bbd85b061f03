"""Usage: probe.py OUT MODULE ARGUMENTS...

Runs a module as a program, and writes what that one process used to OUT. With PROBE_LAG set, it also
samples how late its event loop is. It imports nothing of fixloop, so that it can wrap a peer too.
"""

import asyncio
import atexit
import json
import os
import resource
import runpy
import sys
import time

TICK = 0.01
lags = []


class Sampling(asyncio.DefaultEventLoopPolicy):
    def new_event_loop(self):
        loop = super().new_event_loop()

        def tick(due):
            lags.append(time.monotonic() - due)
            loop.call_later(TICK, tick, time.monotonic() + TICK)

        loop.call_soon(lambda: tick(time.monotonic()))
        return loop


def write(out):
    used = resource.getrusage(resource.RUSAGE_SELF)
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    figures = {"cpu": used.ru_utime + used.ru_stime, "peak_mb": peak / 1024}
    if lags:
        figures["lag_p99_ms"] = 1000 * sorted(lags)[int(0.99 * len(lags))]
    with open(out, "w") as file:
        json.dump(figures, file)


if __name__ == "__main__":
    atexit.register(write, sys.argv[1])
    if os.environ.get("PROBE_LAG"):
        asyncio.set_event_loop_policy(Sampling())
    sys.argv = sys.argv[2:]
    sys.path[0] = os.getcwd()
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
