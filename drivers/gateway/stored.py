"""A request's values as the log holds them: images and large values are replaced by references to blobs."""

import base64
from typing import Any

from bus.blobs import Blobs
from bus.log import to_json
from drivers.models.wires.base import DATA_URL, Json, loads

LARGE = 16 * 1024
_REF = "$blob"


def store(value: Any, blobs: Blobs) -> Any:
    if isinstance(value, str):
        if found := DATA_URL.match(value):
            return _binary(found[0], value[found.end() :], blobs)
        return {_REF: blobs.put(value.encode()), "as": "text"} if len(value) >= LARGE else value
    if isinstance(value, list):
        return [store(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    if _REF in value:  # an agent's own key of that name must not be taken for a reference
        return store_json(to_json(value), blobs)
    binary = value.get("type") == "base64" and isinstance(value.get("data"), str)
    return {
        key: _binary("", item, blobs) if binary and key == "data" else store(item, blobs)
        for key, item in value.items()
    }


def store_json(data: bytes, blobs: Blobs) -> Json:
    return {_REF: blobs.put(data), "as": "json"}


def _binary(prefix: str, text: str, blobs: Blobs) -> Json:
    """An image is stored as its file, so that it can be opened, and is stored once for every protocol."""
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError:
        data = None
    if data is None or base64.b64encode(data).decode() != text:
        return {_REF: blobs.put((prefix + text).encode()), "as": "text"}
    return {_REF: blobs.put(data), "as": "base64", "prefix": prefix}


def restore(value: Any, blobs: Blobs) -> Any:
    if isinstance(value, list):
        return [restore(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    if _REF not in value:
        return {key: restore(item, blobs) for key, item in value.items()}
    data = blobs.get(value[_REF])
    if value["as"] == "base64":
        return value["prefix"] + base64.b64encode(data).decode()
    return loads(data) if value["as"] == "json" else data.decode()
