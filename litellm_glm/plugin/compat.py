"""Wrappers around LiteLLM internals, for what a custom provider cannot declare. They act for `glm` alone."""

import inspect
import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

import litellm.main

from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.streams import AsyncChunks, Chunks
from litellm_glm.request.parameters import DEMANDS, HINTS

Function = Callable[..., Any]

# LiteLLM would refuse these or drop them unseen. We lower, report or refuse them ourselves.
_ADMITTED = ("thinking", "reasoning_effort", *HINTS, *DEMANDS)
_log = logging.getLogger("litellm_glm")
_tried: set[str] = set()


def _admit_parameters(original: Function) -> Function:
    def get_optional_params(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("custom_llm_provider") != PROVIDER:
            return original(*args, **kwargs)
        allowed = list(kwargs.get("allowed_openai_params") or ())
        params = original(*args, **{**kwargs, "allowed_openai_params": [*allowed, *_ADMITTED]})
        # `allowed_openai_params` is how a LiteLLM user says that the host does take a parameter.
        if forced := {name: params.pop(name) for name in allowed if name in HINTS and name in params}:
            params["extra_body"] = forced | (params.get("extra_body") or {})
        return params

    return get_optional_params


def _admit_allowed_tools(original: Function) -> Function:
    def drops_allowed_tools(*args: Any, **kwargs: Any) -> Any:
        return kwargs.get("custom_llm_provider") != PROVIDER and original(*args, **kwargs)

    return drops_allowed_tools


def _open_async_streams(original: Function) -> Function:
    async def opened(wrapper: Any) -> Any:
        await wrapper.completion_stream.open()
        return _with_headers(wrapper)

    def complete_custom_providers(*args: Any, **kwargs: Any) -> Any:
        response = original(*args, **kwargs)
        stream = getattr(response, "completion_stream", None)
        if isinstance(stream, AsyncChunks):
            return opened(response)  # `acompletion` awaits a coroutine
        return _with_headers(response) if isinstance(stream, Chunks) else response

    return complete_custom_providers


def _with_headers(wrapper: Any) -> Any:
    """Show the host's headers on a stream, as the built-in providers do."""
    call = wrapper.completion_stream.call
    wrapper._response_headers = call.exchange.headers
    wrapper._hidden_params.setdefault("additional_headers", {}).update(call.provider_headers)
    return wrapper


# name in litellm.main: (wrapper, a parameter that it must have, what is lost without it)
WRAPPERS: dict[str, tuple[Callable[[Function], Function], str, str]] = {
    "get_optional_params": (
        _admit_parameters,
        "allowed_openai_params",
        "thinking and reasoning_effort need allowed_openai_params",
    ),
    "drops_unsupported_allowed_tools_tool_choice": (
        _admit_allowed_tools,
        "custom_llm_provider",
        "a tool_choice of allowed_tools may be refused",
    ),
    "_complete_custom_providers": (
        _open_async_streams,
        "ctx",
        "an async stream fails only once it is read, which some fallbacks miss",
    ),
}


def install() -> None:
    lost = []
    for name in WRAPPERS.keys() - _tried:
        _tried.add(name)
        wrap, parameter, loss = WRAPPERS[name]
        original = getattr(litellm.main, name, None)
        if callable(original) and parameter in inspect.signature(original).parameters:
            setattr(litellm.main, name, wraps(original)(wrap(original)))
        else:
            lost.append(f"without {name}, {loss}")
    if lost:
        _log.warning("This LiteLLM has changed its internals: %s. Upgrade litellm-glm.", "; ".join(sorted(lost)))
