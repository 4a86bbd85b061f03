"""JSON schemas in the narrow form that providers enforce."""

from collections.abc import Mapping
from typing import Any

from bus.log import to_json
from drivers.models.wires.base import Json

_KEPT = ("type", "enum", "const", "description", "$ref")


def is_closed(schema: object) -> bool:
    """Whether every value has a stated shape. A mapping with free keys has none, and cannot be enforced."""
    if not isinstance(schema, Mapping) or not any(key in schema for key in (*_KEPT[:3], "$ref", "anyOf")):
        return False
    if schema.get("type") == "object" and ("properties" not in schema or schema.get("additionalProperties")):
        return False
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", ()),
    ]
    if schema.get("type") == "array":
        inner.append(schema.get("items"))
    return all(map(is_closed, inner))


def strict(schema: Mapping[str, Any]) -> Json:
    """Require every field of a closed schema. Bounds that not all providers take move into descriptions."""
    if "$ref" in schema and "$defs" not in schema:
        return {"$ref": schema["$ref"]}
    narrow: Json = {}
    bounds: Json = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            narrow[key] = {name: strict(inner) for name, inner in value.items()}
        elif key == "anyOf":
            narrow[key] = [strict(inner) for inner in value]
        elif key == "items":
            narrow[key] = strict(value)
        elif key in _KEPT:
            narrow[key] = value
        elif key not in ("title", "default", "required", "additionalProperties", "discriminator"):
            bounds[key] = value
    if "properties" in narrow:
        narrow |= {"required": list(narrow["properties"]), "additionalProperties": False}
    if "type" not in narrow and all(isinstance(choice, str) for choice in narrow.get("enum", [None])):
        narrow["type"] = "string"
    if bounds:
        narrow["description"] = f"{narrow.get('description', '')} {to_json(bounds).decode()}".strip()
    return narrow
