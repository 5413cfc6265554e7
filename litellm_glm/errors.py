"""Our errors. The class says what went wrong; `failure` says what a router should do about it."""

from collections.abc import Iterable

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.refusals import Failure

_SHORTEST_KEY = 6


class GLMError(Exception):
    """Base of every error of ours. `fragment` is the offending input, kept out of the message and so out of logs."""

    failure = Failure.BAD_GATEWAY

    def __init__(self, message: str, *, fragment: object = None) -> None:
        super().__init__(message)
        self.fragment = fragment


class InvalidSettings(GLMError):
    """The deployment's settings, address or key cannot be used."""

    failure = Failure.BAD_REQUEST


class MissingKey(GLMError):
    """The host needs a key and none was given."""

    failure = Failure.AUTHENTICATION


class InvalidRequest(GLMError):
    """The request is not one that OpenAI would accept."""

    failure = Failure.BAD_REQUEST


class UnsupportedRequest(InvalidRequest):
    """The request asks for something that this model or host cannot do."""

    failure = Failure.UNSUPPORTED


class BrokenTurn(GLMError):
    """The host claimed success, but its turn cannot be delivered. Asking again may help."""

    def __init__(
        self, message: str, delta: Delta | None = None, *, fragment: object = None, correction: str | None = None
    ) -> None:
        super().__init__(message, fragment=fragment)
        self.delta = delta
        self.correction = correction  # what to tell the model, where it is the one at fault


class UnsupportedProtocolShape(BrokenTurn):
    """The reply is not a chat completion in any layout that we know."""


class MalformedToolArguments(BrokenTurn):
    """A tool call is cut, invalid, nameless or without its arguments."""


class StreamAssemblyError(BrokenTurn):
    """The reply was cut, spliced or never finished."""


class IncompleteTurn(BrokenTurn):
    """The turn is empty, lacks the calls that it promised, or was given up by the host."""


class ConstraintViolation(BrokenTurn):
    """The turn ignores `tool_choice`, a strict tool's schema or `response_format`."""


class LimitExceeded(GLMError):
    """The reply is past one of our limits of size or nesting."""


class HostUnreachable(GLMError):
    """No connection could be made."""

    failure = Failure.CONNECTION


class HostTimeout(GLMError):
    """The host sent no payload within the caller's timeout."""

    failure = Failure.TIMEOUT


class HostError(GLMError):
    """The host refused the request or reported a failure."""

    def __init__(
        self,
        message: str,
        *,
        fragment: object = None,
        failure: Failure = Failure.SERVER,
        code: str | None = None,
        retry_after: str | None = None,
    ) -> None:
        super().__init__(message, fragment=fragment)
        self.failure = failure
        self.code = code
        self.retry_after = retry_after


def quoted(text: object, limit: int = 80) -> str:
    """Someone else's text, cut short and with control characters escaped, fit for a message."""
    whole = str(text)
    return repr(whole if len(whole) <= limit else whole[:limit] + "...")


def redacted(text: str, secrets: Iterable[str]) -> str:
    """The text without keys. A stand-in such as "x" or "none", given to a local server, is no key."""
    for secret in secrets:
        if len(secret) >= _SHORTEST_KEY:
            text = text.replace(secret, "[key]")
    return text
