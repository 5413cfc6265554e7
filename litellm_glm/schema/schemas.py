"""A caller's JSON Schema: compiled once, never fetched, and inlined where that is safe."""

import json
import math
import re
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from cachetools import LRUCache, cached

from litellm_glm.catalog.limits import MAX_DEPTH, MAX_SCHEMA_REFS
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.dialects import in_standard_form
from litellm_glm.schema.inlining import Inlined, inline
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.walking import rewritten

_UNWRITABLE = "A schema in the request is nested too deeply, or holds a value that is not JSON."
_MOST_BRANCHES = 50_000  # that explaining one failure may visit


def _with_or_without_zone(name: str) -> Callable[[str], bool]:
    fits = jsonschema_rs.validator_for({"format": name}, validate_formats=True).is_valid
    return lambda text: fits(text) or fits(f"{text}Z")


# Models write local times, and pydantic reads them.
_FORMATS = {name: _with_or_without_zone(name) for name in ("date-time", "time")}
# ISO 8601, which pydantic and zod read, has the signs and fractions that the standard's grammar lacks.
_DURATION = re.compile(
    r"[-+]?P(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+W)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?", re.A
)
_FORMATS["duration"] = lambda text: bool(_DURATION.fullmatch(text))


def written(schema: Json) -> tuple[Json, bytes]:
    """A schema that can be sent, and its source. pydantic writes a `default` of infinity, which JSON lacks."""
    try:
        source = jsontext.encode(schema)
        if b"Infinity" in source or b"NaN" in source:
            schema = rewritten(schema, _without_infinities)
            source = jsontext.encode(schema)
    except TypeError, ValueError, RecursionError:
        raise InvalidRequest(_UNWRITABLE) from None
    return schema, source


def _without_infinities(node: Json) -> Json:
    return {key: value for key, value in node.items() if not isinstance(value, float) or math.isfinite(value)}


def _pointer(steps: list[str | int]) -> str:
    return quoted("/" + "/".join(map(str, steps)), 200)


class Schema:
    def __init__(self, source: bytes, strict: bool = False) -> None:
        self.source = source
        self._strict = strict  # `format` is a rule, as in OpenAI's strict mode, and not just a remark

    @cached_property
    def root(self) -> Any:
        try:
            return json.loads(self.source)
        except RecursionError:
            raise InvalidRequest(_UNWRITABLE) from None

    @cached_property
    def _validator(self) -> jsonschema_rs.Validator | str:
        """The compiled schema, or why there is none."""
        if jsontext.depth(self.root) > MAX_DEPTH:
            return f"it is nested more than {MAX_DEPTH} levels deep"
        if self.source.count(b'"$ref"') > MAX_SCHEMA_REFS:
            return f"it has more than {MAX_SCHEMA_REFS} references"
        standard, problems = rewritten(self.root, in_standard_form), []
        # Generators still write older drafts without saying so.
        for build in (jsonschema_rs.validator_for, jsonschema_rs.Draft7Validator, jsonschema_rs.Draft4Validator):
            try:
                return build(standard, offline=True, validate_formats=self._strict, formats=_FORMATS)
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
        """Why a value does not fit, for the model. It quotes the value, so it must stay out of an error's message."""
        miss = self._first_miss(value)
        if isinstance(miss, str):
            return miss
        said = miss.message if len(miss.message) <= 300 else f"{miss.message[:100]}...{miss.message[-200:]}"
        return f"at {_pointer(miss.instance_path)}, {quoted(said, 310)}"

    def broken_rule(self, value: object) -> str:
        """Why a value does not fit, in nothing but the schema's own words."""
        miss = self._first_miss(value)
        return miss if isinstance(miss, str) else f"it breaks the rule at {_pointer(miss.schema_path)}"

    def _first_miss(self, value: object) -> jsonschema_rs.ValidationError | str:
        """The validator's complaint, or what can be said without one."""
        if self._can_explain(value) and not isinstance(self._validator, str):
            try:
                self._validator.validate(value)
            except jsonschema_rs.ValidationError as error:
                return error
            except ValueError:
                return "it holds a value that is not valid Unicode or not a finite number"
        return "it breaks a rule of the schema"

    def _can_explain(self, value: object) -> bool:
        """Collecting errors visits every branch of every combinator, which takes forever if references multiply."""
        inlined = self._inlined
        if inlined is None or inlined.opaque:
            return False
        branches: int = inlined.references ** (jsontext.depth(value) + 1)
        return branches <= _MOST_BRANCHES

    def resolve(self, reference: object) -> object:
        """The target of a local `$ref`, or None."""
        if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
            return None
        node = self.root
        for step in unquote(reference).split("/")[1:]:
            try:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
            except LookupError, TypeError, ValueError:
                return None
        return node

    @cached_property
    def _inlined(self) -> Inlined | None:
        usable = isinstance(self.root, dict) and jsontext.depth(self.root) <= MAX_DEPTH
        return inline(self.root, len(self.source), self.resolve) if usable else None

    @property
    def inlined(self) -> Any:
        """The schema with its non-recursive references written out, or as it is if that would be too large."""
        return self._inlined.root if self._inlined else self.root

    @cached_property
    def growth(self) -> int | None:
        """The bytes that inlining adds, or None if it changes nothing."""
        inlined = self._inlined
        return inlined.size - len(self.source) if inlined and inlined.root != self.root else None


@cached(LRUCache(8 * 2**20, getsizeof=lambda schema: len(schema.source) + 1024), lock=threading.Lock())
def schema_from(source: bytes, strict: bool = False) -> Schema:
    return Schema(source, strict)
