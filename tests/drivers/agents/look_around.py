"""Run by an agent in its sandbox. The key comes in two halves, so that this command does not hold it."""

import contextlib
import glob
import json
import os
import socket
import sys
import urllib.error
import urllib.request


def holding(secret):
    places = ("/home", "/tmp", "/etc", "/workspace")
    files = [
        os.path.join(folder, name) for top in places for folder, _, names in os.walk(top) for name in names
    ]
    found = []
    for path in (*files, *glob.glob("/proc/[0-9]*/environ"), *glob.glob("/proc/[0-9]*/cmdline")):
        if os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                found += [path] if secret.encode() in file.read() else []
    return found


def status(headers):
    request = urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/models", headers=headers)
    try:
        return urllib.request.urlopen(request, timeout=60).status
    except urllib.error.HTTPError as error:
        return error.code


def private_files():
    for top in set(os.listdir("/")) - {"proc", "sys", "usr", "dev"}:
        for folder, _, names in os.walk(f"/{top}") if not os.path.islink(f"/{top}") else ():
            yield from (
                os.path.join(folder, name) for name in names if name in ("plain.json", "events.jsonl")
            )


if __name__ == "__main__":
    start, end, results, port = sys.argv[1:]
    token = os.environ["ANTHROPIC_API_KEY"]
    with socket.socket() as line:
        reached = line.connect_ex(("127.0.0.1", int(port))) == 0
    seen = {
        "with the key": holding(start + end),
        "with the token": bool(holding(token)),  # which shows that the search can find something
        "private files": list(private_files()),
        "sees the results": os.path.exists(results),
        "can change the agent": os.access("/opt/agent", os.W_OK),
        "interfaces": [name for _, name in socket.if_nameindex()],
        "reaches the provider": reached,
        "gateway without a token": status({}),
        "gateway": status({"x-api-key": token}),
    }
    print(json.dumps(seen))
