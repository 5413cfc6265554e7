"""JSON as the core reads and writes it: strict, bounded in depth, and exact where text is written again."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NoReturn

import pydantic_core

from litellm_glm.catalog.limits import MAX_DEPTH
from litellm_glm.errors import LimitExceeded

Json = dict[str, Any]


class Number(float):
    """A number that keeps its spelling, so that `1.10` and `1e999` survive a repair beside them."""

    __slots__ = ("spelling",)

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_EXACT = json.JSONDecoder(parse_float=Number, parse_constant=_refuse_constant)
_EXACT_WITH_CONTROLS = json.JSONDecoder(parse_float=Number, parse_constant=_refuse_constant, strict=False)
_PLAIN = json.JSONDecoder(parse_constant=_refuse_constant)
_is_object, _is_array = dict.__instancecheck__, list.__instancecheck__
_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} levels deep"


def parse(text: str, *, exact: bool = False) -> Any:
    """The value of a whole JSON text, or ValueError. `exact` keeps the spelling of numbers for `spell`."""
    if not exact:
        # The fast parser has our bound on depth, but it refuses half a surrogate pair and does not say where it failed.
        try:
            return pydantic_core.from_json(text, allow_inf_nan=False)
        except ValueError, TypeError:
            pass
    try:
        value = (_EXACT if exact else _PLAIN).decode(text)
    except RecursionError:
        raise LimitExceeded(_TOO_DEEP, fragment=text) from None
    _check_depth(value, text)
    return value


def parse_leading(text: str, start: int) -> tuple[Any, int]:
    """The exact value that begins at `start`, raw control characters allowed, and where it ends."""
    try:
        value, end = _EXACT_WITH_CONTROLS.raw_decode(text, start)
    except RecursionError:
        raise LimitExceeded(_TOO_DEEP, fragment=text) from None
    _check_depth(value, text[start:end])
    return value, end


def _check_depth(value: object, text: str) -> None:
    if text.count("{") + text.count("[") > MAX_DEPTH and depth(value) > MAX_DEPTH:
        raise LimitExceeded(_TOO_DEEP, fragment=text)


def depth(value: object) -> int:
    """Levels of nesting, counted without recursion and no further than one past the limit."""
    return sum(1 for _ in islice(_objects_by_level(value), MAX_DEPTH + 1))


def keys_in(value: object) -> set[str]:
    """The keys of all objects in a parsed value."""
    return {key for objects in _objects_by_level(value) for key in set().union(*objects)}


def _objects_by_level(value: object) -> Iterator[list[Json]]:
    # Built of `filter` and `chain`, so that no Python code runs for each member of a large value.
    members: list[Any] = [value]
    while True:
        objects, arrays = list(filter(_is_object, members)), list(filter(_is_array, members))
        if not objects and not arrays:
            return
        yield objects
        members = list(chain(*map(dict.values, objects), *arrays))


def spell(value: object) -> str:
    """JSON text for a parsed value, laid out as GLM writes it."""
    if depth(value) > MAX_DEPTH:
        raise LimitExceeded(_TOO_DEEP)
    return _spell(value)


def _spell(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_spell(str(key))}: {_spell(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ", ".join([_spell(item) for item in value]) + "]"
    if isinstance(value, Number):
        return value.spelling
    # Half a surrogate pair can only travel escaped.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def encode(value: object) -> bytes:
    """Compact JSON bytes for the wire."""
    try:
        return pydantic_core.to_json(value)
    except pydantic_core.PydanticSerializationError:
        # Text cut inside an emoji holds half a surrogate pair, which only the standard library can write.
        return json.dumps(value, separators=(",", ":")).encode()


def decode(content: bytes) -> Any:
    """The value of JSON bytes from the wire, or None if they are not JSON."""
    try:
        return parse(content.decode())
    except ValueError:
        return None


def same(left: object, right: object) -> bool:
    """Whether two parsed values mean the same. Unlike `==`, it tells true from 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right, strict=False))
    return left == right and isinstance(left, bool) == isinstance(right, bool)
