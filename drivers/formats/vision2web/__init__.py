"""Vision2Web: static pages, frontends and full-stack sites, judged by a GUI agent and a vision model."""

from drivers.formats.protocol import TaskFormat
from drivers.formats.vision2web.format import Vision2WebFormat

FORMAT: TaskFormat = Vision2WebFormat()

__all__ = ["FORMAT"]
