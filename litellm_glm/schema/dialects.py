"""What generators write and the standard lacks, said in the standard's terms. Only the validator sees the result."""

import re
from collections.abc import Callable
from urllib.parse import quote, unquote

import jsonschema_rs

from litellm_glm.schema.jsontext import Json

_NULL = {"type": "null"}
_REMARKS = ("contentEncoding", "contentMediaType")  # older drafts check them, more strictly than generators mean
_MAY_REFUSE_NULL = ("$ref", "allOf", "anyOf", "oneOf", "not", "const")
# ISO 8601, which pydantic and zod read, has the signs and fractions that the standard's grammar lacks.
_DURATION = re.compile(
    r"[-+]?P(?=.)(?:\d++Y)?(?:\d++M)?(?:\d++W)?(?:\d++D)?(?:T(?=.)(?:\d++H)?(?:\d++M)?(?:\d++(?:\.\d++)?S)?)?", re.A
)


def _with_or_without_zone(name: str) -> Callable[[str], bool]:
    """Models write local times, and pydantic reads them."""
    fits = jsonschema_rs.validator_for({"format": name}, validate_formats=True).is_valid
    return lambda text: fits(text) or fits(f"{text}Z")


FORMATS = {name: _with_or_without_zone(name) for name in ("date-time", "time")}
FORMATS["duration"] = lambda text: bool(_DURATION.fullmatch(text))


def in_standard_form(node: Json) -> Json:
    """One schema, without regard to those inside it."""
    # Generators put a class's name into a reference as it is, be that `Page[Item]` or Chinese.
    if isinstance(reference := node.get("$ref"), str) and reference.startswith("#/"):
        node = node | {"$ref": "#" + quote(unquote(reference[1:]), safe="/$", errors="replace")}
    if node.get("format") == "uri":
        node = node | {"format": "iri"}  # both generators mean a URL in any script
    node = {key: value for key, value in node.items() if key not in _REMARKS}
    return _with_null_allowed(node)


def _with_null_allowed(node: Json) -> Json:
    """OpenAPI writes an optional value as `nullable`, and OpenAI's guide as the type `null` beside an `enum`."""
    types = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
    nullable = node.get("nullable") is True
    if (nullable or "null" in types) and isinstance(node.get("enum"), list) and None not in node["enum"]:
        node = node | {"enum": [*node["enum"], None]}
    if not nullable:
        return node
    if "type" in node and "null" not in types:
        node = node | {"type": [*types, "null"]}
    # All else stays in its place, where a reference may point.
    rules = {key: node[key] for key in _MAY_REFUSE_NULL if key in node}
    if not rules:
        return node
    branches = rules["anyOf"] if rules.keys() == {"anyOf"} and isinstance(rules["anyOf"], list) else [rules]
    return {key: value for key, value in node.items() if key not in rules} | {"anyOf": [*branches, _NULL]}
