"""Regular expressions in schemas. The validator reads strict ECMAScript, and zod and pydantic write more."""

import math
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
_TOKEN = re.compile(  # of a pattern in standard form
    rf"\\c[A-Za-z]|{_ESCAPE}|\[(?:\\.|[^\]\\])*+\]?|\{{(?P<least>\d+),?(?P<most>\d*)\}}|.", re.S
)
_PYTHON_TOKENS = {"$": r"\Z", "[^]": r"[\s\S]", "[]": "(?!)", r"\k": r"\g"}
_ASCII_CLASSES = {r"\d": "0-9", r"\D": r"\x00-/:-\U0010ffff", r"\W": rf"{_ASCII_NON_WORD}\x80-\U0010ffff"}
_HAS_GAPS = re.compile(r"\(\?(?:#|[a-z]*x)")  # comments, or white space that does not count
_ANY_ESCAPE = re.compile(rf"\\c[A-Za-z]|{_ESCAPE}", re.S)


def standard_pattern(pattern: str) -> str:
    return _OUTSIDE.sub(_standard, pattern)


def in_python_form(standard: str) -> str:
    r"""A standard pattern for the `regex` package, where `$` would allow a line break and `\d` any script's digits."""

    def respelled(token: str) -> str:
        token = f"[{token}]" if token in _ASCII_CLASSES else token
        return _PYTHON_TOKENS.get(token) or _ANY_ESCAPE.sub(_python_escape, token)

    return _TOKEN.sub(lambda token: respelled(token[0]), standard)


def unrolled_sizes(standard: str) -> tuple[int, int]:
    """A pattern's length with its counts written out, as the engines do: each at its least, and each at its most."""
    if _HAS_GAPS.search(standard):  # any count may then belong to any part
        counts = [int(count[:9]) or 1 for count in re.findall(r"\d+", standard)]
        return (len(standard) * math.prod(counts) * 2 ** standard.count("+"),) * 2
    groups, last = [[0, 0]], [0, 0]  # the sizes of each open group, and of what a count would repeat
    for token in _TOKEN.finditer(standard):
        added = [1, 1]
        if token["least"]:
            counts = [int(count[:9]) for count in (token["least"], token["most"] or token["least"])]
            added = [size * max(count - 1, 0) for size, count in zip(last, counts, strict=True)]
        elif token[0] == "+":
            added = last
        elif token[0] == "(":
            groups.append([0, 0])
        elif token[0] == ")" and len(groups) > 1:
            added = groups.pop()
        last = [a + b for a, b in zip(last, added, strict=True)] if token["least"] or token[0] == "+" else added
        groups[-1] = [min(a + b, 2**40) for a, b in zip(groups[-1], added, strict=True)]
    least, most = map(sum, zip(*groups, strict=True))
    return least, most


def _python_escape(escape: re.Match[str]) -> str:
    token = escape[0]
    if token.startswith((r"\u{", r"\x{")):
        return rf"\U{int(token[3:-1], 16):08x}"
    if token.startswith(r"\c") and len(token) == 3:
        return rf"\x{ord(token[2]) % 32:02x}"
    return _ASCII_CLASSES.get(token, token)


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
