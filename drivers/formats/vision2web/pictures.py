"""Pictures as models take them: small, marked, and cut up where a page is tall. All of it blocks."""

import io
import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from drivers import images

if TYPE_CHECKING:
    from PIL import Image, ImageFont

# Providers shrink what is larger than about this, and refuse what is much larger.
WIDTH, TILE_HEIGHT = 1456, 1500
MAX_TILES = 9  # two pages go in one request, and more than 20 pictures meet tighter limits
MAX_SIDE, MAX_BYTES = 7900, 3_500_000

Mark = tuple[int, Sequence[float]]  # a number, and the box of its control


def tile_count(width: int, height: int, most: int = MAX_TILES) -> int:
    return min(most, math.ceil(height * min(1, WIDTH / width) / TILE_HEIGHT))


def tiles(data: bytes, most: int = MAX_TILES) -> list[bytes]:
    """JPEGs of the picture from top to bottom. One that needs too many is shrunk, so nothing is cut off."""
    picture = images.rgb(data)
    count = tile_count(*picture.size, most)
    picture = _scaled(picture, min(WIDTH / picture.width, count * TILE_HEIGHT / picture.height))
    edges = [round(n * picture.height / count) for n in range(count + 1)]
    return [_jpeg(picture.crop((0, edges[n], picture.width, edges[n + 1]))) for n in range(count)]


def shrunk(data: bytes, width: int = WIDTH, marks: Iterable[Mark] = ()) -> bytes:
    """A JPEG of a screenshot. Marks are drawn on this copy, never on the page."""
    from PIL import ImageDraw

    fitted, original_width = _fitted(data)
    picture = _scaled(fitted, width / fitted.width).copy()
    scale, pen = picture.width / original_width, ImageDraw.Draw(picture)
    for number, box in marks:
        left, top, across, down = (value * scale for value in box)
        pen.rectangle((left, top, left + across, top + down), outline="#e6007e")
        corner = max(0, left), max(0, top - 13)
        pen.rectangle((*corner, corner[0] + 8 * len(str(number)) + 2, corner[1] + 13), fill="#e6007e")
        pen.text((corner[0] + 1, corner[1] - 1), str(number), fill="white", font=_font())
    return _jpeg(picture)


@lru_cache(maxsize=12)
def _fitted(data: bytes) -> "tuple[Image.Image, int]":
    """A screenshot is shown first to the agent and then to the judge, and decoded once."""
    original = images.rgb(data)
    return _scaled(original, min(WIDTH / original.width, TILE_HEIGHT / original.height)), original.width


@cache
def _font() -> "ImageFont.FreeTypeFont | ImageFont.ImageFont":
    from PIL import ImageFont

    return ImageFont.load_default(13)


def _scaled(picture: "Image.Image", scale: float) -> "Image.Image":
    from PIL import Image

    if scale >= 1:
        return picture
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, Image.Resampling.HAMMING)


def _jpeg(picture: "Image.Image") -> bytes:
    saved = io.BytesIO()
    picture.save(saved, "JPEG", quality=78, optimize=True)
    return saved.getvalue()
