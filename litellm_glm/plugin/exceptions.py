"""Our errors as the LiteLLM exceptions that make retries, cooldowns and fallbacks do the right thing."""

from functools import partial
from typing import Any

import httpx
import openai
from litellm import exceptions
from litellm.litellm_core_utils.llm_response_utils.get_headers import get_response_headers

from litellm_glm.catalog.refusals import Failure
from litellm_glm.errors import GLMError, HostError
from litellm_glm.plugin import PROVIDER
from litellm_glm.reports import LOG_KEY
from litellm_glm.schema.jsontext import Json

OVERFLOW_CODE = "context_length_exceeded"  # OpenAI's, on which coding agents compact their conversation
_TYPES: dict[Failure, Any] = {
    Failure.BAD_REQUEST: exceptions.BadRequestError,
    Failure.UNSUPPORTED: exceptions.UnsupportedParamsError,
    Failure.CONTEXT_OVERFLOW: exceptions.ContextWindowExceededError,
    Failure.MODERATION: exceptions.ContentPolicyViolationError,
    Failure.AUTHENTICATION: exceptions.AuthenticationError,
    Failure.NO_BALANCE: exceptions.PaymentRequiredError,  # the host says 429, which would be retried
    Failure.FORBIDDEN: exceptions.PermissionDeniedError,
    Failure.NOT_FOUND: exceptions.NotFoundError,
    Failure.TIMEOUT: exceptions.Timeout,
    Failure.RATE_LIMIT: exceptions.RateLimitError,
    Failure.QUOTA: exceptions.RateLimitError,
    Failure.SERVER: exceptions.InternalServerError,
    Failure.CONNECTION: exceptions.InternalServerError,
    Failure.BAD_GATEWAY: exceptions.BadGatewayError,
    Failure.UNAVAILABLE: exceptions.ServiceUnavailableError,
}
# The Router never cools a deployment down for a bare APIConnectionError, so a dead host would stay in use.
_UNREACHABLE = type("InternalServerError", (exceptions.InternalServerError, exceptions.APIConnectionError), {})
# The Router retries a PermissionDeniedError only on another deployment, which is right for a spent quota too.
_QUOTA_SPENT = type("RateLimitError", (exceptions.RateLimitError, openai.PermissionDeniedError), {})
_BLENDS = {Failure.CONNECTION: _UNREACHABLE, Failure.QUOTA: _QUOTA_SPENT}
_MID_STREAM_TYPES = {
    kind: type(kind.__name__, (exceptions.MidStreamFallbackError, kind), {})
    for kind in (*_TYPES.values(), *_BLENDS.values())
}
_PLAIN_TYPES = {mid_stream: kind for kind, mid_stream in _MID_STREAM_TYPES.items()}
_NOT_PASSED_ON = ("content-encoding", "retry-after")  # there is no body, and the core has checked the time
# The real request would carry the key along with the exception.
_REQUEST = httpx.Request("POST", "https://glm.invalid/chat/completions")


def as_litellm(error: GLMError, model: str, report: Json | None = None) -> Exception:
    retry_after = error.retry_after if isinstance(error, HostError) else None
    given = (report or {}).get("headers", {}).items()
    headers = {name: value for name, value in given if name not in _NOT_PASSED_ON and (name + value).isascii()}
    headers |= {"retry-after": retry_after} if retry_after else {}
    response = httpx.Response(error.failure.status, headers=headers, request=_REQUEST)
    message = f"{type(error).__name__}: {error}"
    if error.failure is Failure.CONTEXT_OVERFLOW and OVERFLOW_CODE not in message:
        message += f" ({OVERFLOW_CODE})"
    exception: Exception = _TYPES[error.failure](message=message, llm_provider=PROVIDER, model=model, response=response)
    exception.__class__ = _BLENDS.get(error.failure, type(exception))
    if isinstance(error, HostError) and error.code:
        body = {"code": error.code, "message": vars(exception)["message"]}
        vars(exception).update(code=error.code, body=body, provider_specific_fields={"code": error.code})
    exception.__cause__ = error
    vars(exception)[LOG_KEY] = report
    # LiteLLM's exceptions cannot be unpickled or copied, which breaks a process pool that one is raised in.
    vars(exception)["__reduce_ex__"] = partial(_recipe, error, model, report)
    vars(exception)["litellm_response_headers"] = response.headers
    if retry_after:  # the proxy passes these on as they are, in place of the response's with a prefix
        vars(exception)["headers"] = get_response_headers(headers) | {"retry-after": retry_after}
    return exception


def as_mid_stream(exception: Exception, *, answered: bool, text: str) -> Exception:
    """The same exception, made to tell the Router whether another provider may take over a stream that has begun.

    Left alone, LiteLLM would rule that out after reasoning, never allow it for a 4xx, and hide the type from callers.
    """
    exception.__class__ = _MID_STREAM_TYPES[type(exception)]
    vars(exception).update(original_exception=None, is_pre_first_chunk=not answered, generated_content=text)
    return exception


def is_spent_quota(exception: BaseException | None) -> bool:
    return isinstance(exception, _QUOTA_SPENT)


def allows_takeover(exception: Exception) -> bool:
    """Whether this ended a stream of ours that had carried only reasoning."""
    return type(exception) in _PLAIN_TYPES and bool(vars(exception)["is_pre_first_chunk"])


def as_final(exception: Exception) -> Exception | None:
    """If this ended a stream of ours after part of an answer, a copy that no Router recovers from."""
    if type(exception) not in _PLAIN_TYPES or allows_takeover(exception):
        return None
    final: Exception = Exception.__new__(_PLAIN_TYPES[type(exception)], *exception.args)
    vars(final).update(vars(exception))
    return final


def _recipe(error: GLMError, model: str, report: Json | None, _protocol: int) -> tuple[object, ...]:
    return as_litellm, (error, model, report)
