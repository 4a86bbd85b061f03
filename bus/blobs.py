"""Large values, stored once under the SHA-256 of their contents."""

import hashlib
import re
from pathlib import Path

from bus.disk import write_whole
from bus.errors import DamagedLog

_DIGEST = re.compile(r"[0-9a-f]{64}")


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stored: set[str] = set()
        self._unsynced: list[Path] = []

    def put(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if digest not in self._stored:
            path = self.path(digest)
            write_whole(path, data)
            self._stored.add(digest)
            self._unsynced.append(path)
        return digest

    def get(self, digest: str) -> bytes:
        path = self.path(digest)
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            raise DamagedLog(f"{path} is missing. Copy the run's folder again, whole.") from None
        if hashlib.sha256(data).hexdigest() != digest:
            raise DamagedLog(f"{path} has changed since it was stored. Copy the run's folder again.")
        return data

    def path(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise DamagedLog(f"{digest[:80]!r} is not the name of a blob in {self.folder}.")
        return self.folder / digest

    def take_unsynced(self) -> list[Path]:
        """The files written since the last call, for the next sync."""
        paths, self._unsynced = self._unsynced, []
        return paths
