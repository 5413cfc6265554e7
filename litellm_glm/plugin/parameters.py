"""Gets parameters past LiteLLM's checks, which know nothing of what a custom provider takes."""

from typing import Any

from litellm_glm.catalog.models import model_for
from litellm_glm.core.request.parameters import DEMANDS, HINTS
from litellm_glm.plugin import PROVIDER, Function

_THINKING = ("thinking", "reasoning_effort")
# LiteLLM would refuse these or drop them unseen. We lower, report or refuse them ourselves.
_ADMITTED = (*_THINKING, *HINTS, *DEMANDS)


class _CutStops(list[str]):
    """The stop strings that LiteLLM keeps, which it picks before it knows the provider."""

    given: list[str]


def keep_all_stops(original: Function) -> Function:
    def validate_openai_optional_params(stop: Any = None, **kwargs: Any) -> Any:
        kept = original(stop=stop, **kwargs)
        if isinstance(kept, list) and len(kept) < len(stop):
            kept = _CutStops(kept)
            kept.given = stop
        return kept

    return validate_openai_optional_params


def admit_parameters(original: Function) -> Function:
    def get_optional_params(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("custom_llm_provider") != PROVIDER:
            return original(*args, **kwargs)
        if isinstance(stop := kwargs.get("stop"), _CutStops):
            kwargs["stop"] = stop.given
        allowed = list(kwargs.get("allowed_openai_params") or ())
        params = original(*args, **{**kwargs, "allowed_openai_params": [*allowed, *_ADMITTED]})
        # `allowed_openai_params` is how a LiteLLM user says that the host does take a parameter.
        if forced := {name: params.pop(name) for name in allowed if name in HINTS and name in params}:
            params["extra_body"] = forced | (params.get("extra_body") or {})
        return params

    return get_optional_params


def list_parameters(original: Function) -> Function:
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


def keep_single_tool_use(original: Function) -> Function:
    def translate_anthropic_to_openai(adapter: Any, anthropic_message_request: Any, **kwargs: Any) -> Any:
        translated = original(adapter, anthropic_message_request, **kwargs)
        choice = anthropic_message_request.get("tool_choice") or {}
        if kwargs.get("custom_llm_provider") == PROVIDER and choice.get("disable_parallel_tool_use") is True:
            translated[0]["parallel_tool_calls"] = False
        return translated

    return translate_anthropic_to_openai


def admit_allowed_tools(original: Function) -> Function:
    def drops_allowed_tools(*args: Any, **kwargs: Any) -> Any:
        return kwargs.get("custom_llm_provider") != PROVIDER and original(*args, **kwargs)

    return drops_allowed_tools
