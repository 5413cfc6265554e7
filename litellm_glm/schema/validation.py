"""Runs the validator so that no schema can make it hold the interpreter for long.

It cannot be interrupted, so all that may be slow in it is made to call Python, where other threads get their turn and
the budget is looked at:

- `pattern`, `uniqueItems` and `multipleOf` are replaced by keywords of ours;
- a pattern for keys that the linear engine cannot run is replaced by a list of the keys that it matches;
- if a schema's branches times a value's size is large, every part of the schema gets a keyword that only reports in.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import jsonschema_rs

from litellm_glm.catalog.limits import MAX_DEPTH, MAX_SCHEMA_PARTS, MAX_SCHEMA_PATH_CHARS
from litellm_glm.errors import quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.budget import Budget, current_budget
from litellm_glm.schema.dialects import FORMATS, in_standard_form
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.matching import LINEAR_ENGINE, MOST_LINEAR_STEPS, Pattern, pattern_from
from litellm_glm.schema.walking import rewritten

_OURS = "litellm-glm:"  # before the name of a keyword
_MOST_UNWATCHED_STEPS = 8_000_000  # branches times bytes; each takes up to about 3 ns
_FANS = ("allOf", "anyOf", "oneOf", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies")
_FORKS = frozenset({"not", "if", "then", "else", "contains", "$ref", "$dynamicRef", "$recursiveRef"})
_REPEATING = frozenset({"unevaluatedProperties", "unevaluatedItems"})  # each runs all below it again
_INTO_ALL_OF = re.compile(r"(?<=/allOf/)\d{1,9}(?=/|$)")
_INTO_A_UNION = re.compile(r"(?=/(?:anyOf|oneOf)/\d)")
_OUR_STEPS = re.compile(rf"(?:allOf/\d+/else/)?{_OURS}")
_MOST_KEY_PATTERNS = 16  # that the validator may compile in one go
_MOST_LISTED_CHARS = 2**14  # of keys
_LARGEST_EXPLAINED = 2**20  # bytes. A complaint holds a copy of the value.
_Change = Callable[[Json], Json]
_Build = Callable[..., jsonschema_rs.Validator]


class _Keyword:
    def __init__(self, schema: Json, value: Any, path: object) -> None:
        self._value = value

    def validate(self, instance: object) -> None:
        budget = current_budget()
        budget.checkpoint()
        self._check(instance, budget)

    def _check(self, instance: object, budget: Budget) -> None:
        """Raises if the value misses the rule."""


class _Pattern(_Keyword):
    def _check(self, instance: object, budget: Budget) -> None:
        if isinstance(instance, str) and not _usable(self._value, budget).is_in(instance, budget):
            raise ValueError(f'{quoted(instance, 100)} does not match "{self._value}"')


class _UniqueItems(_Keyword):
    """The validator's own compares large integers pair by pair."""

    def _check(self, instance: object, budget: Budget) -> None:
        if isinstance(instance, list) and len({jsontext.meaning(item) for item in instance}) < len(instance):
            raise ValueError("the list has non-unique elements")


class _MultipleOf(_Keyword):
    """Numbers count as they are written: 0.3 is three times 0.1."""

    def _check(self, instance: object, budget: Budget) -> None:
        if isinstance(instance, int | float) and not isinstance(instance, bool):
            (a, b), (c, d) = (Decimal(repr(each)).as_integer_ratio() for each in (instance, self._value))
            if a * d % (b * c):
                raise ValueError(f"{instance} is not a multiple of {self._value}")


class _MissedUnion(_Keyword):
    def _check(self, instance: object, budget: Budget) -> None:
        raise ValueError(f"{jsontext.encode(instance).decode()} {self._value}")


_UNIONS = {"anyOf": "fits none of the schemas in anyOf", "oneOf": "does not fit exactly one of the schemas in oneOf"}
_CHECKS = {"pattern": _Pattern, "uniqueItems": _UniqueItems, "multipleOf": _MultipleOf, "watch": _Keyword}
_CHECKS |= dict.fromkeys(_UNIONS, _MissedUnion)
_KEYWORDS: Json = {_OURS + name: check for name, check in _CHECKS.items()}


def as_written(schema_path: str) -> str:
    """The path of a complaint, without the steps that we added to the schema."""
    return _OUR_STEPS.sub("", schema_path)


class Validation:
    """One schema, compiled. ValueError says why it cannot be."""

    def __init__(self, root: Any, *, checks_formats: bool) -> None:
        _check_size(root)
        self.patterns: set[str] = set()
        self._key_patterns: set[str] = set()
        self._branches = 0  # a bound on how many parts of the schema may apply to one value, beside the first
        self._repeats = False
        self._checks_formats = checks_formats
        self._standard = rewritten(root, self._prepared)
        self._variants: dict[_Change, jsonschema_rs.Validator] = {}
        problems = []
        # Generators still write older drafts without saying so.
        for build in (jsonschema_rs.validator_for, jsonschema_rs.Draft7Validator, jsonschema_rs.Draft4Validator):
            self._build: _Build = build
            try:
                self._plain = self._compiled(self._with_keys(dict.fromkeys(self._key_patterns, "a")))
                return
            except (ValueError, jsonschema_rs.ReferencingError) as error:
                problems.append(quoted(getattr(error, "message", error), 200))
        raise ValueError(problems[0])

    def is_valid(self, value: object, budget: Budget) -> bool:
        watched, listed = self._needs(value, budget)
        watched |= self._repeats
        if not (listed or watched or self._key_patterns):
            return self._plain.is_valid(value)
        return self._variant(_with_watch if watched else _unchanged, listed, budget).is_valid(value)

    def validate(self, value: object, budget: Budget) -> None:
        """Raises the first complaint, if that is cheap to find and its path is in the schema's own words."""
        if len(jsontext.encode(value)) <= _LARGEST_EXPLAINED and not any(self._needs(value, budget)):
            self._variant(_with_unions_closed, {}, budget).validate(value)

    def _needs(self, value: object, budget: Budget) -> tuple[bool, dict[str, str]]:
        """Whether the check has to be watched, and what is to replace some of the patterns for keys."""
        steps = self._branches and self._branches * len(jsontext.encode(value))
        watched, listed = steps > _MOST_UNWATCHED_STEPS, {}
        keys = jsontext.keys_in(value) if self._key_patterns else set()
        longest, are_few = max(map(len, keys), default=0), len(self._key_patterns) <= _MOST_KEY_PATTERNS
        for given in self._key_patterns:
            budget.checkpoint()
            pattern = _usable(given, budget)
            if are_few and pattern.linear and pattern.size * longest <= MOST_LINEAR_STEPS // 8:
                watched |= pattern.size * steps > MOST_LINEAR_STEPS
            else:
                listed[given] = _any_of([key for key in keys if _has(given, key, budget)], budget)
        return watched, listed

    def _variant(self, change: _Change, listed: dict[str, str], budget: Budget) -> jsonschema_rs.Validator:
        if change in self._variants and not listed:
            return self._variants[change]
        try:
            variant = self._compiled(rewritten(self._with_keys(listed), change))
        except ValueError, jsonschema_rs.ReferencingError:
            raise budget.give_up() from None
        return variant if listed else self._variants.setdefault(change, variant)

    def _compiled(self, schema: Any) -> jsonschema_rs.Validator:
        options = {"formats": FORMATS, "keywords": _KEYWORDS, "pattern_options": LINEAR_ENGINE}
        return self._build(schema, offline=True, validate_formats=self._checks_formats, **options)

    def _prepared(self, node: Json) -> Json:
        """`node` is our own copy."""
        if not node:
            return node
        node = in_standard_form(node)
        if isinstance(node.get("pattern"), str):
            self.patterns.add(node["pattern"])
            node[f"{_OURS}pattern"] = node.pop("pattern")
        if node.get("uniqueItems") is True:
            node[f"{_OURS}uniqueItems"] = node.pop("uniqueItems")
        if type(node.get("multipleOf")) in (int, float) and node["multipleOf"] > 0:
            node[f"{_OURS}multipleOf"] = node.pop("multipleOf")
        if isinstance(by_pattern := node.get("patternProperties"), dict):
            self._key_patterns.update(by_pattern)
            self.patterns.update(by_pattern)
        self._repeats |= not _REPEATING.isdisjoint(node)
        for key, value in node.items():
            self._branches += len(value) if key in _FANS and isinstance(value, list | dict) else 0
            self._branches += key in _FORKS or (key == "enum" and _is_searched(value) and len(value))
        return node

    def _with_keys(self, listed: dict[str, str]) -> Any:
        """The schema with each pattern for keys in standard form, or replaced by the one that is listed for it."""

        def replaced(node: Json) -> Json:
            if not isinstance(by_pattern := node.get("patternProperties"), dict):
                return node
            # A count of nothing keeps two patterns apart that match the same keys.
            return node | {
                "patternProperties": {
                    f"{listed[given]}(?:{at}){{0}}" if given in listed else pattern_from(given).standard: member
                    for at, (given, member) in enumerate(by_pattern.items())
                }
            }

        return rewritten(self._standard, replaced) if self._key_patterns else self._standard


def _usable(given: str, budget: Budget) -> Pattern:
    try:
        (pattern := pattern_from(given)).compile()
    except ValueError:
        raise budget.give_up() from None
    return pattern


def _has(given: str, key: str, budget: Budget) -> bool:
    budget.checkpoint()
    return _usable(given, budget).is_in(key, budget)


def _any_of(keys: list[str], budget: Budget) -> str:
    if sum(map(len, keys)) > _MOST_LISTED_CHARS:
        raise budget.give_up()
    spelled = ["".join([each if each.isalnum() else f"\\u{{{ord(each):x}}}" for each in key]) for key in keys]
    return f"^(?:{'|'.join(spelled)})$" if keys else "a^"


def _is_searched(enum: object) -> bool:
    """The validator looks strings up, and may compare all else one by one."""
    return isinstance(enum, list) and not all(isinstance(each, str | None) for each in enum)


def _unchanged(node: Json) -> Json:
    return node


def _with_unions_closed(node: Json) -> Json:
    """Of a union that is missed, the validator would collect each complaint of each branch. Under `if` it does not.

    While it looks for a complaint it also follows a shared reference anew each time, so each fork is watched.
    """
    if isinstance(reference := node.get("$ref"), str):
        node["$ref"] = _INTO_A_UNION.sub("/allOf/0/if", reference)
    for union, complaint in _UNIONS.items():
        if union in node and isinstance(others := node.get("allOf", []), list):
            node["allOf"] = [*others, {"if": {union: node.pop(union)}, "else": {_OURS + union: complaint}}]
    if any(key in node for key in (*_FANS, *_FORKS, *_REPEATING)):
        node[f"{_OURS}watch"] = True
    return node


def _with_watch(node: Json) -> Json:
    """The validator runs `allOf` before other branches, and keywords of ours last. So the watch opens an `allOf`."""
    if isinstance(reference := node.get("$ref"), str):
        node["$ref"] = _INTO_ALL_OF.sub(lambda index: str(int(index[0]) + 1), reference)
    if isinstance(others := node.get("allOf", []), list):
        searched = [{"enum": node.pop("enum")}] if _is_searched(node.get("enum")) else []
        node["allOf"] = [{f"{_OURS}watch": True}, *others, *searched]
    return node


def _check_size(root: object) -> None:
    """The validator keeps the whole path to each part, so long names above many parts cost their product."""
    level, parts, path_chars = [(root, 0)], 0, 0
    for _ in range(MAX_DEPTH):
        parts += len(level)
        path_chars += sum(length for _, length in level)
        if parts > MAX_SCHEMA_PARTS or path_chars > MAX_SCHEMA_PATH_CHARS:
            raise ValueError(f"it has more than {MAX_SCHEMA_PARTS:,} parts, or very long names above many")
        level = [
            (member, length + len(str(key)) + 1)
            for node, length in level
            for key, member in (
                node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
            )
            if isinstance(member, dict | list)
        ]
        if not level:
            return
    raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
