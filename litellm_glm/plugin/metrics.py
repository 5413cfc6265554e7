"""Our Prometheus counters. Importing this registers them, so it is imported only where Prometheus is in use.

LiteLLM serves the default registry, or with several workers the files that every counter then writes itself to.
"""

from functools import cache, lru_cache

from prometheus_client import Counter

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.models import MODELS, model_for
from litellm_glm.core.exchange import Exchange
from litellm_glm.errors import GLMError

_OUTCOMES = ("sound", "repaired", "asked_again", "failed")


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"litellm_glm_{name}", meaning, ("model", "host", *labels))


_TURNS = _counter("turns", "Exchanges with a GLM host, by how they ended.", "outcome")
_ERRORS = _counter("errors", "Failed exchanges, by cause.", "cause")
_DELTAS = _counter("deltas", "Exchanges that met a kind of delta.", "kind")
_WASTED_TOKENS = _counter("wasted_tokens", "Tokens of asks that were not delivered.", "type")
_WASTED_DOLLARS = _counter("wasted_dollars", "Cost of asks that were not delivered.")
_MEMORY = _counter("memory_lookups", "Earlier tool turns that were looked up in memory.", "result")


def count(exchange: Exchange, model: str, error: GLMError | None, wasted_dollars: float) -> None:
    source, deltas = (_catalog_name(model), exchange.host.name), exchange.journal.deltas
    _start_at_zero(*source)
    _TURNS.labels(*source, _outcome(exchange, error, deltas)).inc()
    if error:
        _ERRORS.labels(*source, error.failure.name.lower()).inc()
    for kind in deltas:
        _DELTAS.labels(*source, kind).inc()
    for usage in exchange.wasted:
        for side in ("prompt", "completion"):
            _WASTED_TOKENS.labels(*source, side).inc(usage.tokens[f"{side}_tokens"])
    if wasted_dollars > 0:
        _WASTED_DOLLARS.labels(*source).inc(wasted_dollars)
    for result, turns in (("hit", exchange.recall.hits), ("miss", exchange.recall.misses)):
        if turns:
            _MEMORY.labels(*source, result).inc(turns)


def _outcome(exchange: Exchange, error: GLMError | None, deltas: list[str]) -> str:
    if error:
        return "failed"
    if len(exchange.asks) > 1:
        return "asked_again"
    return "repaired" if any(Delta(kind).action != "deliver" for kind in deltas) else "sound"


@lru_cache(maxsize=256)
def _catalog_name(model: str) -> str:
    """Never the name as given: a wildcard deployment lets clients invent names, and each would add series."""
    found = model_for(model)
    return next((name for name, row in MODELS.items() if row is found), "other")


@cache
def _start_at_zero(model: str, host: str) -> None:
    """`rate` does not see the step with which a series appears, and that would be the first failure."""
    for outcome in _OUTCOMES:
        _TURNS.labels(model, host, outcome)
    _WASTED_DOLLARS.labels(model, host)
