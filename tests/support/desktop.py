import os
from pathlib import Path

import pytest

from drivers.desktop import kit

needs_desktop = pytest.mark.skipif(not kit.is_installed(), reason=kit.NOT_SET_UP)


def keep(picture, name):
    """With FIXLOOP_TEST_SHOTS naming a folder, what the tests saw can be looked at."""
    if folder := os.environ.get("FIXLOOP_TEST_SHOTS"):
        picture.save(Path(folder, f"{name}.png"))
    return picture
