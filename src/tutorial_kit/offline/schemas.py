"""A neutral value for any JSON schema."""

import math
from typing import Any

from ..model.exchange import Schema
from .tickets import label

_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00",
    "duration": "PT0S",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def fill(root: Schema, text: str, known: dict[str, Any]) -> Any:
    """A value that fits the schema: `known` fields where it has them, and `text` for strings."""

    def value(schema: Schema, known: dict[str, Any]) -> Any:
        if "$ref" in schema:
            return value(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], known)
        if "const" in schema or schema.get("nullable"):
            return schema.get("const")
        if choices := schema.get("anyOf") or schema.get("any_of") or schema.get("oneOf"):
            return None if {"type": "null"} in choices else value(choices[0], known)
        if labels := schema.get("enum"):
            return label(text, labels)
        match str(schema.get("type", "string")).lower():
            case "object":
                # A field with a default is left out, because that default need not fit its type.
                return {
                    name: known[name] if name in known else value(field, {})
                    for name, field in schema.get("properties", {}).items()
                    if name in known or name in schema.get("required", []) or "enum" in field
                }
            case "array":
                items = [schema.get("items", {})] * int(schema.get("minItems", 0))
                return [value(item, {}) for item in schema.get("prefixItems", items)]
            case "boolean":
                return False
            case "null":
                return None
            case "integer" | "number" as kind:
                return _number(schema, whole=kind == "integer")
        words = text[: int(schema.get("maxLength", 200))].ljust(
            int(schema.get("minLength", 0)), "."
        )
        return _FORMATS.get(schema.get("format", ""), words)

    return value(root, known)


def _number(schema: Schema, whole: bool) -> float:
    """The allowed number that is nearest to zero."""
    above, below = (
        schema.get("exclusiveMinimum", -math.inf),
        schema.get("exclusiveMaximum", math.inf),
    )
    step = schema.get("multipleOf") or (1 if whole else min(1, (below - above) / 2))
    low = max(schema.get("minimum", -math.inf), above + step)
    high = min(schema.get("maximum", math.inf), below - step)
    number: float = min(max(0, low), high)
    return math.ceil(number / step) * step if "multipleOf" in schema else number
