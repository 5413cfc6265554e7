"""A schema with its non-recursive references written out. A definition is walked once, however often it is used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from litellm_glm.catalog.limits import MAX_DEPTH, MAX_INLINED_BYTES
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.walking import DATA_KEYWORDS, DEFINITIONS, SCHEMA_MAPS

_ANNOTATIONS = frozenset({"title", "description", "default", "examples"})
_DYNAMIC_REFERENCES = ("$dynamicRef", "$recursiveRef")


@dataclass(frozen=True)
class Inlined:
    root: Json
    size: int  # bytes


def inline(root: Json, size: int, resolve: Callable[[object], object]) -> Inlined | None:
    """None if the result would be too large or too deep. `size` is the schema's own."""
    limit = size + MAX_INLINED_BYTES
    walk = _Walk(resolve, limit)
    try:
        result = walk.whole(root)
    except _TooLarge:
        return None
    if jsontext.depth(result) > MAX_DEPTH or len(written := jsontext.encode(result)) > limit:
        return None
    return Inlined(result, len(written))


class _TooLarge(Exception):
    pass


class _Walk:
    def __init__(self, resolve: Callable[[object], object], budget: int) -> None:
        self._opaque = False
        self._resolve, self._budget = resolve, budget
        self._path = ["#"]
        self._looping: set[str] = set()
        self._written: dict[str, tuple[Json, int]] = {}  # reference: its target written out, and what that cost

    def whole(self, root: Json) -> Json:
        groups = {name: root[name] for name in DEFINITIONS if isinstance(root.get(name), dict)}
        result: Json = self._node({key: value for key, value in root.items() if key not in groups}, 0)
        needed: Json = {}
        for group, definitions in groups.items():
            for name in definitions:
                if (reference := f"#/{group}/{name}") in self._looping:
                    needed.setdefault(group, {})[name] = self._written[reference][0]
        # A reference that is left and is no plain definition may point into any of them.
        all_known = not self._opaque and sum(map(len, needed.values())) == len(self._looping - {"#"})
        return result | (needed if all_known else groups)

    def _node(self, node: Any, level: int) -> Any:
        self._spend(1, level)
        if isinstance(node, list):
            return [self._node(item, level + 1) for item in node]
        if not isinstance(node, dict):
            self._spend(len(str(node)), level)
            return node
        node = _unwrapped(node)
        walked: Json = {}
        for key, value in node.items():
            if key == "$ref":
                walked[key] = value
                continue
            self._spend(len(key) + 3, level)
            self._opaque |= key in _DYNAMIC_REFERENCES
            if key in DATA_KEYWORDS:
                self._spend(len(jsontext.encode(value)), level)
                walked[key] = value
            elif key in SCHEMA_MAPS and isinstance(value, dict):
                self._spend(sum(map(len, value)), level)
                walked[key] = {name: self._node(item, level + 2) for name, item in value.items()}
            else:
                walked[key] = self._node(value, level + 1)
        return self._follow(walked, level) if "$ref" in walked else walked

    def _follow(self, node: Json, level: int) -> Json:
        reference = node["$ref"]
        target = self._resolve(reference)
        if not isinstance(target, dict):
            self._opaque = True
            return node
        if reference in self._path:
            self._looping.update(self._path[self._path.index(reference) :])
            return node
        if reference not in self._written:
            before = self._budget
            self._path.append(reference)
            self._written[reference] = self._node(target, level + 1), before - self._budget
            self._path.pop()
        elif reference not in self._looping:
            self._spend(self._written[reference][1], level)
        # The root is written out even if it recurs: hosts look for `properties` there.
        if reference in self._looping and level:
            return node
        body, siblings = self._written[reference][0], {key: value for key, value in node.items() if key != "$ref"}
        clash = any(body[key] != siblings[key] for key in body.keys() & siblings.keys() - _ANNOTATIONS)
        return {"allOf": [body, siblings]} if clash else body | siblings

    def _spend(self, size: int, level: int) -> None:
        self._budget -= size
        if self._budget < 0 or level > MAX_DEPTH:
            raise _TooLarge


def _unwrapped(node: Json) -> Json:
    """Older generators put a reference in an `allOf` of one, to give it a description."""
    match node.get("allOf"):
        case [{"$ref": reference, **others}] if not others and "$ref" not in node:
            return {"$ref": reference} | {key: value for key, value in node.items() if key != "allOf"}
    return node
