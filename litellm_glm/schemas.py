"""A caller's JSON Schema: compiled once, never fetched, and inlined where that is safe."""

import json
import threading
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from cachetools import LRUCache, cached

from litellm_glm import jsontext
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.jsontext import Json
from litellm_glm.limits import MAX_DEPTH, MAX_INLINED_BYTES, MAX_SCHEMA_REFS

_DEFINITIONS = ("$defs", "definitions")
_SCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", *_DEFINITIONS})
_DATA_KEYWORDS = frozenset({"const", "default", "enum", "example", "examples"})
_ANNOTATIONS = frozenset({"title", "description", "default", "examples"})
_SHALLOW = 6


class Schema:
    def __init__(self, source: bytes) -> None:
        self.source = source

    @cached_property
    def root(self) -> Any:
        return json.loads(self.source)

    @cached_property
    def _validator(self) -> jsonschema_rs.Validator | str:
        """The compiled schema, or why there is none."""
        if jsontext.depth(self.root) > MAX_DEPTH:
            return f"it is nested more than {MAX_DEPTH} levels deep"
        if self.source.count(b'"$ref"') > MAX_SCHEMA_REFS:
            return f"it has more than {MAX_SCHEMA_REFS} references"
        problems = []
        # Generators still write older drafts without saying so.
        for build in (jsonschema_rs.validator_for, jsonschema_rs.Draft7Validator, jsonschema_rs.Draft4Validator):
            try:
                return build(self.root, offline=True, validate_formats=False)
            except (ValueError, jsonschema_rs.ReferencingError) as error:
                problems.append(quoted(getattr(error, "message", error), 200))
        return f"{problems[0]} (a remote $ref is never fetched)" if b'"$ref"' in self.source else problems[0]

    def require_usable(self, owner: str) -> None:
        if isinstance(self._validator, str):
            raise InvalidRequest(f"The schema of {owner} cannot be checked: {self._validator}", fragment=self.root)

    def fits(self, value: object) -> bool | None:
        """Whether a value fits, or None if the schema is unusable."""
        if isinstance(self._validator, str):
            return None
        try:
            return self._validator.is_valid(value)
        except ValueError:  # half a surrogate pair, or a number beyond any float
            return False

    def explain(self, value: object) -> str:
        """Why a value that does not fit does not."""
        # Collecting errors visits every branch of every union, which takes forever if references multiply.
        bounded = self._inlined and (not self._inlined.recursive or jsontext.depth(value) <= _SHALLOW)
        if bounded and not isinstance(self._validator, str):
            try:
                self._validator.validate(value)
            except jsonschema_rs.ValidationError as error:
                said = error.message if len(error.message) <= 300 else f"{error.message[:100]}...{error.message[-200:]}"
                return f"at {quoted('/' + '/'.join(map(str, error.instance_path)), 200)}, {quoted(said, 310)}"
            except ValueError:
                return "it holds a value that is not valid Unicode or not a finite number"
        return "it breaks a rule of the schema"

    def resolve(self, reference: object) -> object:
        """The target of a local `$ref`, or None."""
        if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
            return None
        node = self.root
        for step in unquote(reference).split("/")[1:]:
            try:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
            except (LookupError, TypeError, ValueError):
                return None
        return node

    @cached_property
    def _inlined(self) -> "_Inlining | None":
        try:
            return _Inlining(self)
        except _TooLarge:
            return None

    @property
    def inlined(self) -> Any:
        """The schema with its non-recursive references written out, or as it is if that would be too large."""
        return self._inlined.result if self._inlined else self.root


@cached(LRUCache(8 * 2**20, getsizeof=lambda schema: len(schema.source) + 1024), lock=threading.Lock())
def schema_from(source: bytes) -> Schema:
    return Schema(source)


class _TooLarge(Exception):
    pass


class _Inlining:
    """One pass over a schema, which gives up once it has added its budget of bytes."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._budget = len(schema.source) + MAX_INLINED_BYTES
        self._looping: set[str] = set()
        self._kept = False
        root = schema.root
        if not isinstance(root, dict):
            self.result, self.recursive = root, False
            return
        definitions = {name: root[name] for name in _DEFINITIONS if name in root}
        body = {key: value for key, value in root.items() if key not in definitions}
        result = self._walk(body, ("#",), 0)
        self.result = {**result, **definitions} if self._kept else result
        self.recursive = bool(self._looping)

    def _walk(self, node: Any, path: tuple[str, ...], level: int) -> Any:
        self._spend(1, level)
        if isinstance(node, list):
            return [self._walk(item, path, level + 1) for item in node]
        if not isinstance(node, dict):
            self._spend(len(str(node)), level)
            return node
        walked: Json = {}
        for key, value in node.items():
            self._spend(len(key) + 3, level)
            if key in _DATA_KEYWORDS:
                self._spend(len(jsontext.encode(value)), level)
                walked[key] = value
            elif key in _SCHEMA_MAPS and isinstance(value, dict):
                self._spend(sum(map(len, value)), level)
                walked[key] = {name: self._walk(item, path, level + 2) for name, item in value.items()}
            else:
                walked[key] = self._walk(value, path, level + 1)
        return self._follow(walked, path, level) if "$ref" in walked else walked

    def _follow(self, node: Json, path: tuple[str, ...], level: int) -> Json:
        reference = node["$ref"]
        target = self._schema.resolve(reference)
        if isinstance(target, dict) and reference in path:
            self._looping.update(path[path.index(reference) :])
        elif isinstance(target, dict) and reference not in self._looping:
            body: Json = self._walk(target, (*path, reference), level + 1)
            # The root is written out even if it recurs: hosts look for `properties` there.
            if reference not in self._looping or level == 0:
                siblings = {key: value for key, value in node.items() if key != "$ref"}
                clash = any(body[key] != siblings[key] for key in body.keys() & siblings.keys() - _ANNOTATIONS)
                return {"allOf": [body, siblings]} if clash else {**body, **siblings}
        self._kept = True
        return node

    def _spend(self, size: int, level: int) -> None:
        self._budget -= size
        if self._budget < 0 or level > MAX_DEPTH:
            raise _TooLarge
