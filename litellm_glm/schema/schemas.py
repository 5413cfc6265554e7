"""A caller's JSON Schema: compiled once, never fetched, and inlined where that is safe."""

import json
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from cachetools import LRUCache, cached

from litellm_glm.catalog.limits import MAX_DEPTH, MAX_SCHEMA_BYTES, MAX_SCHEMA_REFS
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.budget import Budget, OverBudget, current_budget
from litellm_glm.schema.inlining import Inlined, inline
from litellm_glm.schema.jsontext import Json
from litellm_glm.schema.matching import pattern_from
from litellm_glm.schema.validation import Validation, as_written
from litellm_glm.schema.walking import rewritten

_UNWRITABLE = "A schema in the request is nested too deeply, or holds a value that is not JSON."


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
    return quoted(as_written("/" + "/".join(map(str, steps))), 200)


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
    def _validation(self) -> Validation | str:
        """The compiled schema, or why there is none."""
        if len(self.source) > MAX_SCHEMA_BYTES:
            return f"it is larger than {MAX_SCHEMA_BYTES // 2**20} MiB"
        if (references := self.source.count(b'"$ref"')) > MAX_SCHEMA_REFS:
            return f"it has more than {MAX_SCHEMA_REFS} references"
        try:
            return Validation(self.root, checks_formats=self._strict)
        except ValueError as error:
            return f"{error} (a remote $ref is never fetched)" if references else str(error)

    def require_usable(self, owner: str, budget: Budget) -> None:
        """A bad pattern that there is no time to find here fails the check that needs it."""
        problem = self._validation
        if isinstance(problem, Validation):
            try:
                for pattern in problem.patterns:
                    budget.start()
                    budget.require()
                    pattern_from(pattern).compile()
                    budget.lap()
            except ValueError as error:
                problem = quoted(error, 200)
            except OverBudget:
                pass
        if isinstance(problem, str):
            raise InvalidRequest(f"The schema of {owner} cannot be checked: {problem}", fragment=self.root)

    def fits(self, value: object) -> bool | None:
        """Whether a value fits. None if the schema is unusable, or the budget in force has run out."""
        try:
            return self._run(Validation.is_valid, value)
        except OverBudget:
            return None
        except ValueError:  # half a surrogate pair, or a number beyond any float
            return False

    def _run[T](self, check: Callable[[Validation, object, Budget], T], value: object) -> T | None:
        if isinstance(validation := self._validation, str):
            return None
        with current_budget().in_force() as budget:
            budget.start()
            try:
                budget.require()
                return check(validation, value, budget)
            finally:
                gave_up, budget.gave_up = budget.gave_up, False
                budget.lap()
                if gave_up:
                    raise OverBudget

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
        try:
            with suppress(OverBudget):
                self._run(Validation.validate, value)
        except jsonschema_rs.ValidationError as error:
            return error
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
            except LookupError, TypeError, ValueError:
                return None
        return node

    @cached_property
    def _inlined(self) -> Inlined | None:
        usable = len(self.source) <= MAX_SCHEMA_BYTES and isinstance(self.root, dict)
        usable = usable and jsontext.depth(self.root) <= MAX_DEPTH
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
