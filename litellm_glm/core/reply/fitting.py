"""Strings that a schema allows, and that also read as JSON. Trying both readings against it tells which is meant."""

from collections import defaultdict
from itertools import combinations, islice
from typing import Any

from litellm_glm.core.reply.values import NO_ANSWER
from litellm_glm.core.request.tools import Tool
from litellm_glm.errors import LimitExceeded
from litellm_glm.schema import jsontext
from litellm_glm.schema.budget import current_budget
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.outline import type_of
from litellm_glm.schema.schemas import Schema

# A value's keys, with None for any place in a list, and the type that it reads as. All rows of a list are read alike.
_Place = tuple[tuple[str | None, ...], str]
_Site = tuple[Any, str | int, str, object]  # a list or an object, a key in it, the string there, and what that reads as

_MOST_TRIES = 64
_SWAP = 2e-7  # seconds of the budget, for trying one string
_JSON_STARTS = tuple("[{ntf-0123456789")
_UNREAD = object()


def fitting_once_parsed(text: str, schema: Schema) -> str | None:
    """Arguments that miss the schema, with the fewest strings parsed that make them fit. None if in doubt."""
    arguments = jsontext.parse(text)
    sites = _sites(arguments, exact=False)
    tries = _MOST_TRIES
    for count in range(1, len(sites) + 1):
        choices = list(islice(combinations(sites, count), tries + 1))
        if (tries := tries - len(choices)) < 0:
            choices, tries = [tuple(sites)], 0  # a server that sends every value as a string is the likely cause
        fitting = []
        for choice in choices:
            if (fits := _fits_with([site for place in choice for site in sites[place]], arguments, schema)) is None:
                return None
            fitting += [choice] * fits
        if len(fitting) == 1:
            sites = _sites(arguments := jsontext.parse(text, exact=True), exact=True)
            _put([site for place in fitting[0] for site in sites[place]], parsed=True)
            return jsontext.spell(arguments)
        if fitting or not tries:
            break
    return None


def as_the_template_means(text: str, tool: Tool) -> str:
    """Markup's values, as null, a list or an object wherever that fits too.

    The chat template writes a string raw and all else as JSON, so that is the likelier meaning. It is not for a number
    or a boolean: `007` and `true` are common strings.
    """
    arguments, meant = jsontext.parse(text), {}
    for key, given in list(islice(arguments.items(), _MOST_TRIES)):
        if isinstance(value := _read(given, exact=False), list | dict | None) and (
            _fits_with([(arguments, key, given, value)], arguments, tool.schema)
            # If another value misses the schema anyway, only the type can tell.
            or (_allows_type(arguments, key, value, tool) and not tool.schema.fits(arguments))
        ):
            arguments[key], meant[key] = value, _read(given, exact=True)
    return jsontext.spell(jsontext.parse(text, exact=True) | meant) if meant else text


def _allows_type(arguments: Json, key: str, value: object, tool: Tool) -> bool:
    try:
        return type_of(value) in tool.outline.members_of(arguments).at(key).types
    except NO_ANSWER:
        return False


def _fits_with(sites: list[_Site], arguments: Json, schema: Schema) -> bool | None:
    current_budget().left -= len(sites) * _SWAP
    _put(sites, parsed=True)
    fits = schema.fits(arguments)
    _put(sites, parsed=False)
    return fits


def _put(sites: list[_Site], *, parsed: bool) -> None:
    for holder, key, string, value in sites:
        holder[key] = value if parsed else string


def _read(value: object, *, exact: bool) -> object:
    if not (isinstance(value, str) and value.lstrip().startswith(_JSON_STARTS)):
        return _UNREAD
    try:
        return jsontext.parse(value, exact=exact)
    except ValueError, LimitExceeded:
        return _UNREAD


def _sites(arguments: Json, *, exact: bool) -> dict[_Place, list[_Site]]:
    """The validator does not know exact numbers, so trials are made without them."""
    sites: defaultdict[_Place, list[_Site]] = defaultdict(list)

    def search(holder: Any, keys: tuple[str | None, ...]) -> None:
        is_list = type(holder) is list
        for key, item in enumerate(holder) if is_list else holder.items():
            if isinstance(item, list | dict):
                search(item, (*keys, None if is_list else str(key)))
            elif isinstance(item, str) and (read := _read(item, exact=exact)) is not _UNREAD:
                sites[(*keys, None if is_list else str(key)), type_of(read)].append((holder, key, item, read))

    search(arguments, ())
    return sites
