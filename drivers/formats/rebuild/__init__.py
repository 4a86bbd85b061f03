"""Blind rebuilds: the agent reads a description of an app and builds it; black-box checks score it."""

from drivers.formats.protocol import TaskFormat
from drivers.formats.rebuild.format import RebuildFormat

FORMAT: TaskFormat = RebuildFormat()

__all__ = ["FORMAT"]
