"""Wrappers around LiteLLM internals, for what a custom provider cannot declare. They act for `glm` alone."""

import inspect
import logging
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any

from litellm_glm.errors import HostError
from litellm_glm.models import model_for
from litellm_glm.plugin import PROVIDER, references, responses, takeover
from litellm_glm.plugin.streams import AsyncChunks, Chunks
from litellm_glm.request.parameters import DEMANDS, HINTS

Function = Callable[..., Any]

_THINKING = ("thinking", "reasoning_effort")
# LiteLLM would refuse these or drop them unseen. We lower, report or refuse them ourselves.
_ADMITTED = (*_THINKING, *HINTS, *DEMANDS)
_ON_CHUNKS = ("model_id", "api_base", "additional_headers")
_log = logging.getLogger("litellm_glm")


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


def _list_parameters(original: Function) -> Function:
    def get_supported_openai_params(
        model: str, custom_llm_provider: str | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        listed = original(model, custom_llm_provider, *args, **kwargs)
        if not listed or (custom_llm_provider or model.partition("/")[0]) != PROVIDER:
            return listed
        # Frameworks send what is listed, and most hosts cannot honour the demands.
        taken = [name for name in listed if name not in DEMANDS and name not in _THINKING]
        return taken if model_for(model).thinking == "none" else [*taken, *_THINKING]

    return get_supported_openai_params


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
    wrapper.completion_stream.hidden_params = {name: wrapper._hidden_params.get(name) for name in _ON_CHUNKS}
    return wrapper


def _pass_retry_after(original: Function) -> Function:
    def error_response(*args: Any, **kwargs: Any) -> Any:
        response = original(*args, **kwargs)
        cause = getattr(sys.exc_info()[1], "__cause__", None)  # the route calls this while it handles the exception
        if isinstance(cause, HostError) and cause.retry_after:
            response.headers["retry-after"] = cause.retry_after
        return response

    return error_response


@dataclass(frozen=True)
class Wrapper:
    places: tuple[str, ...]  # `module:attribute`, wherever a supported version of LiteLLM keeps the target
    parameter: str  # one that the target must have
    wrap: Callable[[Function], Function]
    loss: str  # what happens without it
    proxy_only: bool = False

    def find(self) -> tuple[Any, str] | None:
        """The target's owner, and its name there."""
        for place in self.places:
            owner, _, name = place.replace(":", ".").rpartition(".")
            with suppress(ImportError, AttributeError, TypeError):
                if self.parameter in inspect.signature(pkgutil.resolve_name(place)).parameters:
                    return pkgutil.resolve_name(owner), name
        return None


_BRIDGE = "litellm.responses.litellm_completion_transformation"
_TRANSLATOR = f"{_BRIDGE}.transformation:LiteLLMCompletionResponsesConfig"
_ROUTER_STREAMS = "litellm.router_rust.invoke.streaming"
WRAPPERS = (
    Wrapper(
        ("litellm.main:get_optional_params",),
        "allowed_openai_params",
        _admit_parameters,
        "thinking and reasoning_effort need allowed_openai_params",
    ),
    Wrapper(
        ("litellm:get_supported_openai_params",),
        "custom_llm_provider",
        _list_parameters,
        "thinking and reasoning_effort are not listed as supported",
    ),
    Wrapper(
        ("litellm.main:drops_unsupported_allowed_tools_tool_choice",),
        "custom_llm_provider",
        _admit_allowed_tools,
        "a tool_choice of allowed_tools may be refused",
    ),
    Wrapper(
        ("litellm.main:_complete_custom_providers",),
        "ctx",
        _open_async_streams,
        "an async stream fails only once it is read, which some fallbacks miss",
    ),
    Wrapper(
        (f"{_TRANSLATOR}.transform_responses_api_request_to_chat_completion_request",),
        "input",
        references.refuse_lost_items,
        "an item_reference on Responses is dropped from the history unseen",
    ),
    Wrapper(
        (f"{_TRANSLATOR}.transform_chat_completion_response_to_responses_api_response",),
        "chat_completion_response",
        responses.mend_responses,
        "a reasoning item on Responses has no summary",
    ),
    Wrapper(
        (f"{_BRIDGE}.streaming_iterator:LiteLLMCompletionStreamingIterator.__init__",),
        "custom_llm_provider",
        responses.mend_streams,
        "strict clients reject streamed reasoning on Responses, and a fallback there may continue half an answer",
    ),
    Wrapper(
        ("litellm.router:Router._aresponses_fallback_attempt", f"{_ROUTER_STREAMS}:_responses_fallback_attempt"),
        "source_iterator",
        takeover.on_responses,
        "a Responses stream does not fall back cleanly after reasoning",
    ),
    Wrapper(
        (
            "litellm.router:Router._aanthropic_messages_recover_stream_error",
            f"{_ROUTER_STREAMS}:_anthropic_recover_stream_error",
        ),
        "stream_error",
        takeover.on_messages,
        "a Messages stream does not fall back after reasoning",
    ),
    Wrapper(
        ("litellm.proxy.anthropic_endpoints.endpoints:_anthropic_error_json_response",),
        "exc",
        _pass_retry_after,
        "an error on Messages has no Retry-After",
        proxy_only=True,
    ),
)
_tried: set[Wrapper] = set()


def install() -> None:
    in_proxy = "litellm.proxy.proxy_server" in sys.modules
    losses = []
    for wrapper in WRAPPERS:
        if wrapper in _tried or (wrapper.proxy_only and not in_proxy):
            continue
        _tried.add(wrapper)
        if found := wrapper.find():
            _replace(*found, wrapper.wrap)
        else:
            losses.append(wrapper.loss)
    if losses:
        _log.warning("This LiteLLM has changed its internals, so %s. Upgrade litellm-glm.", "; ".join(losses))


def _replace(owner: Any, name: str, wrap: Callable[[Function], Function]) -> None:
    original = getattr(owner, name)
    wrapped = wraps(original)(wrap(original))
    is_static = isinstance(inspect.getattr_static(owner, name, None), staticmethod)
    setattr(owner, name, staticmethod(wrapped) if is_static else wrapped)
