import pytest

from drivers.formats.protocol import Tools
from tests.drivers.formats.pwp.repository.support import Bench
from tests.support.sandboxes import opened


@pytest.fixture
async def bench(tmp_path):
    async with opened("bubblewrap") as driver:
        yield Bench(Tools(driver, None), tmp_path)
