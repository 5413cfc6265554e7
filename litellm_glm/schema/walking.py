"""Which parts of a JSON Schema are schemas themselves, and a copy with each of them changed."""

from collections.abc import Callable
from typing import Any

from litellm_glm.schema.jsontext import Json

DEFINITIONS = ("$defs", "definitions")
SCHEMA_MAPS = frozenset(  # keyed by any name
    {"properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies", *DEFINITIONS}
)
DATA_KEYWORDS = frozenset({"const", "default", "enum", "example", "examples", "$vocabulary"})


def rewritten(node: Any, change: Callable[[Json], Json]) -> Any:
    """A copy with `change` applied to every schema in it, innermost first. The caller bounds the depth."""
    if isinstance(node, list):
        return [rewritten(item, change) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {}
    for key, value in node.items():
        if key in SCHEMA_MAPS and isinstance(value, dict):
            copy[key] = {name: rewritten(item, change) for name, item in value.items()}
        else:
            copy[key] = value if key in DATA_KEYWORDS else rewritten(value, change)
    return change(copy)
