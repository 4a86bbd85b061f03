"""Real sandbox drivers for tests. Docker is only ever the daemon that FIXLOOP_TEST_DOCKER_HOST names."""

import os
from contextlib import asynccontextmanager

import pytest

from drivers.sandbox.choose import open_driver

DRIVERS = ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)]


def docker_environment():
    """What a `fixloop` process needs in its environment to use the test daemon. Skips without one."""
    host = os.environ.get("FIXLOOP_TEST_DOCKER_HOST")
    if not host:
        pytest.skip("FIXLOOP_TEST_DOCKER_HOST names no Docker daemon; .ci/with-docker starts one")
    base = os.environ.get("FIXLOOP_BASE_IMAGE")
    return {"DOCKER_HOST": host, **({"FIXLOOP_BASE_IMAGE": base} if base else {})}


@asynccontextmanager
async def opened(name, progress=lambda _: None):
    with pytest.MonkeyPatch.context() as patch:
        if name != "bubblewrap":
            patch.setenv("DOCKER_HOST", docker_environment()["DOCKER_HOST"])
        async with open_driver(name, progress) as driver:
            patch.undo()
            yield driver


@pytest.fixture
async def sandboxes():
    async with opened("bubblewrap") as driver:
        yield driver


@pytest.fixture(params=DRIVERS)
async def any_sandboxes(request):
    async with opened(request.param) as driver:
        yield driver


@pytest.fixture
def docker_env():
    return docker_environment()
