"""Regular expressions in schemas. The validator reads strict ECMAScript, and zod and pydantic write more."""

import re

from litellm_glm.schema.jsontext import Json

_ESCAPE = r"\\(?:[pPux]\{[^{}]{0,64}\}|.)"
_OUTSIDE = re.compile(
    rf"{_ESCAPE}"
    r"|\[(?P<negated>\^?)(?P<members>(?:\\.|\[:[a-z]{4,6}:\]|[^\]\\])*)(?P<closed>\]?)"
    r"|\{(?P<least>\d*)(?P<most>,\d+|(?<=\d),?)\}"
    r"|\(\?P=(?P<group>\w+)\)"
    r"|\(\?P<|\{",
    re.S,
)
_INSIDE = re.compile(rf"(-?)(\\[wWdDsS]|\\[pP]\{{[^{{}}]{{0,64}}\}})(-?)|\[:[a-z]{{4,6}}:\]|{_ESCAPE}", re.S)
# In Python and pydantic a word may be in any script. A value passes if either language would take it.
_WORD = r"\p{L}\p{M}\p{N}_"
_ASCII_NON_WORD = r"\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f"
_SPELLINGS = {r"\w": f"[{_WORD}]", r"\Z": "$", r"\<": "<", r"\>": ">", "{": r"\{", "(?P<": "(?<"}
_POSIX_CLASSES = {  # pydantic's engine has them
    "[:alpha:]": "A-Za-z",
    "[:alnum:]": "0-9A-Za-z",
    "[:digit:]": "0-9",
    "[:xdigit:]": "0-9A-Fa-f",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:word:]": "0-9A-Z_a-z",
    "[:space:]": r"\t-\r ",
    "[:blank:]": r"\t ",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:graph:]": "!-~",
    "[:print:]": " -~",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:ascii:]": r"\x00-\x7f",
}
_PROPERTY = re.compile(r"\\[pP]\{")


def with_standard_patterns(node: Json) -> Json:
    if isinstance(pattern := node.get("pattern"), str):
        node = node | {"pattern": _OUTSIDE.sub(_standard, pattern)}
    if isinstance(by_pattern := node.get("patternProperties"), dict):
        node = node | {"patternProperties": {_OUTSIDE.sub(_standard, key): item for key, item in by_pattern.items()}}
    return node


def without_property_classes(node: Json) -> Json:
    r"""One schema without its rules that use `\p{...}`. It allows all that it did, and more."""
    dropped: set[str] = set()
    if isinstance(pattern := node.get("pattern"), str) and _PROPERTY.search(pattern):
        dropped |= {"pattern"}
    if isinstance(by_pattern := node.get("patternProperties"), dict) and any(map(_PROPERTY.search, by_pattern)):
        dropped |= {"patternProperties", "additionalProperties"}
    return {key: value for key, value in node.items() if key not in dropped}


def _standard(token: re.Match[str]) -> str:
    """A token is a class, a count such as Python's `{,3}`, Python's named reference, or one of `_SPELLINGS`."""
    if token["members"] is not None:
        widened = {r"\W": _ASCII_NON_WORD} if token["negated"] else {r"\w": _WORD}
        members = _INSIDE.sub(lambda member: _standard_member(member, widened), token["members"])
        return f"[{token['negated']}{members}{token['closed']}"
    if token["least"] is not None:
        return f"{{{token['least'] or 0}{token['most']}}}"
    if token["group"]:
        return rf"\k<{token['group']}>"
    return _respelled(token[0], _SPELLINGS)


def _respelled(token: str, spellings: dict[str, str]) -> str:
    # zod escapes every letter that is not ASCII, which the standard forbids.
    return spellings.get(token, token) if token.isascii() else token[1:]


def _standard_member(member: re.Match[str], widened: dict[str, str]) -> str:
    before, shorthand, after = member.groups()
    if not shorthand:
        return _respelled(member[0], _POSIX_CLASSES)
    # A dash beside a shorthand can be no range, so it is a dash.
    return "".join([before and r"\-", widened.get(shorthand, shorthand), after and r"\-"])
