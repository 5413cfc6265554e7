"""Strings that a schema allows, and that also read as JSON. Trying both readings against it tells which is meant."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

from litellm_glm.core.reply.values import allows_type
from litellm_glm.errors import LimitExceeded
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.schemas import Schema

# A value's keys, with None for any place in a list, and the type that it reads as. All rows of a list are read alike.
Place = tuple[tuple[str | None, ...], type]

_MOST_TRIES = 64
_JSON_STARTS = tuple("[{ntf-0123456789")
_UNREAD = object()


def fitting_once_parsed(arguments: Json, schema: Schema) -> Json | None:
    """Arguments that miss the schema, with the fewest strings parsed that make them fit. None if in doubt."""
    places = list(dict.fromkeys(_places(arguments, ())))
    tries = _MOST_TRIES
    for count in range(1, len(places) + 1):
        choices = list(islice(combinations(places, count), tries + 1))
        if (tries := tries - len(choices)) < 0:
            choices, tries = [tuple(places)], 0  # a server that sends every value as a string is the likely cause
        fitting = [each for choice in choices if fits_exact(each := _parsed(arguments, (), set(choice)), schema)]
        if fitting or not tries:
            return fitting[0] if len(fitting) == 1 else None
    return None


def as_the_template_means(arguments: Json, schema: Schema) -> Json:
    """Markup's values, as null, a list or an object wherever that fits too.

    The chat template writes a string raw and all else as JSON, so that is the likelier meaning. It is not for a number
    or a boolean: `007` and `true` are common strings.
    """
    for key, text in islice(arguments.items(), _MOST_TRIES):
        value = _read(text)
        if isinstance(value, list | dict | None):
            trial = arguments | {key: value}
            # If another value misses the schema anyway, only the type can tell.
            if fits_exact(trial, schema) or (
                allows_type(arguments, key, value, schema) and not fits_exact(arguments, schema)
            ):
                arguments = trial
    return arguments


def fits_exact(arguments: Json, schema: Schema) -> bool:
    return schema.fits(jsontext.parse(jsontext.spell(arguments))) is True  # the validator does not know exact numbers


def _read(value: object) -> object:
    if not (isinstance(value, str) and value.lstrip().startswith(_JSON_STARTS)):
        return _UNREAD
    try:
        return jsontext.parse(value, exact=True)
    except ValueError, LimitExceeded:
        return _UNREAD


def _places(value: object, keys: tuple[str | None, ...]) -> Iterator[Place]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _places(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from _places(item, (*keys, None))
    elif (read := _read(value)) is not _UNREAD:
        yield keys, type(read)


def _parsed(value: Any, keys: tuple[str | None, ...], chosen: set[Place]) -> Any:
    if isinstance(value, dict):
        return {key: _parsed(item, (*keys, key), chosen) for key, item in value.items()}
    if isinstance(value, list):
        return [_parsed(item, (*keys, None), chosen) for item in value]
    read = _read(value)
    return read if (keys, type(read)) in chosen else value
