"""What happened on the way to one turn, and where to find that on a response."""

from collections.abc import Mapping

from pydantic import BaseModel

from litellm_glm.catalog.deltas import Delta
from litellm_glm.schema.jsontext import Json

RESPONSE_KEY = "glm"  # within a response's `provider_specific_fields`
LOG_KEY = "glm_report"  # within a logging callback's `kwargs`
FAILED_KEY = "glm_failed_report"  # there too: the same object, if its attempt failed


class Report(BaseModel):
    deltas: list[str] = []
    """The kinds of the deltas met, over all asks."""
    asks: int = 0
    """How many requests the host was sent."""
    preamble: str | None = None
    """Text beside the calls that was kept out of `content`."""
    dropped_calls: list[Json] = []
    """Calls that `parallel_tool_calls: false` kept back."""
    request_changes: list[str] = []
    """What was changed in the request, or dropped from it."""
    memory_hits: int = 0
    """Earlier tool turns that were remembered."""
    memory_misses: int = 0
    """Earlier tool turns that were not."""
    response_id: str | None = None
    request_id: str | None = None
    headers: dict[str, str] = {}
    """The host's response headers, without cookies."""


def report(response: object) -> Report | None:
    """The report on a response, a finished stream, its chunks, a callback's `kwargs` or an error.

    None if it has none, as when another provider answered.
    """
    if isinstance(response, list | tuple):
        return next(filter(None, map(report, reversed(response))), None)
    found = (
        _field(_field(response, "provider_specific_fields"), RESPONSE_KEY)
        or _field(response, LOG_KEY)
        or _field(_field(response, "body"), LOG_KEY)
        or _of_failure_event(response)
        or _of_stream(response)
    )
    if not found:
        return None
    fields = Report.model_validate(found)
    is_cached = _field(_field(response, "_hidden_params"), "cache_hit") is True
    return Report(**as_cached(fields.model_dump())) if is_cached else fields


def faults_in(report: Report) -> list[str]:
    """Its deltas, less those that a client written for OpenAI takes in its stride."""
    return [kind for kind in report.deltas if kind not in (Delta.PREAMBLE, Delta.REASONING_FIELD)]


def for_client(fields: Json) -> Json:
    """What a proxy's client may have. Guardrails do not read the report, so it holds none of the model's text."""
    return fields | {"preamble": None, "dropped_calls": [], "headers": {}}


def as_cached(fields: Json) -> Json:
    """A cache has answered: what the report says of the turn holds, and nothing was asked or looked up."""
    return fields | {"asks": 0, "memory_hits": 0, "memory_misses": 0, "headers": {}}


def _of_failure_event(details: object) -> object:
    """A stream's failure is logged in the background, when the next attempt may have cleared `LOG_KEY`."""
    failed = _field(_field(details, "standard_logging_object"), "status") == "failure"
    return failed and _field(_field(details, "exception"), LOG_KEY)


def _of_stream(stream: object) -> object:
    details = _field(_field(stream, "logging_obj"), "model_call_details")
    found = _field(details, LOG_KEY)
    # A failed attempt's report is on its error. The stream may have gone on with a fallback.
    return None if found is _field(details, FAILED_KEY) else found


def _field(holder: object, name: str) -> object:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
