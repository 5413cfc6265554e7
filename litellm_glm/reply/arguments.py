"""A call's argument text to an object. Only what is certain is repaired: nothing is ever closed or completed."""

import json
import re

from litellm_glm import jsontext
from litellm_glm.deltas import Delta
from litellm_glm.jsontext import Json
from litellm_glm.schemas import Schema

# Strings are matched only to be skipped. One may lack its closing quote, or cut text would be scanned again and again.
_STRING_OR_TRAILING_COMMA = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?|[\[{]\s*,)|,(?=\s*[}\]])', re.DOTALL)
_SPACE = re.compile(r"[ \t\r\n]*")
_MOST_ENCODINGS = 3


def read_arguments(text: str, last_fragment: str, met: set[Delta]) -> tuple[Json, str] | None:
    """The object and its JSON text, which is the host's own wherever that is sound. None if it cannot be read."""
    for _ in range(_MOST_ENCODINGS):
        try:
            value = jsontext.parse(text)
        except ValueError:
            repaired = _mended(text, met) or _restated(text, last_fragment, met)
            return None if repaired is None else (jsontext.parse(repaired), repaired)
        if not isinstance(value, str):
            return (value, text) if isinstance(value, dict) else None
        met.add(Delta.ARGUMENTS_ENCODED_TWICE)
        text, last_fragment = value.encode(errors="backslashreplace").decode(), ""
    return None


def _mended(text: str, met: set[Delta]) -> str | None:
    """One complete object, or several equal ones, despite trailing commas and raw control characters."""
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
    if cleaned != text:
        met.add(Delta.TRAILING_COMMA)
    if cleaned[first_end:].strip():
        met.add(Delta.ARGUMENTS_REPEATED)
    try:
        jsontext.parse(cleaned[start:first_end])
    except ValueError:
        met.add(Delta.CONTROL_CHARACTER)
        return jsontext.spell(first)
    return cleaned[start:first_end]


def restated_by_schema(text: str, last_fragment: str, schema: Schema, met: set[Delta]) -> tuple[Json, str] | None:
    """The last fragment, after `{"a":`, if the schema shows that it is the whole call and not the value of `a`."""
    try:
        nested, whole = jsontext.parse(text + "}"), jsontext.parse(last_fragment)
    except ValueError:
        return None
    if not (isinstance(whole, dict) and _begins_again(text, last_fragment)):
        return None
    if not schema.fits(whole) or schema.fits(whole | nested) is not False:
        return None
    met.add(Delta.ARGUMENTS_REPEATED)
    return whole, last_fragment


def _begins_again(text: str, last_fragment: str) -> bool:
    return "".join(last_fragment.split()).startswith("".join(text.removesuffix(last_fragment).split()))


def _restated(text: str, last_fragment: str, met: set[Delta]) -> str | None:
    """The last fragment, if it is the whole call and the ones before it were its beginning."""
    if not _begins_again(text, last_fragment) or _may_be_cut(text):
        return None
    try:
        whole = isinstance(jsontext.parse(last_fragment), dict)
    except ValueError:
        return None
    if whole:
        met.add(Delta.ARGUMENTS_REPEATED)
    return last_fragment if whole else None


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
