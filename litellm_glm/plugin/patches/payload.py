"""Puts the report in LiteLLM's standard logging payload. No public hook runs ahead of the loggers of a failure."""

from typing import Any

from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.reports import LOG_KEY, for_client


def _report_of(call: Call) -> Any:
    """A failure's own comes first: it may be logged when the request's next attempt has begun."""
    details = call["kwargs"] or {}
    is_ours = details.get("custom_llm_provider") == PROVIDER
    return getattr(call["original_exception"], LOG_KEY, None) or (is_ours and details.get(LOG_KEY))


def _with_report(call: Call) -> Any:
    payload = call.proceed()
    if payload:
        with REPORT.guard():
            # Tracing integrations copy `metadata`, and no guardrail or redaction reads it.
            payload["metadata"][LOG_KEY] = for_client(_report_of(call))
    return payload


REPORT = Patch(
    "litellm.litellm_core_utils.litellm_logging:get_standard_logging_object_payload",
    needs=("kwargs", "original_exception"),
    applies=_report_of,
    around=_with_report,
    loss="the standard logging payload has no GLM report",
)
