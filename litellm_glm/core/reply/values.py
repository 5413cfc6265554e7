"""Exact repairs of keys and value types, guided by the tool's schema through references, unions and nesting."""

import re
from collections.abc import Callable
from typing import Any

from litellm_glm.catalog.deltas import Delta
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.schemas import Schema

_TAGS = re.compile(r"</?(?:tool_call|arg_key|arg_value|think)>")
_ANY = frozenset({"string", "integer", "number", "boolean", "null", "array", "object"})
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object", type(None): "null"}
_UNIONS = ("anyOf", "oneOf")


def untagged(text: str) -> str:
    return _TAGS.sub("", text).strip()


def conform(arguments: Json, schema: Schema) -> tuple[Json, set[Delta]]:
    """The arguments, repaired wherever the schema leaves no doubt, and the repairs made."""
    walk = _Walk(schema)
    try:
        repaired: Json = walk.conform(arguments, schema.root)
    except RecursionError:  # a chain of references longer than any real schema has
        return arguments, set()
    return repaired, walk.repairs


def declared_keys(schema: Schema) -> frozenset[str]:
    try:
        return _Walk(schema).keys(schema.root)
    except RecursionError:
        return frozenset()


def allows_type(arguments: Json, key: str, value: object, schema: Schema) -> bool:
    walk = _Walk(schema)
    try:
        return _type_of(value) in walk.types(walk.child(schema.root, key, arguments, {}))
    except RecursionError:
        return False


def _type_of(value: object) -> str:
    return _TYPE_NAMES.get(type(value), "number")


class _Walk:
    """Questions about a schema, each answered once for a node, so that shared references do not multiply the work."""

    def __init__(self, schema: Schema) -> None:
        self.repairs: set[Delta] = set()
        self._schema = schema
        self._answers: dict[object, tuple[object, Any]] = {}

    def conform(self, value: Any, node: object) -> Any:
        allowed = self.types(node)
        if isinstance(value, str) and "string" not in allowed:
            value = self._parsed(value, allowed)
        elif type(value) is int and "string" in allowed and "integer" not in allowed:
            self.repairs.add(Delta.VALUE_TYPE)
            return str(value)
        if isinstance(value, list):
            return [self.conform(item, self.child(node, at, value, {})) for at, item in enumerate(value)]
        if isinstance(value, dict):
            value = self._with_declared_keys(value, node)
            return {key: self.conform(item, self.child(node, key, value, {})) for key, item in value.items()}
        return value

    def _parsed(self, text: str, allowed: frozenset[str]) -> object:
        try:
            value = jsontext.parse(text, exact=True)
        except ValueError:
            return text
        if _type_of(value) not in allowed:
            return text
        self.repairs.add(Delta.VALUE_TYPE)
        return value

    def _with_declared_keys(self, value: Json, node: object) -> Json:
        declared = self.keys(node)
        mended: Json = {}
        for key, item in value.items():
            bare = key if key in declared else untagged(key)
            if bare != key and bare in declared and bare not in value and bare not in mended:
                self.repairs.add(Delta.KEY_DAMAGED)
                key = bare
            mended[key] = item
        return mended

    def _once[T](self, question: str, node: Json, while_asking: T, answer: Callable[[], T]) -> T:
        key = (question, id(node))
        if key not in self._answers:
            self._answers[key] = (node, while_asking)  # holding the node keeps its id from being used again
            self._answers[key] = (node, answer())
        found: T = self._answers[key][1]
        return found

    def _parts(self, node: Json) -> list[object]:
        """Schemas that all apply beside this one. A reference that we cannot follow allows anything."""
        return [*([self._schema.resolve(node["$ref"])] if "$ref" in node else []), *_listed(node, "allOf")]

    def types(self, node: object) -> frozenset[str]:
        if not isinstance(node, dict):
            return frozenset() if node is False else _ANY
        return self._once("types", node, _ANY, lambda: self._find_types(node))

    def _find_types(self, node: Json) -> frozenset[str]:
        stated = [node["type"]] if isinstance(node.get("type"), str) else _listed(node, "type")
        constants = [node["const"]] if "const" in node else _listed(node, "enum")
        types = _ANY & set(map(str, stated or map(_type_of, constants))) or _ANY
        types |= {"integer"} if "number" in types else set()
        for part in self._parts(node):
            types &= self.types(part)
        for branches in filter(None, [_listed(node, union) for union in _UNIONS]):
            types &= frozenset().union(*map(self.types, branches))
        return types | {"null"} if node.get("nullable") is True else types

    def keys(self, node: object) -> frozenset[str]:
        if not isinstance(node, dict):
            return frozenset()
        others = (*self._parts(node), *_listed(node, "anyOf"), *_listed(node, "oneOf"))
        own = frozenset(_mapped(node, "properties"))
        return self._once("keys", node, own, lambda: own.union(*map(self.keys, others)))

    def child(self, node: object, key: str | int, parent: Any, seen: dict[int, object]) -> object:
        """The schema of one member of `parent`."""
        if not isinstance(node, dict):
            return node is not False
        if id(node) in seen:
            return seen[id(node)]
        seen[id(node)] = True
        parts = [_own_child(node, key), *(self.child(part, key, parent, seen) for part in self._parts(node))]
        for branches in filter(None, [_listed(node, union) for union in _UNIONS]):
            likely = [branch for branch in branches if self._may_describe(branch, parent)]
            parts.append({"anyOf": [self.child(branch, key, parent, seen) for branch in likely or branches]})
        parts = [part for part in parts if part is not True]
        seen[id(node)] = child = parts[0] if len(parts) == 1 else {"allOf": parts} if parts else True
        return child

    def _may_describe(self, branch: object, value: object) -> bool:
        """False if the value's type, a tag such as `"kind": "circle"`, or a missing key rules a branch out."""
        if _type_of(value) not in self.types(branch):
            return False
        if isinstance(branch, dict) and "$ref" in branch:
            branch = self._schema.resolve(branch["$ref"])
        if not isinstance(branch, dict) or not isinstance(value, dict):
            return True
        for key, member in _mapped(branch, "properties").items():
            if isinstance(member, dict) and isinstance(tag := value.get(key), str):
                tags = [member["const"]] if "const" in member else _listed(member, "enum")
                if tags and all(isinstance(known, str) for known in tags) and tag not in tags:
                    return False
        return all(str(key) in value for key in _listed(branch, "required"))


def _own_child(node: Json, key: str | int) -> object:
    if isinstance(key, int):
        leading = _listed(node, "prefixItems") or _listed(node, "items")
        rest = node.get("additionalItems" if isinstance(node.get("items"), list) else "items", True)
        return leading[key] if key < len(leading) else rest
    if key in (properties := _mapped(node, "properties")):
        return properties[key]
    return True if "patternProperties" in node else node.get("additionalProperties", True)


def _listed(node: Json, keyword: str) -> list[Any]:
    return found if isinstance(found := node.get(keyword), list) else []


def _mapped(node: Json, keyword: str) -> Json:
    return found if isinstance(found := node.get(keyword), dict) else {}
