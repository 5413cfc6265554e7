"""What the plugin does through LiteLLM's public hooks."""

from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.types.llms.openai import ResponseAPIUsage
from litellm.types.utils import Usage

from litellm_glm.plugin import blocks, is_ours
from litellm_glm.plugin.history import Sifting
from litellm_glm.plugin.patches import costs, encoding, gemini, internals, messages, payload
from litellm_glm.plugin.shared import STORE
from litellm_glm.reports import LOG_KEY, RESPONSE_KEY, as_cached, for_client
from litellm_glm.schema.jsontext import Json

_RESPONSES = ("responses", "aresponses")
_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")


class Hooks(CustomLogger):
    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Json, call_type: str) -> None:
        if call_type == "anthropic_messages":
            blocks.before_guardrails(data, self)

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: object) -> Json | None:
        if call_type == "acompletion" and kwargs.get("fallbacks"):
            return None  # each of its tries comes through here, and one may be GLM's
        field = "input" if call_type in _RESPONSES else "messages"
        # A model that was passed by position is not among the keywords.
        model = str(kwargs.get("model") or getattr(kwargs.get("litellm_logging_obj"), "model", ""))
        is_responses_fallback = field == "input" and bool(kwargs.get("fallback_depth"))
        provider = kwargs.get("custom_llm_provider")
        if "generate_content" in str(call_type) and is_ours({"model": model, "custom_llm_provider": provider}):
            gemini.BRIDGE.expect_soon()  # the handler cannot tell: to it, such a call looks like chat
        sifting = Sifting(kwargs.get(field), model, provider, is_responses_fallback=is_responses_fallback)
        return {**kwargs, field: sifting.sifted(await STORE.aread(sifting.wanted))} if sifting.wanted else None

    def logging_hook(self, kwargs: Json, result: Any, call_type: str) -> tuple[Json, Any]:
        """Token limits and spend logs count what the loggers are given, so that has the wasted asks too."""
        billed, logged = kwargs.get(costs.BILLED_KEY), kwargs.get("standard_logging_object") or {}
        if kwargs.get(LOG_KEY) and logged:  # a sync stream comes here for each chunk too, with no payload yet
            costs.CALCULATOR.expect()
            payload.REPORT.expect()
        if not billed or billed["total_tokens"] <= (getattr(getattr(result, "usage", None), "total_tokens", 0) or 0):
            return kwargs, result
        # LiteLLM may have added the tokens of earlier attempts.
        logged.update({name: max(logged.get(name) or 0, billed[name]) for name in _COUNTS})
        for name in kwargs.keys() & {"complete_streaming_response", "async_complete_streaming_response"}:
            kwargs[name] = _with_usage(kwargs[name], billed)
        return kwargs, _with_usage(result, billed)

    async def async_logging_hook(self, kwargs: Json, result: Any, call_type: str) -> tuple[Json, Any]:
        return self.logging_hook(kwargs, result, call_type)

    async def async_post_call_success_hook(self, data: Json, user_api_key_dict: Any, response: Any) -> None:
        if _is_plain_on_messages(data) and costs.bill_on(data.get("litellm_logging_obj")):
            encoding.APART.expect_soon()
        fields = getattr(response, "provider_specific_fields", None)
        if isinstance(fields, dict) and RESPONSE_KEY in fields and internals.is_cache_hit(response):
            # A program that shares the cache may have stored a whole report.
            fields[RESPONSE_KEY] = for_client(as_cached(fields[RESPONSE_KEY]))

    async def async_post_call_failure_hook(
        self, request_data: Json, original_exception: Exception, *_: Any, **__: Any
    ) -> None:
        """The proxy is about to answer with this error."""
        if _is_plain_on_messages(request_data) and messages.retry_after_of(original_exception):
            messages.RETRY_AFTER.expect_soon()


def _is_plain_on_messages(request: Json) -> bool:
    url = str((request.get("proxy_server_request") or {}).get("url"))
    return url.endswith("/v1/messages") and not request.get("stream")


def _with_usage(response: Any, tokens: Json) -> Any:
    """A copy: the caller may still be reading the response."""
    usage = getattr(response, "usage", None)
    if inner := getattr(response, "response", None):  # the last event of a Responses stream
        return response.model_copy(update={"response": _with_usage(inner, tokens)})
    if isinstance(usage, ResponseAPIUsage):
        counts = dict(zip(("input_tokens", "output_tokens", "total_tokens"), map(tokens.get, _COUNTS), strict=True))
        return response.model_copy(update={"usage": usage.model_copy(update=counts)})
    if isinstance(usage, Usage | dict):
        return response.model_copy(update={"usage": Usage(**tokens) if isinstance(usage, Usage) else usage | tokens})
    return response


_HOOKS = Hooks()


def install() -> None:
    """Also called for each request, because a `callbacks` line in a proxy's YAML can replace the whole list."""
    if _HOOKS not in litellm.callbacks:
        litellm.callbacks.insert(0, _HOOKS)  # ahead of the guardrails
