"""Faults in CSS. Each is well beyond the visual oracle's default tolerances."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from drivers.mutants.mutant import Edit, Fault
from drivers.mutants.sources import ancestors, excerpt, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

SHIFT_PIXELS = 16
SHIFT_CHANNEL = 72

_PAINTS = re.compile(r"--.*|color|background(-color|-image)?|fill")
_MEASURES = re.compile(r"width|height|gap|top|left|(margin|padding)(-top|-left)?")
_PIXELS = re.compile(r"(\d+)px")


def faults(root: "Node") -> Iterator[Fault]:
    for declaration in (node for node in walk(root) if node.type == "declaration"):
        name, *values = declaration.named_children
        rule = next((up for _, up in ancestors(declaration) if up.type == "rule_set"), None)
        where = f" of {excerpt(rule.children[0])}" if rule else ""
        paints, measures = (pattern.fullmatch(text_of(name).lower()) for pattern in (_PAINTS, _MEASURES))
        if text_of(name) == "display" and list(map(text_of, values[:1])) == ["none"]:
            edit = Edit(values[0].start_byte, values[0].end_byte, "revert")
            yield Fault("never-hidden", f"`display: none`{where} has no effect", edit)
        for node in (node for value in values for node in walk(value)):
            old = text_of(node)
            if paints and (new := _other_colour(node)):
                words = f"{text_of(name)}{where} becomes {new}, from {excerpt(node)}"
                yield Fault("shifted-colour", words, Edit(node.start_byte, node.end_byte, new))
            elif measures and node.type == "integer_value" and (pixels := _PIXELS.fullmatch(old)):
                new = f"{int(pixels[1]) + SHIFT_PIXELS}px"
                words = f"{old} becomes {new} in {text_of(name)}{where}"
                yield Fault("shifted-size", words, Edit(node.start_byte, node.end_byte, new))


def _other_colour(node: "Node") -> str | None:
    from PIL import ImageColor

    if node.type not in ("color_value", "call_expression", "plain_value"):
        return None
    try:
        red, green, blue, *alpha = ImageColor.getrgb(text_of(node))
    except ValueError:
        return None
    # Channels move against each other, so that the hue changes too, even that of a grey.
    shifts = (SHIFT_CHANNEL, -SHIFT_CHANNEL // 2, SHIFT_CHANNEL)
    channels = zip((red, green, blue), shifts, strict=True)
    moved = [old + shift if 0 <= old + shift <= 255 else old - shift for old, shift in channels]
    return f"#{bytes([*moved, *(min(one, 255) for one in alpha)]).hex()}"
