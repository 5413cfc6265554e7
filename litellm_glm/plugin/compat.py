"""Every LiteLLM internal that we wrap, and how. Only the finalizer's applies to other providers too."""

import inspect
import logging
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any

from litellm_glm.plugin import Function, exceptions, finalizer, opening, parameters, references, responses, takeover

_log = logging.getLogger("litellm_glm")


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


_ADAPTER = "adapters.transformation:LiteLLMAnthropicMessagesAdapter.translate_anthropic_to_openai"
_BRIDGE = "litellm.responses.litellm_completion_transformation"
_TRANSLATOR = f"{_BRIDGE}.transformation:LiteLLMCompletionResponsesConfig"
_ROUTER_STREAMS = "litellm.router_rust.invoke.streaming"
WRAPPERS = (
    Wrapper(
        ("litellm.main:get_optional_params",),
        "allowed_openai_params",
        parameters.admit_parameters,
        "thinking and reasoning_effort need allowed_openai_params",
    ),
    Wrapper(
        ("litellm.main:validate_openai_optional_params",),
        "stop",
        parameters.keep_all_stops,
        "stop strings after the fourth may be ignored",
    ),
    Wrapper(
        ("litellm:get_supported_openai_params",),
        "custom_llm_provider",
        parameters.list_parameters,
        "thinking and reasoning_effort are not listed as supported",
    ),
    Wrapper(
        ("litellm.main:drops_unsupported_allowed_tools_tool_choice",),
        "custom_llm_provider",
        parameters.admit_allowed_tools,
        "a tool_choice of allowed_tools may be refused",
    ),
    Wrapper(
        (f"litellm.llms.anthropic.pass_through.{_ADAPTER}", f"litellm.llms.anthropic.messages.{_ADAPTER}"),
        "custom_llm_provider",
        parameters.keep_single_tool_use,
        "disable_parallel_tool_use on Messages is ignored",
    ),
    Wrapper(
        ("litellm.main:completion",),
        "model",
        opening.open_async_streams,
        "an async stream fails only once it is read, which some fallbacks miss",
    ),
    Wrapper(
        ("litellm:CustomStreamWrapper.__init__",),
        "completion_stream",
        opening.show_headers,
        "a sync stream lacks the host's headers",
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
        exceptions.pass_retry_after,
        "an error on Messages has no Retry-After",
        proxy_only=True,
    ),
    Wrapper(
        ("litellm.litellm_core_utils.litellm_logging:Logging._restore_correlation_context_if_unclaimed",),
        "self",
        finalizer.skip_when_idle,
        "Python 3.11 and older may crash while they collect a finished stream",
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
