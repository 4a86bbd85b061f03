"""PwP-Bench: rows of JSON, each a task of one benchmark. benchmark.py says how to add a benchmark."""

from drivers.formats.protocol import TaskFormat
from drivers.formats.pwp.format import PwPFormat

FORMAT: TaskFormat = PwPFormat()

__all__ = ["FORMAT"]
