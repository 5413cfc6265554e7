"""Sampling parameters and hints: what is sent, brought into range, dropped or refused."""

import hashlib
import math

from litellm_glm.catalog.limits import MAX_CHOICES, MAX_STOP_CHARS, MAX_STOPS
from litellm_glm.core.request.target import Target
from litellm_glm.core.request.thinking import EFFORT_HOLDERS
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.schema.jsontext import Json

# Lowered by other modules.
ELSEWHERE = frozenset(
    {"model", "messages", "stream", "stream_options", "stop", "extra_body", "drop_params"}
    | {"tools", "tool_choice", "parallel_tool_calls", "response_format", "thinking", "reasoning_effort"}
)
# An answer is still right without these.
HINTS = frozenset(
    {"seed", "frequency_penalty", "presence_penalty", "logit_bias", "prediction", "verbosity", "service_tier"}
    | {"store", "metadata", "user", "safety_identifier"}
    | {"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"}
)
# An answer is wrong without these: the values that ask for nothing, and why the others are refused.
DEMANDS: dict[str, tuple[tuple[object, ...], str]] = {
    "n": ((1,), "this host gives one choice"),
    "logprobs": ((False,), "this host gives no log probabilities"),
    "top_logprobs": ((0,), "this host gives no log probabilities"),
    "functions": (([],), "legacy functions are not supported, use tools"),
    "function_call": (("none", "auto"), "legacy functions are not supported, use tool_choice"),
    "modalities": ((["text"], []), "GLM answers in text"),
    "audio": ((), "GLM answers in text"),
    "moderation": ((), "OpenAI's moderation models do not run here"),
    "web_search_options": ((), "pass Z.ai's own web_search tool in tools"),
}
_LOWEST = {"temperature": 0, "top_p": 0.01}
_TOKEN_CAPS = ("max_tokens", "max_completion_tokens")


def with_extra_body(body: Json) -> Json:
    """A request as it is on the wire, with the fields that OpenAI lacks back in `extra_body`, where they came from."""
    known = {*ELSEWHERE, *HINTS, *DEMANDS, *EFFORT_HOLDERS, *_LOWEST, *_TOKEN_CAPS}
    extra, given = {name: value for name, value in body.items() if name not in known}, body.get("extra_body") or {}
    request = {name: value for name, value in body.items() if name in known}
    return request | {"extra_body": extra | given if isinstance(given, dict) else given}


def lower_parameters(request: Json, target: Target) -> Json:
    host = target.host
    body: Json = {}
    for name, value in request.items():
        if value is None or name in ELSEWHERE:
            continue
        if name == "n" and not (isinstance(value, int) and 1 <= value <= MAX_CHOICES):
            raise InvalidRequest(f"n must be from 1 to {MAX_CHOICES}, not {quoted(value)}.", fragment=value)
        if name in _LOWEST:
            body[name] = _in_range(name, value, target)
        elif name in _TOKEN_CAPS:
            body["max_tokens"] = _token_cap(request.get("max_completion_tokens") or value, target)
        elif name in DEMANDS and value in DEMANDS[name][0]:
            continue
        elif name == "n" and request.get("stream"):
            target.cannot("n", "a stream carries one choice")
        elif name in host.fields:
            body[name] = value
        elif name in DEMANDS:
            target.cannot(name, DEMANDS[name][1])
        elif name in ("user", "safety_identifier") and "user_id" in host.fields and value:
            body.setdefault("user_id", _user_id(str(value)))
            target.journal.changed(f"{name}: sent as user_id")
        elif host.open_ended and name not in HINTS:
            body[name] = value
        else:
            target.journal.changed(f"{quoted(name)[1:-1]}: dropped")
    for name, value in (*body.items(), *(request.get("extra_body") or {}).items()):
        _require_finite(name, value)
    return body


def read_stops(stop: object) -> tuple[str, ...]:
    stops = [stop] if isinstance(stop, str) else stop or []
    if not isinstance(stops, list | tuple) or not all(isinstance(item, str) for item in stops):
        raise InvalidRequest("stop must be a string or a list of strings.", fragment=stop)
    if len(stops) > MAX_STOPS or any(len(item) > MAX_STOP_CHARS for item in stops):
        raise InvalidRequest(
            f"stop may have {MAX_STOPS} strings of up to {MAX_STOP_CHARS:,} characters.", fragment=stop
        )
    return tuple(dict.fromkeys(filter(None, stops)))


def _number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not -math.inf < value < math.inf:
        raise InvalidRequest(f"{name} must be a number, not {quoted(value)}.", fragment=value)
    return value


def _require_finite(name: str, value: object) -> None:
    """JSON has no NaN and no infinity. Numbers also come one level down, as in `logit_bias`."""
    for item in value.values() if isinstance(value, dict) else (value,):
        if isinstance(item, float):
            _number(quoted(name)[1:-1], item)


def _in_range(name: str, value: object, target: Target) -> float:
    given = _number(name, value)
    lowest = _LOWEST[name]  # every host refuses a top_p of zero
    sent = round(min(max(given, lowest), 1), 2) if target.host.has_vendor_limits else given or lowest
    if sent != given:
        target.journal.changed(f"{name}: {given} sent as {sent}")
    return sent


def _token_cap(value: object, target: Target) -> int:
    given = int(_number("max_tokens", value))
    if given < 1:
        raise InvalidRequest(f"max_tokens must be at least 1, not {given}.", fragment=value)
    sent = min(given, target.model.max_output or given)
    if sent != given:
        target.journal.changed(f"max_tokens: {given} sent as {sent}")
    return sent


def _user_id(user: str) -> str:
    """Z.ai takes 6 to 128 characters."""
    return user if 6 <= len(user) <= 128 else hashlib.sha256(user.encode(errors="replace")).hexdigest()
