"""Cuts a screenshot into the patches of even colour that a person would call its parts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

EVEN = 4  # the most that a channel varies over 3×3 pixels of one patch; a gradient stays below it
SMALLEST = 64  # pixels in a patch
BLOCK = 20  # no stroke of a letter holds a square of this side
LONG = 120  # nor is one this long
# A slanted stripe fills little of a large mask. Once such masks have this many pixels, the rest are texture.
MAX_MASKED, SPARSE = 2**28, 16


@dataclass(frozen=True)
class Patch:
    """`mask` is its even pixels, and lies one pixel inside its box: an edge is never even."""

    x: int
    y: int
    mask: Mask
    colour: tuple[int, int, int]

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.x - 1, self.y - 1, self.mask.shape[1] + 2, self.mask.shape[0] + 2

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.mask.shape[0]), slice(self.x, self.x + self.mask.shape[1])

    @cached_property
    def is_region(self) -> bool:
        """Whether it is a block, a button or a frame, and so cannot be part of a letter in any font."""
        height, width = self.mask.shape
        if height >= 10 and width >= max(30, 1.5 * height):
            middle = slice(width // 4, -width // 4)
            if self.mask[:2, middle].any(0).all() and self.mask[-2:, middle].any(0).all():
                return True
        return any(_holds(self.mask, *shape) for shape in ((BLOCK, BLOCK), (2, LONG), (LONG, 2)))

    @property
    def interior(self) -> Mask:
        """The patch with whatever it surrounds."""
        inside = np.ones_like(self.mask)
        for axis in (0, 1):
            inside &= np.logical_or.accumulate(self.mask, axis)
            inside &= np.flip(np.logical_or.accumulate(np.flip(self.mask, axis), axis), axis)
        return inside


def evenness(image: Pixels) -> Mask:
    """The pixels whose eight neighbours have their colour. The picture's border counts as an edge."""
    high, low = image, image
    for _ in range(2):
        high = np.maximum(np.maximum(high[:-2], high[1:-1]), high[2:]).swapaxes(0, 1)
        low = np.minimum(np.minimum(low[:-2], low[1:-1]), low[2:]).swapaxes(0, 1)
    calm = (high - low) <= EVEN
    even = np.zeros(image.shape[:2], bool)
    even[1:-1, 1:-1] = calm[..., 0] & calm[..., 1] & calm[..., 2]
    return even


def patches(image: Pixels, even: Mask, most: int | None = None) -> list[Patch]:
    """The connected parts of `even`, largest first. They are joined run by run, not pixel by pixel."""
    width = even.shape[1]
    changes = np.flatnonzero(np.diff(even.ravel(), prepend=False))  # no run crosses the uneven border
    starts, ends = changes[::2], changes[1::2]
    if not len(starts):
        return []
    labels = _join(starts, ends, width)
    areas = np.bincount(labels, ends - starts)
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(len(areas) + 1))
    found: list[Patch] = []
    room = MAX_MASKED
    for label in sorted(np.flatnonzero(areas >= SMALLEST), key=lambda one: -areas[one]):
        runs = order[bounds[label] : bounds[label + 1]]
        rows, lefts = np.divmod(starts[runs], width)
        rights = lefts + ends[runs] - starts[runs]
        x, y = int(lefts.min()), int(rows[0])
        down, across = int(rows[-1]) - y + 1, int(rights.max()) - x + 1
        if down * across > SPARSE * areas[label] and (room := room - down * across) < 0:
            continue
        edges = np.zeros((down, across), bool)
        edges[rows - y, lefts - x] = edges[rows - y, rights - x] = True
        mask = np.logical_xor.accumulate(edges, 1)[:, :-1]
        red, green, blue = np.median(image[rows, (lefts + rights) // 2], axis=0)
        found.append(Patch(x, y, mask, (int(red), int(green), int(blue))))
        if len(found) == most:
            break
    return found


def _join(starts: NDArray[np.intp], ends: NDArray[np.intp], width: int) -> NDArray[np.intp]:
    """For each run, the first run of its patch."""
    first = np.searchsorted(ends, starts - width, "right")
    counts = np.maximum(np.searchsorted(starts, ends - width, "left") - first, 0)
    below = np.repeat(np.arange(len(starts)), counts)
    above = np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    labels = np.arange(len(starts))
    while (labels[above] != labels[below]).any():
        one, other = labels[above], labels[below]
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while ((shorter := labels[labels]) != labels).any():
            labels = shorter
    return labels


def _holds(mask: Mask, height: int, width: int) -> bool:
    """Whether a full rectangle of this size fits in the mask."""
    for length in (height, width):
        covered = 1
        while covered < length:
            step = min(covered, length - covered)
            mask = mask[step:] & mask[:-step]
            covered += step
        mask = mask.T
    return bool(mask.any())
