"""JSON as the core reads and writes it: strict, bounded in depth, and exact where text is written again."""

import json
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from json.encoder import encode_basestring
from typing import Any, NoReturn

import pydantic_core

from litellm_glm.catalog.limits import MAX_DEPTH, MAX_JSON_KEYS_IN_A_ROW, MAX_JSON_MARKS
from litellm_glm.errors import LimitExceeded
from litellm_glm.strings import slices

Json = dict[str, Any]


class Number(float):
    """A number that keeps its spelling, so that `1.10` and `1e999` survive a repair beside them."""

    __slots__ = ("spelling",)

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _plain_number(spelling: str) -> float:
    value = float(spelling)
    return int(value) if value.is_integer() else value  # JavaScript writes 1.0 back as 1


def _decoder(*, pausing: bool = False, **options: Any) -> json.JSONDecoder:
    """One that is `pausing` calls Python for each object and number, so that other threads get their turn."""
    hooks: Json = {"object_hook": lambda it: it, "parse_int": lambda it: int(it), "parse_float": lambda it: float(it)}
    return json.JSONDecoder(**(hooks if pausing else {}) | options, parse_constant=_refuse_constant)


_DECODERS = {
    (exact, pausing): _decoder(pausing=pausing, **{"parse_float": Number} if exact else {})
    for exact in (False, True)
    for pausing in (False, True)
}
_EXACT_WITH_CONTROLS = _decoder(pausing=True, parse_float=Number, strict=False)
_read_meaning = json.JSONDecoder(parse_float=_plain_number).decode
_write_meaning = json.JSONEncoder(sort_keys=True).encode
_MOST_MARKS_AT_ONCE = 2**19
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_LEVEL_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # as signed bytes
_BATCH = 2**14
_CONSTANTS = {True: "true", False: "false", None: "null"}
_is_object, _is_array = dict.__instancecheck__, list.__instancecheck__
_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} levels deep"


def parse(text: str, *, exact: bool = False) -> Any:
    """The value of a whole JSON text, or ValueError. `exact` keeps the spelling of numbers for `spell`."""
    pausing = _is_crowded(text)
    if not (exact or pausing):
        # The fast parser has our bound on depth, but it refuses half a surrogate pair and does not say where it failed.
        try:
            return pydantic_core.from_json(text, allow_inf_nan=False, cache_strings="keys")
        except ValueError, TypeError:
            pass
    try:
        value = _DECODERS[exact, pausing].decode(text)
    except RecursionError:
        raise LimitExceeded(_TOO_DEEP, fragment=text) from None
    _check_depth(text)
    return value


def parse_leading(text: str, start: int) -> tuple[Any, int]:
    """The exact value that begins at `start`, raw control characters allowed, and where it ends."""
    try:
        value, end = _EXACT_WITH_CONTROLS.raw_decode(text, start)
    except RecursionError:
        raise LimitExceeded(_TOO_DEEP, fragment=text) from None
    _check_depth(text[start:end])
    return value, end


def _outside_strings(text: str) -> Iterator[str]:
    in_string, carried = False, ""
    for part in slices(text):
        part = (carried + part).replace("\\\\", "").replace('\\"', "")
        carried = "\\" if part.endswith("\\") else ""
        between_quotes = part.split('"')
        yield "".join(between_quotes[in_string::2])
        in_string ^= len(between_quotes) % 2 == 0


def _is_crowded(text: str) -> bool:
    """Whether a text has too many keys and values to be parsed without a pause. It raises past the limit."""
    marks = keys = 0
    for part in _outside_strings(text) if len(text) > _MOST_MARKS_AT_ONCE else ():
        if (marks := marks + sum(map(part.count, ",:[{"))) > MAX_JSON_MARKS:
            raise LimitExceeded(f"JSON has more than {MAX_JSON_MARKS:,} keys and values.", fragment=text)
        if (keys := 0 if "{" in part else keys + part.count(":")) > MAX_JSON_KEYS_IN_A_ROW:
            raise LimitExceeded(f"JSON has more than {MAX_JSON_KEYS_IN_A_ROW:,} keys in a row.", fragment=text)
    return marks > _MOST_MARKS_AT_ONCE


def _check_depth(text: str) -> None:
    level = 0
    for part in _outside_strings(text) if text.count("{") + text.count("[") > MAX_DEPTH else ():
        changes = memoryview(part.encode().translate(_LEVEL_CHANGES, _NOT_BRACKETS)).cast("b")
        levels = list(accumulate(changes, initial=level))
        if max(levels) > MAX_DEPTH:
            raise LimitExceeded(_TOO_DEEP, fragment=text)
        level = levels[-1]


def depth(value: object) -> int:
    """Levels of nesting, counted without recursion and no further than one past the limit."""
    return sum(1 for _ in islice(_objects_by_level(value), MAX_DEPTH + 1))


def keys_in(value: object) -> set[str]:
    """The keys of all objects in a parsed value."""
    batches = (batch for level in _objects_by_level(value) for batch in _batches(level))
    return {key for batch in batches for key in set().union(*batch)}


def _batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    """`itertools.batched` makes room for a whole batch, which takes longer than all the work on a small value."""
    rest = iter(items)
    return iter(lambda: list(islice(rest, _BATCH)), [])


def _objects_by_level(value: object) -> Iterator[list[Json]]:
    # Built of `filter` and `chain`, so that no Python code runs for each member of a large value.
    members: Iterable[Any] = [value]
    while True:
        objects: list[Json] = []
        arrays: list[list[Any]] = []
        for batch in _batches(members):
            objects += filter(_is_object, batch)
            arrays += filter(_is_array, batch)
        if not objects and not arrays:
            return
        yield objects
        members = chain.from_iterable(chain(map(dict.values, objects), arrays))


def spell(value: object) -> str:
    """JSON text for a parsed value, laid out as GLM writes it."""
    return _spell(value, MAX_DEPTH).encode(errors="backslashreplace").decode()  # half a pair can only travel escaped


def _spell(value: object, room: int) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if type(value) is int:
        return str(value)
    if not room and isinstance(value, dict | list):
        raise LimitExceeded(_TOO_DEEP)
    if isinstance(value, dict):
        pairs = [f"{encode_basestring(str(key))}: {_spell(item, room - 1)}" for key, item in value.items()]
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join([_spell(item, room - 1) for item in value])}]"
    if isinstance(value, Number):
        return value.spelling
    return _CONSTANTS[value] if isinstance(value, bool | None) else json.dumps(value, ensure_ascii=False)


def meaning(value: object) -> str:
    """A text that two values share exactly if they are the `same`. Stored keys are made of it."""
    if type(value) in (str, int):
        return _write_meaning(value) if isinstance(value, str) else str(value)
    return meaning_of_text(_write_meaning(value))


def meaning_of_text(text: str) -> str:
    if _is_crowded(text):
        value = _decoder(pausing=True, parse_float=_plain_number).decode(text)
        return "".join(json.JSONEncoder(sort_keys=True).iterencode(value))
    return _write_meaning(_read_meaning(text))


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
