"""Holds a design spec against screenshots of the original. It blocks."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bus.authoring import Scene
from bus.blobs import Blobs
from drivers import images
from drivers.checks.sdk import Colour
from drivers.web.oracle import distance
from drivers.web.regions import Pixels, evenness

TOLERANCE = 2.5  # ΔE: half of what `looks_like` allows, so that a builder who follows the spec has room
LINE = 24  # pixels of one colour in a row that make a border, and not the soft edge of a letter
RIM = 6

# Three digits only in backticks, since "#123" may be a number and "#add" a selector.
_CODE = re.compile(r"(?<![\w&/])#[0-9a-f]{6}(?![\w-])|(?<=`)#[0-9a-f]{3}(?=`)", re.IGNORECASE)
_COLUMNS = ("x", "y", "width", "height")


def colours_in(design: str) -> list[str]:
    return list(dict.fromkeys(code.lower() for code in _CODE.findall(design)))


def unseen(design: str, scenes: Sequence[Scene], blobs: Blobs) -> list[str]:
    """What the spec says that no screenshot bears out."""
    pictures = [
        np.asarray(images.rgb(blobs.get(blob))) for blob in dict.fromkeys(scene.picture for scene in scenes)
    ]
    inks = np.array([Colour.of(ink) for scene in scenes for ink in scene.inks], np.uint8).reshape(-1, 3)
    palette = np.concatenate([inks, *map(_solid_colours, pictures)])
    problems = {}
    for code in colours_in(design):
        apart = distance(palette, Colour.of(code))
        if not (apart <= TOLERANCE).any():
            nearest = Colour(*palette[apart.argmin()].tolist())
            problems[code] = (
                f"{code} is in no screenshot of the original. "
                f"The nearest real colour is {nearest} (ΔE {apart.min():.1f})."
            )
    misplaced = [
        problem
        for part, box, code in _filled_boxes(design)
        if code not in problems and (problem := _misplaced(part, box, code, pictures))
    ]
    return [*problems.values(), *misplaced]


def _packed(pixels: Pixels) -> NDArray[np.uint32]:
    return np.asarray(pixels.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32))


def _unpacked(codes: NDArray[np.uint32]) -> Pixels:
    return np.stack([codes >> 16, codes >> 8, codes], -1).astype(np.uint8)


def _solid_colours(pixels: Pixels) -> Pixels:
    packed = _packed(pixels)
    found = [packed[evenness(pixels)]]
    for lines in (packed.ravel(), packed.T.ravel()):
        starts = np.flatnonzero(np.concatenate([[True], lines[1:] != lines[:-1]]))
        found.append(lines[starts[np.diff(starts, append=len(lines)) >= LINE]])
    return _unpacked(np.unique(np.concatenate(found)))


def _filled_boxes(design: str) -> Iterator[tuple[str, list[int], str]]:
    """The rows of Markdown tables that give a part one fill and a whole box."""
    header: list[str] = []
    for line in design.split("\n"):
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if "|" not in line or not header:
            header = [cell.lower() for cell in cells] if "|" in line else []
            continue
        row = dict(zip(header, cells, strict=False))
        sides = [re.fullmatch(r"([0-9]{1,5})(\.[0-9]+)?( ?px)?", row.get(name, "")) for name in _COLUMNS]
        box = [int(side[1]) for side in sides if side]
        if len(box) == 4 and len(codes := colours_in(row.get("fill", ""))) == 1:
            yield cells[0], box, codes[0]


def _misplaced(part: str, box: list[int], code: str, pictures: Sequence[Pixels]) -> str | None:
    """A part shows its fill over much of its box or, if other parts cover it, along its rim."""
    x, y, width, height = box
    areas = [area for picture in pictures if (area := picture[y : y + height, x : x + width]).size]
    where = f"{part} is said to be {code} at ({x}, {y}) with size {width}×{height}"
    if not areas:
        return f"{where}, which is outside every screenshot."
    for area in areas:
        codes, places = np.unique(_packed(area), return_inverse=True)
        filled = (distance(_unpacked(codes), Colour.of(code)) <= TOLERANCE)[places].reshape(area.shape[:2])
        rim = np.ones_like(filled)
        rim[RIM:-RIM, RIM:-RIM] = False
        if filled.mean() >= 0.4 or filled[rim].mean() >= 0.4:
            return None
    codes, counts = np.unique(_packed(areas[0]), return_counts=True)
    return f"{where}, but that box is mostly {Colour(*_unpacked(codes)[counts.argmax()].tolist())}."
