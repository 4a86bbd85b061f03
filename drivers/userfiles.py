"""The one reader of files that people write, however their editor saved them."""

import codecs
import difflib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect as shapes

from bus.errors import InputError

T = TypeVar("T")

MAX_BYTES = 16 * 2**20
MAX_ROWS_BYTES = 2 * 2**30

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def find(folder: Path, name: str) -> Path | None:
    """The entry of this name in any letter case."""
    if (folder / name).exists():
        return folder / name
    if not folder.is_dir():
        return None
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name.lower()), None)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The way out of a name that is not among the choices."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Use one of: {', '.join(known[:30])}{', …' if len(known) > 30 else ''}."


def decode(data: bytes, where: object) -> str:
    """Text with plain newlines, from UTF-8 or from any Unicode encoding that announces itself."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}, line {line} is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{where} is not UTF-8 text: it holds NUL bytes. Save the file as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        if not path.is_file():
            raise InputError(f"{path} is {'not a file' if path.exists() else 'missing'}. Check the path.")
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit // 2**20} MB. Split or shorten it.")
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        data = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Flatten it.") from None
    return convert(data, kind, path)


def read_json(path: Path, kind: type[T]) -> T:
    return convert(_parse_json(read_text(path), path), kind, path)


def read_rows(path: Path) -> Iterator[tuple[int, Any]]:
    """Each row with the line that it starts on, from a JSON list or from one JSON value after another."""
    text = read_text(path, MAX_ROWS_BYTES)
    gap = re.compile(r"[\s\ufeff]*")
    at = gap.match(text).end()  # type: ignore[union-attr]
    listed = text.startswith("[", at)
    if listed:
        at, gap = at + 1, re.compile(r"\s*,?\s*")
    line, counted = 1, 0
    while (at := gap.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        if listed and text[at] == "]" and not text[at + 1 :].strip():
            return
        try:
            row, at = json.JSONDecoder().raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            why = error.msg if isinstance(error, json.JSONDecodeError) else "it is too large or too deep"
            raise InputError(f"{path}, line {line} is not valid JSON: {why}. Correct that row.") from error
        yield line, row
    if listed:
        raise InputError(f"{path} ends before its list does. Get the whole file, or add the closing ].")


def convert(data: object, kind: type[T], where: object) -> T:
    """Check parsed data against a type. Keys and fixed choices may be in any case, with - for _."""
    try:
        return msgspec.convert(_respell(data, shapes.type_info(kind), where, ""), kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$")
        place = f", field {field.strip('.`')}" if field else ""
        problem = problem.replace("Object missing required field", "Add the missing field").rstrip(".")
        raise InputError(f"{where}{place}: {problem}.") from error
    except RecursionError:
        raise InputError(f"{where} is nested too deeply. Flatten it.") from None


def _parse_json(text: str, path: Path) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno} is not valid JSON: {error.msg}. Correct it."
        ) from error
    except (ValueError, RecursionError):
        raise InputError(f"{path} holds a value that is too large or too deep. Simplify it.") from None


def _plain(word: str) -> str:
    return re.sub(r"[-_ ]", "", word.lower())


def _respell(data: Any, shape: shapes.Type, where: object, at: str) -> Any:
    match shape:
        case shapes.Metadata():
            return _respell(data, shape.type, where, at)
        case shapes.UnionType():
            for option in shape.types:
                data = _respell(data, option, where, at)
            return data
        case shapes.StructType() if isinstance(data, dict):
            return _respell_fields(data, shape, where, at)
        case shapes.CollectionType() if isinstance(data, list):
            return [_respell(item, shape.item_type, where, f"{at}[{n}]") for n, item in enumerate(data)]
        case shapes.DictType() if isinstance(data, dict):
            return {key: _respell(item, shape.value_type, where, f"{at}.{key}") for key, item in data.items()}
        case shapes.LiteralType() if isinstance(data, str):
            choices = {_plain(value): value for value in shape.values if isinstance(value, str)}
            if choices and _plain(data) not in choices:
                way_out = suggest(data, choices.values())
                raise InputError(f"{where}, field {at.lstrip('.')}: {data!r} is not allowed. {way_out}")
            return choices.get(_plain(data), data)
    return data


def _respell_fields(data: dict[str, Any], shape: shapes.StructType, where: object, at: str) -> object:
    fields = {_plain(field.encode_name): field for field in shape.fields}
    respelt: dict[str, Any] = {}
    for key, value in data.items():
        name = f"{at}.{key}".lstrip(".")
        if field := fields.get(_plain(key)):
            if field.encode_name in respelt:
                raise InputError(f"{where}: field {name} is given twice. Keep one.")
            respelt[field.encode_name] = _respell(value, field.type, where, name)
        elif shape.forbid_unknown_fields and key != shape.tag_field:
            way_out = suggest(key, (field.encode_name for field in shape.fields))
            raise InputError(f"{where}: there is no field {name}. {way_out}")
        else:
            respelt[key] = value
    return respelt
