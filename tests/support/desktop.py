import pytest

from drivers.desktop import kit

needs_desktop = pytest.mark.skipif(not kit.is_installed(), reason=kit.NOT_SET_UP)
