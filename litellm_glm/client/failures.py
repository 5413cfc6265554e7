"""Our errors as the openai SDK's, so that its retries and its users' `except` clauses do the right thing."""

from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any, cast

import openai

from litellm_glm.catalog.refusals import Failure
from litellm_glm.errors import GLMError, HostError, HostTimeout, HostUnreachable
from litellm_glm.reports import LOG_KEY
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_TYPES = {
    400: openai.BadRequestError,
    401: openai.AuthenticationError,
    403: openai.PermissionDeniedError,
    404: openai.NotFoundError,
    429: openai.RateLimitError,
}
# The codes that programs written for OpenAI look for.
_CODES = {
    Failure.CONTEXT_OVERFLOW: "context_length_exceeded",
    Failure.MODERATION: "content_policy_violation",
    Failure.NO_BALANCE: "insufficient_quota",
}


def error_response(
    error: GLMError, request: Any, http: ModuleType, host_headers: Mapping[str, str], report: Json | None
) -> Any:
    headers = {name: value for name, value in host_headers.items() if value.isascii()}
    code = error.code if isinstance(error, HostError) else None
    if isinstance(error, HostError) and error.retry_after:
        headers["retry-after"] = error.retry_after
    if error.failure is Failure.QUOTA:
        headers["x-should-retry"] = "false"
    fields = {
        "message": f"{type(error).__name__}: {error}",
        "type": error.failure.name.lower(),
        "code": _CODES.get(error.failure, code),
        LOG_KEY: report,
    }
    headers["content-type"] = "application/json"
    content = jsontext.encode({"error": fields})
    return http.Response(error.failure.status, headers=headers, content=content, request=request)


def as_openai(error: GLMError, request: Any, http: ModuleType, report: Json | None = None) -> Exception:
    """What to raise into the SDK. It retries a failed connection, and lets its own types through."""
    if isinstance(error, HostTimeout | HostUnreachable):
        kind = http.ReadTimeout if isinstance(error, HostTimeout) else http.ConnectError
        return cast(Exception, kind(str(error), request=request))
    response, status = error_response(error, request, http, {}, report), error.failure.status
    fields = response.json()["error"]
    theirs = _TYPES.get(status, openai.InternalServerError if status >= 500 else openai.APIStatusError)
    ours: type = type(error)
    exception: Exception = _both(theirs, ours)(fields["message"], response=response, body=fields)
    vars(exception).update(vars(error))
    return exception


@cache
def _both(theirs: type, ours: type) -> type:
    return type(ours.__name__, (theirs, ours), {})
