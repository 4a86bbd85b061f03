"""From a page's three pictures to its blocks of text, without OCR."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects  # type: ignore[import-untyped]

from drivers import images
from drivers.formats.pwp.benchmarks.design2code.camera import SHIFT, Shots

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the page


@dataclass(frozen=True)
class Block:
    text: str  # in lower case
    box: Box
    colour: tuple[int, ...]

    @property
    def area(self) -> float:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    def joined(self, other: "Block") -> "Block":
        a, b = self.box, other.box
        box = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
        colour = tuple((one + two) // 2 for one, two in zip(self.colour, other.colour, strict=True))
        return Block(f"{self.text} {other.text}", box, colour)


@dataclass(frozen=True)
class Page:
    pixels: NDArray[np.uint8]
    blocks: list[Block]


def read(shots: Shots) -> Page:
    """It blocks."""
    pictures = [np.asarray(images.rgb(each)) for each in (shots.plain, shots.painted, shots.shifted)]
    height, width = (min(each.shape[axis] for each in pictures) for axis in (0, 1))
    plain, painted, shifted = (each[:height, :width] for each in pictures)
    labels = _labels(painted, shifted)
    places = find_objects(labels, 16**3)
    blocks: dict[Box, Block] = {}
    for written, number in shots.texts:
        if not places[number]:
            continue
        rows, columns = places[number]
        box = columns.start / width, rows.start / height, columns.stop / width, rows.stop / height
        text = " ".join(written.lower().split())
        if box in blocks:  # an element's text, on both sides of a link
            blocks[box] = replace(blocks[box], text=f"{blocks[box].text} {text}")
        else:
            colour = plain[rows, columns][labels[rows, columns] == number + 1].mean(axis=0)
            blocks[box] = Block(text, box, tuple(map(int, colour)))
    return Page(pictures[0], list(blocks.values()))


def _labels(painted: NDArray[np.uint8], shifted: NDArray[np.uint8]) -> NDArray[np.int16]:
    """For each pixel that is all ink, 1 + the number of its colour. Only text follows the shift."""
    labels, ink = np.ones(painted.shape[:2], np.int16), np.ones(painted.shape[:2], bool)
    for channel, bits in enumerate((8, 4, 0)):
        first, second = painted[..., channel].astype(np.int16), shifted[..., channel]
        step = np.clip((first - 2) >> 4, 0, 15)
        ink &= (np.abs(first - 10 - 16 * step) <= 4) & (np.abs(((first + SHIFT) & 255) - second) <= 8)
        labels += step << bits
    return labels * ink
