import pytest

from drivers.formats.protocol import Tools


@pytest.fixture
def tools(sandboxes):
    return Tools(sandboxes, None)
