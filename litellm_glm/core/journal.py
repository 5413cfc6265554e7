"""The one record of what happened during an exchange. Every part of the core writes here, and the report reads it."""

import time
from collections.abc import Callable

from litellm_glm.catalog.deltas import DELTAS, Delta


class Journal:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.now = clock
        self._began = clock()
        self._deltas: set[Delta] = set()  # over all asks
        self._changes: dict[str, None] = {}  # an ordered set, as each ask makes the same changes again

    def met(self, *deltas: Delta | None) -> None:
        self._deltas.update(filter(None, deltas))

    def changed(self, change: str) -> None:
        """Say what was changed in the request, or dropped from it."""
        self._changes[change] = None

    @property
    def deltas(self) -> list[str]:
        return [delta.kind for delta in DELTAS if delta in self._deltas] if self._deltas else []

    @property
    def changes(self) -> list[str]:
        return list(self._changes)

    @property
    def elapsed(self) -> float:
        """Seconds since the exchange began."""
        return self.now() - self._began
