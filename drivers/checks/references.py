"""A dataset's reference screenshots. They stay with the harness: no sandbox ever holds one."""

import re
from pathlib import Path

from bus.disk import write_whole
from drivers.userfiles import find
from drivers.web.faults import Misuse


class References:
    """When `recording`, the first use of each name writes it, and later uses compare as usual."""

    def __init__(self, folder: Path, recording: bool = False) -> None:
        self.folder = folder
        self.recording = recording
        self.recorded: set[str] = set()

    def path(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.@-]{0,99}", name):
            raise Misuse(f"{name!r} cannot name a reference: use letters, digits, dots and hyphens")
        file = f"{name.removesuffix('.png')}.png"
        return find(self.folder, file) or self.folder / file

    def read(self, name: str) -> bytes:
        try:
            return self.path(name).read_bytes()
        except OSError as error:
            raise Misuse(f"the reference {name} cannot be read: {error.strerror}") from error

    def wants(self, name: str) -> bool:
        return self.recording and name not in self.recorded

    def record(self, name: str, picture: bytes) -> None:
        write_whole(self.path(name), picture)
        self.recorded.add(name)
