"""Where fixloop keeps things for the user."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """Downloads and installs, all of which can be made again."""
    return _place("FIXLOOP_CACHE", "XDG_CACHE_HOME", ".cache")


def config_dir() -> Path:
    """The user's own rosters."""
    return _place("FIXLOOP_CONFIG", "XDG_CONFIG_HOME", ".config")


def _place(own: str, standard: str, default: str) -> Path:
    if chosen := os.environ.get(own):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get(standard) or Path.home() / default) / "fixloop"
