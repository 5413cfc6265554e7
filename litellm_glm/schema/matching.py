"""Searches a string for a schema's pattern, within the budget.

The validator's linear engine is used where it can be. It lacks look-arounds and back references, and cannot be
interrupted. The rest goes to `regex`, which backtracks, but takes a time limit and lets other threads run.
"""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import jsonschema_rs
import regex  # type: ignore[import-untyped]

from litellm_glm.catalog.limits import MAX_PATTERN_CHARS, MAX_PATTERN_SIZE
from litellm_glm.schema.budget import Budget
from litellm_glm.schema.patterns import in_python_form, standard_pattern, unrolled_sizes
from litellm_glm.strings import SLICE

LINEAR_ENGINE = jsonschema_rs.RegexOptions(size_limit=2**19, dfa_size_limit=2**17)
MOST_LINEAR_STEPS = 2_000_000  # a pattern's size times a text's length; each takes up to about 10 ns
_LONGEST_SEARCH = 0.03  # seconds, for each slice of the text
_LONGEST_SEARCH_OF_ALL = 1.0  # seconds; what backtracking remembers grows with its time
_NOT_LINEAR = re.compile(r"\(\?<?[=!]|\\[1-9k]|\(\?[a-z]*i")  # it also takes long to compile a class without case
_FULL_CASE_FOLDING = re.compile(r"(?<!\\)\(\?[a-z]*(?:f|V1)")  # as slow to compile, in `regex`


class Pattern:
    """Nothing is compiled until it is needed. ValueError means that no engine takes it."""

    def __init__(self, given: str) -> None:
        self.given, self.standard = given, standard_pattern(given[: MAX_PATTERN_CHARS + 1])
        if max(len(given), len(self.standard)) > MAX_PATTERN_CHARS:
            raise ValueError(f"a pattern is longer than {MAX_PATTERN_CHARS:,} characters")
        if _FULL_CASE_FOLDING.search(given):
            raise ValueError("a pattern has a flag that only one engine knows")
        self._least_size, self.size = unrolled_sizes(self.standard)

    @cached_property
    def linear(self) -> Callable[[str], bool] | None:
        if self.size > MAX_PATTERN_SIZE or _NOT_LINEAR.search(self.standard):
            return None
        try:
            return jsonschema_rs.validator_for({"pattern": self.standard}, pattern_options=LINEAR_ENGINE).is_valid
        except ValueError:
            return None

    @cached_property
    def _backtracking(self) -> Any:
        if self._least_size > MAX_PATTERN_SIZE:
            raise ValueError(f"a pattern is longer than {MAX_PATTERN_SIZE:,} characters with its counts written out")
        try:
            return regex.compile(in_python_form(self.standard), regex.V0, cache_pattern=False)
        except Exception:  # its parser has no one class for a bad pattern
            raise ValueError(f"{self.given!r} is not a regular expression") from None

    def compile(self) -> object:
        return self.linear or self._backtracking

    def is_in(self, text: str, budget: Budget) -> bool:
        if self.size * len(text) <= MOST_LINEAR_STEPS and self.linear:
            return self.linear(text)
        try:
            search = self._backtracking.search
        except ValueError:
            raise budget.give_up() from None
        budget.checkpoint()
        limit = min(budget.left, _LONGEST_SEARCH * (1 + len(text) // SLICE), _LONGEST_SEARCH_OF_ALL)
        try:
            return search(text, timeout=limit, concurrent=len(text) > SLICE) is not None
        except TimeoutError, MemoryError:
            budget.lap(in_full=True)
            raise budget.give_up() from None


@lru_cache(512)
def pattern_from(given: str) -> Pattern:
    return Pattern(given)
