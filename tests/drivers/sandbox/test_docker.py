import io
import subprocess
import tarfile
import uuid
from pathlib import Path

import aiodocker
import anyio
import pytest

from bus.errors import InputError, SandboxError
from bus.settings import Limits
from drivers.sandbox import orphans
from drivers.sandbox.choose import open_driver
from drivers.sandbox.context import pack
from drivers.sandbox.protocol import Mount, SandboxSpec
from tests.support.sandboxes import opened

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client(docker_env, monkeypatch, tmp_path):
    monkeypatch.setenv("FIXLOOP_CACHE", str(tmp_path / "cache"))
    async with aiodocker.Docker(docker_env["DOCKER_HOST"]) as client:
        yield client


@pytest.fixture
async def own(client):
    async with opened("docker") as driver:
        return await driver.prepare(None, Limits())


def context(folder, text):
    (folder / "context").mkdir()
    (folder / "context/Dockerfile").write_text(text)
    return folder / "context"


def test_a_context_is_hashed_by_what_dockerignore_leaves(tmp_path):
    def packed():
        archive = io.BytesIO()
        return pack(tmp_path, archive), tarfile.open(fileobj=archive).getnames()

    with pytest.raises(InputError, match="no Dockerfile"):
        packed()
    for name in ("Dockerfile", "src/a.py", "src/a.log", "tests/hidden.py", "tests/shown.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / ".dockerignore").write_text(
        "\ufeff# note\r\n/tests/\r\n!tests/sh?wn.py\r\n**/*.log\r\nDocker*"
    )
    digest, names = packed()
    assert names == [".dockerignore", "Dockerfile", "src", "src/a.py", "tests/shown.py"]
    (tmp_path / "src/a.py").touch()
    (tmp_path / "tests/hidden.py").write_text("changed")
    assert packed()[0] == digest
    (tmp_path / "src/a.py").write_text("changed")
    assert packed()[0] != digest


@pytest.mark.slow
async def test_auto_prefers_docker_and_describes_it(own, docker_env, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", docker_env["DOCKER_HOST"])
    async with open_driver("auto", print) as driver:
        assert await driver.prepare(None, Limits()) == own
    assert (own.driver, own.image[:8], own.image_digest[:7]) == ("docker", "fixloop:", "sha256:")


@pytest.mark.slow
async def test_an_image_asked_for_twice_at_once_is_built_once_and_keeps_its_settings(own, tmp_path):
    word, said, tags = uuid.uuid4().hex, [], []
    steps = (
        f'FROM {own.image}\nENV WORD={word}\nRUN mkdir /app && touch /app/given\nUSER 9\nENTRYPOINT ["false"]'
    )
    folder = context(tmp_path, steps)

    async def build(driver):
        tags.append(await driver.build_image(folder))

    async with opened("docker", said.append) as one, opened("docker", said.append) as other:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(build, one)
            tasks.start_soon(build, other)
        async with one.start(SandboxSpec(image=tags[0], workdir="/app")) as sandbox:
            assert (await sandbox.run("echo $WORD *")).text == f"{word} given\n"
    assert tags[0] == tags[1]
    assert sum(line.startswith("Building") for line in said) == 1


@pytest.mark.slow
async def test_a_failed_build_shows_its_last_output(own, tmp_path):
    async with opened("docker") as driver:
        with pytest.raises(SandboxError, match="broke at 42"):
            await driver.build_image(
                context(tmp_path, f"FROM {own.image}\nRUN echo broke at $((6*7)); exit 1")
            )


@pytest.mark.slow
async def test_an_absent_image_is_pulled_and_one_without_python_is_refused(client, own):
    # The registry runs in a container, since the daemon has a loopback of its own.
    command = ["python3", "-c", Path(__file__).with_name("registry.py").read_text()]
    config = {"Image": own.image, "Cmd": command, "HostConfig": {"NetworkMode": "host"}}
    registry, said = await client.containers.run(config), []
    try:
        with anyio.fail_after(120):
            while not (lines := await registry.log(stdout=True)):
                await anyio.sleep(0.05)
        async with opened("docker", said.append) as driver:
            with pytest.raises(SandboxError, match="has no working python3"):
                await driver.prepare(f"127.0.0.1:{int(lines[0])}/bare", Limits())
            with pytest.raises(SandboxError, match="could not pull"):
                await driver.prepare(f"127.0.0.1:{int(lines[0])}/absent", Limits())
        assert said[0].startswith("Pulling")
    finally:
        await registry.delete(force=True)


@pytest.mark.slow
async def test_a_container_is_labelled_and_removed_and_leaves_no_set_id_file(client, own, tmp_path):
    async with opened("docker") as driver:
        async with driver.start(SandboxSpec([Mount(tmp_path, "/workspace", True)])) as sandbox:
            await sandbox.run("touch tool; chmod 4755 tool")
            mine = {"label": [f"{name}={value}" for name, value in orphans.owner_labels().items()]}
            assert await client.containers.list(filters=mine)
        assert not (tmp_path / "tool").stat().st_mode & 0o4000
    with anyio.fail_after(120):
        while await client.containers.list(all=True, filters=mine):
            await anyio.sleep(0.05)


@pytest.mark.slow
async def test_only_the_orphans_of_a_dead_harness_are_removed(client, own):
    with subprocess.Popen(["true"]) as gone:
        pass
    live = orphans.owner_labels()
    dead = {**live, orphans.PROCESS: str(gone.pid)}
    owners = {"live": live, "dead": dead, "remote": {**dead, orphans.PLACE: "elsewhere"}, "stranger": {}}
    test = uuid.uuid4().hex
    for name, labels in owners.items():
        await client.containers.create(
            {"Image": own.image, "Cmd": ["true"], "Labels": {**labels, test: name}}
        )
    async with opened("docker"):
        left = await client.containers.list(all=True, filters={"label": [test]})
    for container in left:
        await container.delete()
    assert {container["Labels"][test] for container in left} == {"live", "remote", "stranger"}
