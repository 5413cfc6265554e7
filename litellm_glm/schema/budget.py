"""The CPU time that checking one reply may take. The caller writes the schema, and can make a check take for ever.

Neither the validator nor an engine that backtracks says how many steps it took, so it is time that is counted.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import thread_time

from litellm_glm.catalog.limits import CHECK_SECONDS, CHECK_SECONDS_PER_CHAR, SHORT_REPLY_CHARS

_LONG_LAP = 0.015  # seconds


class OverBudget(Exception):
    """A check was given up. It has shown nothing about the value."""


class Budget:
    def __init__(self, seconds: float = CHECK_SECONDS) -> None:
        self.left = seconds
        self.gave_up = False  # in the check that is running: the validator takes any exception for a miss
        self._chars = -SHORT_REPLY_CHARS
        self._since = 0.0
        self._forgives = True

    def allow_for(self, chars: int) -> None:
        before, self._chars = self._chars, self._chars + chars
        self.left += (max(self._chars, 0) - max(before, 0)) * CHECK_SECONDS_PER_CHAR

    def start(self) -> None:
        """Time is counted from here to each `lap`."""
        self.gave_up, self._since = False, thread_time()

    def lap(self, *, in_full: bool = False) -> None:
        """A garbage collection may fall into any lap, so the first long one does not use the budget up."""
        before, self._since = self._since, thread_time()
        if (spent := self._since - before) > _LONG_LAP and self._forgives and not in_full:
            spent, self._forgives = _LONG_LAP, False
        self.left -= spent

    def checkpoint(self) -> None:
        self.lap()
        self.require()

    def require(self, seconds: float = 0.0) -> None:
        """Spend time that is known without a clock, and go on only if some is left."""
        self.left -= seconds
        if self.left <= 0 or self.gave_up:
            raise self.give_up()

    def give_up(self) -> OverBudget:
        self.gave_up = True
        return OverBudget()

    @contextmanager
    def in_force(self) -> Iterator[Budget]:
        """Validators are shared between requests, so the code that they call finds its budget here."""
        token = _IN_FORCE.set(self)
        try:
            yield self
        finally:
            _IN_FORCE.reset(token)


_IN_FORCE: ContextVar[Budget] = ContextVar("budget")


def current_budget() -> Budget:
    return _IN_FORCE.get(None) or Budget()
