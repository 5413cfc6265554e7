"""Exact repairs of keys and value types, where the tool's schema leaves no doubt."""

import re
from typing import Any

from litellm_glm.catalog.deltas import Delta
from litellm_glm.schema import jsontext
from litellm_glm.schema.budget import OverBudget
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.outline import Outline, type_of
from litellm_glm.strings import Lexicon

_TAGS = re.compile(r"</?(?:tool_call|arg_key|arg_value|think)>")
NO_ANSWER = (RecursionError, OverBudget)  # from an outline


def untagged(text: str) -> str:
    # With a function, other threads get their turn between the tags.
    return (_TAGS.sub(lambda _: "", text) if "<" in text else text).strip()


def conform(arguments: Json, outline: Outline) -> tuple[Json, set[Delta]]:
    """The arguments and the repairs made. Only what holds a repair is copied."""
    repairs: set[Delta] = set()
    try:
        return _conformed(arguments, outline, repairs), repairs
    except NO_ANSWER:
        return arguments, set()


def _conformed(value: Any, outline: Outline, repairs: set[Delta]) -> Any:
    allowed = outline.types
    if isinstance(value, str):
        if "string" in allowed or (value := _parsed(value, allowed, repairs)) is None or isinstance(value, str):
            return value
    elif type(value) is int and "string" in allowed and "integer" not in allowed:
        repairs.add(Delta.VALUE_TYPE)
        return str(value)
    if not value or not isinstance(value, list | dict):
        return value
    if isinstance(value, dict) and not value.keys() <= outline.keys.words:
        value = _with_declared_keys(value, outline.keys, repairs)
    members, mended = outline.members_of(value), value
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if (repaired := _conformed(item, members.known.get(key) or members.at(key), repairs)) is not item:
            mended = value.copy() if mended is value else mended
            mended[key] = repaired
    return mended


def _parsed(text: str, allowed: frozenset[str], repairs: set[Delta]) -> object:
    try:
        value = jsontext.parse(text, exact=True)
    except ValueError:
        return text
    if type_of(value) not in allowed:
        return text
    repairs.add(Delta.VALUE_TYPE)
    return value


def _with_declared_keys(value: Json, declared: Lexicon, repairs: set[Delta]) -> Json:
    mended: Json = {}
    for key, item in value.items():
        bare = key if key in declared else untagged(key)
        if bare != key and bare in declared and bare not in value and bare not in mended:
            repairs.add(Delta.KEY_DAMAGED)
            key = bare
        mended[key] = item
    return value if mended.keys() == value.keys() else mended
