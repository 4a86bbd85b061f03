"""Pictures as a provider takes them. One that it refuses would fail every later call of the conversation."""

import base64
import io
import math
from typing import NamedTuple

from bus.blobs import Blobs
from bus.message import Image
from bus.usage import Wire
from drivers import images


class _Limits(NamedTuple):
    side: int
    pixels: int
    size: int


# Anthropic's limit on a side falls from 8,000 to 2,000 with the 21st picture, and it counts 5 MB in base64.
# The lower limit is kept from the start, since a change to an earlier message costs the cache.
_ANTHROPIC = _Limits(2000, 2000 * 2000, 3_750_000)
_OTHERS = _Limits(65_000, 25_000_000, 15_000_000)
_TAKEN = {"PNG": "image/png", "JPEG": "image/jpeg", "WEBP": "image/webp"}


def encoded(image: Image, blobs: Blobs, wire: Wire) -> tuple[str, str]:
    """The media type, and the picture in base64."""
    media_type, data = fitted(image.media_type, blobs.get(image.blob), wire)
    return media_type, base64.b64encode(data).decode()


def data_url(image: Image, blobs: Blobs, wire: Wire) -> str:
    return "data:{};base64,{}".format(*encoded(image, blobs, wire))


def fitted(media_type: str, data: bytes, wire: Wire) -> tuple[str, bytes]:
    """The same bytes if they fit, under their true type. What cannot be read is left to the provider."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    limits = _ANTHROPIC if wire == "messages" else _OTHERS
    try:
        with images.opened(data, images.MAX_PIXELS) as opened:
            width, height = opened.size
            scale = min(1, limits.side / max(width, height), math.sqrt(limits.pixels / (width * height)))
            if scale == 1 and len(data) <= limits.size and opened.format in _TAKEN:
                return _TAKEN[opened.format], data
            kind = "JPEG" if opened.format == "JPEG" else "PNG"
            ImageOps.exif_transpose(opened, in_place=True)
            whole = Pillow.new("RGB", opened.size, "white")
            whole.paste(opened, mask=opened.convert("RGBA") if opened.has_transparency_data else None)
    except images.BadPicture:
        return media_type, data
    while True:
        size = (max(int(whole.width * scale), 1), max(int(whole.height * scale), 1))
        written = io.BytesIO()
        whole.resize(size, Pillow.Resampling.LANCZOS).save(written, kind, quality=90)
        if written.tell() <= limits.size:
            return _TAKEN[kind], written.getvalue()
        kind, scale = "JPEG", scale * (0.8 if kind == "JPEG" else 1)
