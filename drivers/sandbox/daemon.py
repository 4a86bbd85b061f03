"""Finds the Docker daemon, without importing a client for one that is not there."""

import os
from pathlib import Path

from bus.errors import SandboxError

GET_DOCKER = "Install and start Docker Engine or Docker Desktop, or point DOCKER_HOST at a daemon."
SYSTEM_SOCKETS = ("/var/run/docker.sock", "/run/docker.sock")
USER_SOCKETS = (
    ".docker/run/docker.sock",
    ".docker/desktop/docker.sock",
    ".colima/default/docker.sock",
    ".orbstack/run/docker.sock",
)


def find_daemon() -> str:
    host = os.environ.get("DOCKER_HOST") or _usual_socket()
    if host.startswith("unix://"):
        path = host.removeprefix("unix://")
        if not os.path.exists(path):
            raise SandboxError(f"DOCKER_HOST names {path}, which does not exist. {GET_DOCKER}")
        if not os.access(path, os.R_OK | os.W_OK):
            raise SandboxError(
                f"You may not use {path}. Run `sudo usermod -aG docker $USER` and log in again, "
                "or use rootless Docker."
            )
    elif not host.startswith(("tcp://", "http://", "https://")):
        raise SandboxError(f"DOCKER_HOST must begin with unix:// or tcp://, but it is {host!r}.")
    return host


def _usual_socket() -> str:
    sockets = [*SYSTEM_SOCKETS, *(str(Path.home() / name) for name in USER_SOCKETS)]
    if rootless := os.environ.get("XDG_RUNTIME_DIR"):
        sockets.append(f"{rootless}/docker.sock")
    present = [path for path in sockets if os.path.exists(path)]
    if not present:
        raise SandboxError(f"There is no socket at {sockets[0]} or in the other usual places. {GET_DOCKER}")
    return "unix://" + next((path for path in present if os.access(path, os.W_OK)), present[0])
