"""What a run came to: turns, repairs, second asks and cost."""

import threading
from collections import Counter

from litellm_glm.catalog.deltas import Delta
from litellm_glm.cli.screen import count
from litellm_glm.reports import Report, faults_in

_REPAIRS = {delta for delta in Delta if delta.action == "repair"}
_LOGGING_SECONDS = 2


class Tally:
    """A request may be logged as failed, and then as served by a retry or a fallback, whose cost includes the rest."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._open: set[str] = set()
        self._costs: dict[str, float | None] = {}
        self._served: set[str] = set()
        self._counts: Counter[str] = Counter()

    def begin(self, request: str) -> None:
        with self._changed:
            self._open.add(request)

    def end(self, request: str, report: Report | None, cost: float | None, *, served: bool) -> None:
        with self._changed:
            if report:
                self._counts["second ask"] += max(report.asks - 1, 0)
                self._counts["repair"] += len(_REPAIRS.intersection(faults_in(report))) if served else 0
            if request not in self._served:
                self._costs[request] = cost if served else cost or 0.0
            if served:
                self._served.add(request)
            self._open.discard(request)
            self._changed.notify_all()

    def settled(self) -> str:
        """The line to print. LiteLLM logs a request only after it has answered it, so this waits for the last."""
        with self._changed:
            self._changed.wait_for(lambda: not self._open, _LOGGING_SECONDS)
            parts = [count(len(self._served), "turn")]
            if failed := len(self._costs) - len(self._served):
                parts.append(count(failed, "failed request"))
            parts += [count(self._counts[noun], noun) for noun in ("repair", "second ask")]
            known = [cost for cost in self._costs.values() if cost is not None]
            if len(known) == len(self._costs):
                return ", ".join([*parts, f"${sum(known):.4f}"])
            return ", ".join([*parts, f"at least ${sum(known):.4f}" if any(known) else "no price known"])
