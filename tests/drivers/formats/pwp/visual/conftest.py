import pytest


@pytest.fixture(autouse=True)
def _without_clip(monkeypatch):
    """Whatever weights this machine has."""
    monkeypatch.setenv("FIXLOOP_CLIP", "none")
