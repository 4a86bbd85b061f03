"""A small agent that speaks ACP: it asks leave, asks its model once, and runs the answer as a command."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def prompt(params):
    options = [{"optionId": "no", "kind": "reject_once"}, {"optionId": "yes", "kind": "allow_once"}]
    send(id="leave", method="session/request_permission", params={"options": options})
    assert json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"] == "yes"
    store = Path.home() / params["sessionId"]
    messages = [*json.loads(store.read_text()), {"role": "user", "content": params["prompt"][0]["text"]}]
    store.write_text(json.dumps(messages))
    body = json.dumps({"model": sys.argv[1], "messages": messages}).encode()
    request = urllib.request.Request(os.environ["URL"], body, {"authorization": os.environ["KEY"]})
    command = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    sys.stdout.buffer.write(b'{"method": "session/update", "params": "%s"}\n' % (b"\xff" * 20 * 2**20))
    if subprocess.run(command, shell=True).returncode:
        return {"error": {"code": -32603, "message": "The command failed."}}
    return {"result": {"stopReason": "end_turn"}}


def answer(method, params):
    if method == "initialize":
        return {
            "result": {
                "protocolVersion": 1,
                "agentCapabilities": {"loadSession": "FORGETS" not in os.environ},
            }
        }
    if method == "session/new":
        (Path.home() / "only").write_text("[]")
        return {"result": {"sessionId": "only"}}
    return prompt(params) if method == "session/prompt" else {"result": None}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        send(id=request["id"], **answer(request["method"], request["params"]))
