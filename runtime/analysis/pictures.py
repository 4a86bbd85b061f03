"""Pictures that may be published. Their kind is read from their bytes, since an agent names what it likes."""

import re

from bus.blobs import Blobs
from bus.errors import DamagedLog

# No SVG, which can hold scripts.
_KINDS = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.DOTALL
)


class Pictures:
    """Collects those that are asked for. `files` holds them by name."""

    def __init__(self, blobs: Blobs) -> None:
        self.files: dict[str, bytes] = {}
        self._blobs = blobs
        self._names: dict[str, str | None] = {}

    def name(self, blob: str) -> str | None:
        """None if the blob is lost, or is not a picture."""
        if blob not in self._names:
            try:
                data = self._blobs.get(blob)
            except DamagedLog:
                data = b""
            kind = _KINDS.match(data)
            name = self._names[blob] = f"{blob[:24]}.{kind.lastgroup}" if kind else None
            if name:
                self.files[name] = data
        return self._names[blob]
