"""The one way to open a picture. Pillow is imported on first use, and all of it blocks."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bus.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 8192 * 16384  # the widest window, and the tallest picture that Chromium draws
MAX_COMPARED_PIXELS = 8192 * 8192  # the visual oracle holds a picture many times over
MAX_FILE_BYTES = 256 * 2**20

# Pillow would try some forty readers, one of which starts Ghostscript.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")


class BadPicture(InputError):
    """Its message follows the picture's name."""


class HugePicture(BadPicture):
    """Known from the header, before a pixel is decoded."""


def rgb(source: bytes | Path, most: int = MAX_PIXELS) -> "Image":
    with opened(source, most) as picture:
        picture.load()
        return picture if picture.mode == "RGB" else picture.convert("RGB")


def measure(path: Path) -> tuple[int, int]:
    """The size of a picture that is whole."""
    try:
        with opened(path, MAX_PIXELS) as picture:
            size = picture.size
            picture.draft("L", (1, 1))  # a JPEG is read to its end, but hardly decoded
            picture.load()
            return size
    except BadPicture as error:
        raise type(error)(f"{path} {error}") from error


def require_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise HugePicture(f"is larger than {MAX_FILE_BYTES // 2**20} MB. Use a smaller one.")


def require_size(width: int, height: int, most: int) -> None:
    if width * height > most:
        raise HugePicture(
            f"measures {width:,} × {height:,}, over the limit of {most // 10**6} million pixels. "
            "Use a smaller one."
        )


@contextmanager
def opened(source: bytes | Path, most: int) -> Iterator["Image"]:
    import PIL.Image

    try:
        require_bytes(len(source) if isinstance(source, bytes) else source.stat().st_size)
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with PIL.Image.open(file, formats=_FORMATS) as picture:
            require_size(*picture.size, most)
            yield picture
    except PIL.Image.DecompressionBombError as error:
        raise HugePicture(f"has over {most // 10**6} million pixels. Use a smaller one.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise BadPicture(
            "is not a whole picture in PNG, JPEG, WebP, GIF or BMP. "
            "Get it again; Git LFS may have left a pointer."
        ) from error
