"""A value made to fit a JSON Schema. `pattern`, `not` and conditionals are not followed."""

import math
from typing import Any

from litellm_glm.testing.raw import Json

_FULL_DEPTH = 4  # deeper than this only what is required is made, which ends recursive schemas
_MAX_DEPTH = 24
_MAX_ITEMS = 1000
_MAX_CHARACTERS = 100_000
_FORMATS = {
    "date": "2026-01-15",
    "date-time": "2026-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "email": "user@example.com",
    "uri": "https://example.com/",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}


def example_of(schema: Json) -> Any:
    """None for a schema that is not valid."""
    try:
        return _example(schema, schema, 0)
    except TypeError, ValueError, LookupError, AttributeError, ArithmeticError:
        return None


def _example(schema: object, root: Json, depth: int) -> Any:
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return None
    if "$ref" in schema:
        return _example(_resolve(schema["$ref"], root), root, depth + 1)
    if "const" in schema:
        return schema["const"]
    if listed := schema.get("enum") or schema.get("examples"):
        return listed[0]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        nullable = {"type": "null"} in options
        return None if nullable and depth > _FULL_DEPTH else _example(options[0], root, depth + 1)
    if "allOf" in schema:
        values = [_example(part, root, depth + 1) for part in schema["allOf"]]
        objects = [value for value in values if isinstance(value, dict)]
        return {key: item for value in objects for key, item in value.items()} if objects else next(iter(values), None)

    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            properties = schema.get("properties", {})
            names: Any = schema.get("required", properties if depth == 0 else [])
            return {name: _example(properties.get(name, {}), root, depth + 1) for name in names}
        case "array":
            length = max(schema.get("minItems", 0), min(int(depth <= _FULL_DEPTH), schema.get("maxItems", 1)))
            items = schema.get("prefixItems") or [schema.get("items", {})] * min(length, _MAX_ITEMS)
            return [_example(item, root, depth + 1) for item in items]
        case "string":
            text = "example".ljust(min(schema.get("minLength", 0), _MAX_CHARACTERS), "x")[: schema.get("maxLength")]
            return _FORMATS.get(schema.get("format", ""), text)
        case "integer" | "number":
            return _number(schema)
        case "boolean":
            return True
    return None


def _number(schema: Json) -> float:
    step = schema.get("multipleOf", 1)
    above, below = schema.get("exclusiveMinimum", -math.inf), schema.get("exclusiveMaximum", math.inf)
    low, high = max(above, schema.get("minimum", -math.inf)), min(below, schema.get("maximum", math.inf))
    nearest = round(min(max(3, low), high) / step) * step
    fitting = (n for n in (nearest, nearest + step, nearest - step) if low <= n <= high and above < n < below)
    number: float = next(fitting, (low + high) / 2)
    return number


def _resolve(reference: str, root: Json) -> object:
    target: object = root
    for key in reference.split("/")[1:]:
        target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target
