"""A call's argument text to an object. Only what is certain is repaired: nothing is ever closed or completed."""

import json
import re
from typing import NamedTuple

from litellm_glm.catalog.deltas import Delta
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.schemas import Schema
from litellm_glm.strings import squeezed

# Strings are matched only to be skipped. One may lack its closing quote, or cut text would be scanned again and again.
_STRING_OR_TRAILING_COMMA = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{]\s*,)|,(?=\s*[}\]])', re.DOTALL)
_TRAILING_COMMA = re.compile(r",\s*+[}\]]")
_SPACE = re.compile(r"[ \t\r\n]*")
_MOST_ENCODINGS = 3


class Parsed(NamedTuple):
    value: Json
    text: str  # the host's own, wherever that is sound
    repairs: frozenset[Delta] = frozenset()


def read_arguments(text: str, last_fragment: str = "") -> Parsed | None:
    """None if they cannot be read."""
    unwrapped: frozenset[Delta] = frozenset()
    for _ in range(_MOST_ENCODINGS):
        try:
            value = jsontext.parse(text)
        except ValueError:
            repaired = _mended(text) or (None if _may_be_cut(text) else _restated(text, last_fragment))
            return repaired and repaired._replace(repairs=repaired.repairs | unwrapped)
        if not isinstance(value, str):
            return Parsed(value, text, unwrapped) if isinstance(value, dict) else None
        unwrapped = frozenset({Delta.ARGUMENTS_ENCODED_TWICE})
        text, last_fragment = value.encode(errors="backslashreplace").decode(), ""
    return None


def restated_by_schema(text: str, last_fragment: str, schema: Schema) -> Parsed | None:
    """The last fragment, after `{"a":`, if the schema shows that it is the whole call and not the value of `a`."""
    try:
        nested = jsontext.parse(text + "}")
    except ValueError:
        return None
    whole = _restated(text, last_fragment)
    return whole if whole and schema.fits(whole.value) and schema.fits(whole.value | nested) is False else None


def _mended(text: str) -> Parsed | None:
    """One complete object, or several equal ones, despite trailing commas and raw control characters."""
    cleaned = text
    if _TRAILING_COMMA.search(text):
        cleaned = _STRING_OR_TRAILING_COMMA.sub(lambda found: found[1] or "", text)
    start = _after_space(cleaned, 0)
    try:
        first, first_end = jsontext.parse_leading(cleaned, start)
        end = first_end
        while (end := _after_space(cleaned, end)) < len(cleaned):
            repeat, end = jsontext.parse_leading(cleaned, end)
            if not jsontext.same(first, repeat):
                return None
    except ValueError:
        return None
    if not isinstance(first, dict):
        return None
    repairs = {Delta.TRAILING_COMMA} if cleaned != text else set()
    if cleaned[first_end:].strip():
        repairs.add(Delta.ARGUMENTS_REPEATED)
    mended = cleaned[start:first_end]
    try:
        value = jsontext.parse(mended)
    except ValueError:
        repairs.add(Delta.CONTROL_CHARACTER)
        value = jsontext.parse(mended := jsontext.spell(first))
    return Parsed(value, mended, frozenset(repairs))


def _restated(text: str, last_fragment: str) -> Parsed | None:
    """The last fragment, if it is a whole object and the ones before it were its beginning."""
    if not squeezed(last_fragment).startswith(squeezed(text.removesuffix(last_fragment))):
        return None
    try:
        whole = jsontext.parse(last_fragment)
    except ValueError:
        return None
    return Parsed(whole, last_fragment, frozenset({Delta.ARGUMENTS_REPEATED})) if isinstance(whole, dict) else None


def _may_be_cut(text: str) -> bool:
    """Whether more text could make this valid: `{"a":` and then `{"a":1}` may be a nested object, cut short."""
    try:
        jsontext.parse(text)
    except json.JSONDecodeError as error:
        return error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
    except ValueError:
        pass
    return False


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start
