"""The pictures of an issue, and the binary files that a test patch cannot carry."""

import hashlib
import json
import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import msgspec

from bus.errors import InputError
from drivers.formats.pwp.benchmark import Origin
from drivers.formats.pwp.benchmarks.swe.rows import Row
from drivers.formats.pwp.repository.checkout import ISSUE

if TYPE_CHECKING:
    from drivers.setup.fetch import Fetcher

# The kinds that models take.
_KINDS = {".png": rb"\x89PNG", ".jpg": rb"\xff\xd8\xff", ".gif": rb"GIF8", ".webp": rb"RIFF....WEBP"}


class Binary(msgspec.Struct):
    path: str
    url: str | None = None


class Assets(msgspec.Struct):
    problem_statement: list[str] | None = None
    test_patch: list[Binary] | None = None
    patch: list[Binary] | None = None

    @property
    def binaries(self) -> dict[str, str]:
        return {each.path: each.url for each in (self.test_patch or []) + (self.patch or []) if each.url}


def declared(row: Row, where: object) -> Assets:
    try:
        given = (
            json.loads(row.image_assets or "{}") if isinstance(row.image_assets, str) else row.image_assets
        )
        assets = msgspec.convert(given or {}, Assets)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}, field image_assets: {error}. Correct it.") from None
    assets.problem_statement = list(dict.fromkeys((assets.problem_statement or []) + (row.images or [])))
    return assets


def pictures(row: Row, origin: Origin) -> dict[str, Path]:
    """By their place in the workspace, in the order of the row."""
    found = {}
    for number, source in enumerate(declared(row, origin).problem_statement or (), 1):
        file = _need(source, origin)
        with file.open("rb") as opened:
            start = opened.read(12)
        kind = next((kind for kind, mark in _KINDS.items() if re.match(mark, start, re.DOTALL)), ".bin")
        found[f"{ISSUE}/image-{number}{'.svg' if b'<svg' in start or b'<?xml' in start else kind}"] = file
    return found


def is_shown(name: str) -> bool:
    return PurePosixPath(name).suffix in _KINDS


def binaries(row: Row, origin: Origin) -> dict[str, Path]:
    return {f"assets/{path}": _need(url, origin) for path, url in declared(row, origin).binaries.items()}


async def download(row: Row, folder: Path, fetcher: "Fetcher") -> None:
    assets = declared(row, row.instance_id)
    for url in (*(assets.problem_statement or ()), *assets.binaries.values()):
        await fetcher.save(url, folder / _place(url))


def _place(source: str) -> str:
    return f"assets/{hashlib.sha256(source.encode()).hexdigest()[:24]}" if "://" in source else source


def _need(source: str, origin: Origin) -> Path:
    if "://" not in source:
        return origin.need(source)
    if found := origin.find(_place(source)):
        return found
    raise InputError(
        f"{origin} needs {source}, which is not at {origin.folder / _place(source)}. "
        "Save it there, or run `fixloop setup --task swebench_mm`."
    )
