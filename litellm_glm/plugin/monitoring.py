"""What an operator is told when an exchange ends: counts for Prometheus, and a log line if it went badly."""

import logging
import sys
from typing import Any

import litellm

from litellm_glm.core.exchange import Exchange
from litellm_glm.errors import GLMError, HostError, quoted
from litellm_glm.plugin.patches import proxy
from litellm_glm.plugin.patches.costs import Account
from litellm_glm.plugin.patches.patch import Reliance
from litellm_glm.schema.jsontext import Json

_PROMETHEUS = Reliance("Prometheus has no GLM metrics")
_LONGEST_VALUE = 200  # characters
_log = logging.getLogger("litellm_glm")


def count(exchange: Exchange, model: str, account: Account, error: GLMError | None) -> None:
    if exchange.asks and _prometheus_is_on():
        from litellm_glm.plugin import metrics

        metrics.count(exchange, model, error, _wasted_dollars(account) if exchange.wasted else 0.0)


def log(logging_obj: Any, model: str, host: str | None, report: Json, error: GLMError | None) -> None:
    """An error's message is left out: a host's may quote the prompt."""
    if error is None and report["asks"] < 2:
        return
    facts = {
        "call_id": logging_obj.litellm_call_id,
        "request_id": report.get("request_id") or report.get("response_id"),
        "model": model,
        "host": host,
        "asks": report.get("asks"),
        "deltas": ",".join(report.get("deltas", ())),
        "error": error and type(error).__name__,
        "cause": error and error.failure.name.lower(),
        "code": error.code if isinstance(error, HostError) else None,
    }
    shown = " ".join(f"{name}={quoted(value, _LONGEST_VALUE)}" for name, value in facts.items() if value)
    # A program has the error and the report in hand, and a warning would be printed in its user's terminal.
    level = logging.WARNING if proxy.router() is not None else logging.INFO
    _log.log(level, "GLM %s: %s", "failed" if error else "was asked again", shown)


def _wasted_dollars(account: Account) -> float:
    with _PROMETHEUS.guard():
        account.cost()  # has the asks priced
    return account.bill.wasted_cost


def _prometheus_is_on() -> bool:
    """Asked each time, as a running proxy can be given the callback. Proxies load the library even without it."""
    if "prometheus_client" in sys.modules:
        with _PROMETHEUS.guard():
            from litellm.integrations.prometheus import PrometheusLogger

            return litellm.logging_callback_manager.callback_is_active(PrometheusLogger)
    return False
