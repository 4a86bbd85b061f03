import os

import hypothesis
import pytest

pytest_plugins = ["tests.support.sandboxes"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def _own_surroundings(tmp_path_factory):
    """No test sees the user's keys, rosters or Docker daemon."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "OPENAI_", "CLAUDE_")) or name.endswith("_API_KEY"):
                patch.delenv(name)
        folder = tmp_path_factory.mktemp("surroundings")
        patch.setenv("FIXLOOP_CONFIG", str(folder / "config"))
        patch.setenv("DOCKER_HOST", f"unix://{folder}/no-daemon.sock")
        yield
