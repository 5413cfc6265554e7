"""What a schema says of types and keys, through references, unions and nesting. Repairs are guided by it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from litellm_glm.schema.budget import current_budget
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.schemas import Schema
from litellm_glm.strings import Lexicon

_ANY = frozenset({"string", "integer", "number", "boolean", "null", "array", "object"})
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object", type(None): "null"}
_UNIONS = ("anyOf", "oneOf")
_STEP = 1e-6  # seconds of the budget, for looking at one part of a schema


def type_of(value: object) -> str:
    return _TYPE_NAMES.get(type(value), "number")


class Outline:
    """One part of a schema. Each question is answered once, so neither shared references nor rows multiply the work.

    It belongs to one request. A chain of references longer than any real one raises RecursionError.
    """

    def __init__(self, node: object, schema: Schema, known: dict[int, Outline] | None = None) -> None:
        self._given, self._node = node, node if isinstance(node, dict) else {}
        self._schema = schema
        self._known = {id(node): self} if known is None else known  # holding a node keeps its id from being used again
        self._types: frozenset[str] | None = None
        self._members: dict[tuple[bool, ...], Members] = {}

    @property
    def types(self) -> frozenset[str]:
        if self._types is None:
            self._types = _ANY  # for a reference that leads back here
            self._types = frozenset() if self._given is False else self._find_types()
        return self._types

    @cached_property
    def keys(self) -> Lexicon:
        keys = [key for each in self._beside for key in _mapped(each._node, "properties")]
        current_budget().require(len(keys) * _STEP / 4)
        return Lexicon(keys)

    def members_of(self, parent: object) -> Members:
        """The outlines of a list's or an object's members. They depend on which branches may describe it."""
        likely: tuple[bool, ...] = ()
        if branches := self._branches:
            current_budget().require((len(branches) - 2) * _STEP / 4)
            likely = tuple([branch._may_describe(parent) for branch in branches])
        if likely not in self._members:
            chosen = {branch for branch, may in zip(branches, likely, strict=True) if may}
            self._members[likely] = Members(lambda key: self._member(key, chosen), self.keys, self._leading)
        return self._members[likely]

    def _of(self, node: object) -> Outline:
        if id(node) not in self._known:
            self._known[id(node)] = Outline(node, self._schema, self._known)
        return self._known[id(node)]

    @cached_property
    def _parts(self) -> list[Outline]:
        """Schemas that all apply beside this one. A reference that we cannot follow allows anything."""
        referred = [self._schema.resolve(self._node["$ref"])] if "$ref" in self._node else []
        return [*map(self._of, referred + _listed(self._node, "allOf"))]

    @cached_property
    def _unions(self) -> list[list[Outline]]:
        return [[*map(self._of, branches)] for union in _UNIONS if (branches := _listed(self._node, union))]

    @cached_property
    def _beside(self) -> list[Outline]:
        """This one, and all that may apply to the same value."""
        found, seen, budget = [self], {self}, current_budget()
        for each in found:
            budget.require(_STEP)
            for other in (*each._parts, *(branch for union in each._unions for branch in union)):
                if other not in seen:
                    seen.add(other)
                    found.append(other)
        return found

    @cached_property
    def _branches(self) -> list[Outline]:
        return [branch for each in self._beside for union in each._unions for branch in union]

    @cached_property
    def _leading(self) -> int:
        """How many places of a list may have a schema of their own."""
        return max(len(_leading_items(each._node)) for each in self._beside)

    def _find_types(self) -> frozenset[str]:
        node = self._node
        stated = [node["type"]] if isinstance(node.get("type"), str) else _listed(node, "type")
        types = _ANY & set(map(str, stated or map(type_of, _constants(node)))) or _ANY
        types |= {"integer"} if "number" in types else set()
        for part in self._parts:
            types &= part.types
        for union in self._unions:
            types &= frozenset().union(*[branch.types for branch in union])
        return types | {"null"} if node.get("nullable") is True else types

    def _member(self, key: str | int, chosen: set[Outline]) -> Outline:
        current_budget().require((len(self._beside) + len(self._branches)) * 2 * _STEP)
        return self._of(self._child(key, chosen, {}))

    def _child(self, key: str | int, chosen: set[Outline], seen: dict[Outline, object]) -> object:
        """The schema of one member."""
        if not self._node:
            return self._given is not False
        if self in seen:
            return seen[self]
        seen[self] = True
        parts = [_own_child(self._node, key), *(part._child(key, chosen, seen) for part in self._parts)]
        for union in self._unions:
            likely = [branch for branch in union if branch in chosen]
            parts.append({"anyOf": [branch._child(key, chosen, seen) for branch in likely or union]})
        parts = [part for part in parts if part is not True]
        seen[self] = child = parts[0] if len(parts) == 1 else {"allOf": parts} if parts else True
        return child

    def _may_describe(self, value: object) -> bool:
        """False if the value's type, a tag such as `"kind": "circle"`, or a missing key rules this branch out."""
        if type_of(value) not in self.types:
            return False
        if not isinstance(value, dict):
            return True
        tags, required = (self._parts[0] if "$ref" in self._node else self)._marks
        if not value.keys() >= required:
            return False
        return all(value[key] in tags[key] for key in tags.keys() & value.keys() if isinstance(value[key], str))

    @cached_property
    def _marks(self) -> tuple[dict[str, set[str]], set[str]]:
        members = _mapped(self._node, "properties").items()
        constants = {key: _constants(member) for key, member in members if isinstance(member, dict)}
        tags = {key: set(each) for key, each in constants.items() if each and all(isinstance(tag, str) for tag in each)}
        return tags, set(map(str, _listed(self._node, "required")))


@dataclass
class Members:
    """All undeclared keys share one outline, as do all places of a list after the `leading` ones."""

    find: Callable[[str | int], Outline]
    declared: Lexicon
    leading: int
    known: dict[str | int | None, Outline] = field(default_factory=dict)

    def at(self, key: str | int) -> Outline:
        place = min(key, self.leading) if isinstance(key, int) else key if key in self.declared else None
        if place not in self.known:
            self.known[place] = self.find(key)
        return self.known[place]


def _own_child(node: Json, key: str | int) -> object:
    if isinstance(key, int):
        leading = _leading_items(node)
        rest = node.get("additionalItems" if isinstance(node.get("items"), list) else "items", True)
        return leading[key] if key < len(leading) else rest
    if key in (properties := _mapped(node, "properties")):
        return properties[key]
    return True if "patternProperties" in node else node.get("additionalProperties", True)


def _leading_items(node: Json) -> list[Any]:
    return _listed(node, "prefixItems") or _listed(node, "items")


def _constants(node: Json) -> list[Any]:
    return [node["const"]] if "const" in node else _listed(node, "enum")


def _listed(node: Json, keyword: str) -> list[Any]:
    return found if isinstance(found := node.get(keyword), list) else []


def _mapped(node: Json, keyword: str) -> Json:
    return found if isinstance(found := node.get(keyword), dict) else {}
