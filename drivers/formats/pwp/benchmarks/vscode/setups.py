"""The set-up functions that rows may name. Each gives the files of the work folder."""

import io
from collections.abc import Callable


def setup_standard() -> dict[str, bytes]:
    return {}


def setup_document_with_text() -> dict[str, bytes]:
    return {"document.txt": b"The first line of text.\nA second line, with more text and then some text.\n"}


def setup_code_file() -> dict[str, bytes]:
    return {"code.py": b"".join(b"line%d\n" % number for number in range(1, 12))}


def setup_background_image() -> dict[str, bytes]:
    from PIL import Image, ImageOps

    sky = ImageOps.colorize(Image.linear_gradient("L").resize((1920, 1080)), "midnightblue", "coral")
    sky.save(photo := io.BytesIO(), "JPEG")
    return {"background.jpg": photo.getvalue()}


SETUPS: dict[str, Callable[[], dict[str, bytes]]] = {
    name: function for name, function in globals().items() if name.startswith("setup_")
}
