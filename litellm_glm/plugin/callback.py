"""Keeps GLM's reasoning from other providers, and theirs from GLM, where the handler cannot."""

from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger

from litellm_glm.catalog.models import UNKNOWN, model_for
from litellm_glm.core.request.content import is_signed
from litellm_glm.memory.cleaning import Cleaning, fields_of
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.patches import messages as messages_patches
from litellm_glm.plugin.shared import STORE
from litellm_glm.schema.jsontext import Json

_RESPONSES = ("responses", "aresponses")


def clean_history(messages: list[Any]) -> list[Any]:
    """Messages or Responses items without GLM's reasoning, for a sync call to another provider. Returns a new list."""
    cleaning = Cleaning(messages)
    return cleaning.without(STORE.read(cleaning.wanted))


class HistoryCleaner(CustomLogger):
    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: object) -> Json | None:
        field = "input" if call_type in _RESPONSES else "messages"
        if not isinstance(conversation := kwargs.get(field), list):
            return None
        if call_type == "acompletion" and kwargs.get("fallbacks"):
            return None  # each of its tries comes through here, and one may be GLM's
        model = _model_of(kwargs)
        if model.startswith(f"{PROVIDER}/") or kwargs.get("custom_llm_provider") == PROVIDER:
            if field == "messages":
                return None  # the handler sees the signatures
            after_fallback = bool(kwargs.get("fallback_depth"))
            return {**kwargs, field: await _without_signed_items(conversation, after_fallback=after_fallback)}
        if model_for(model) is not UNKNOWN:
            return None  # GLM behind another provider wants its reasoning back too
        cleaned = await _cleaned(conversation)
        return None if cleaned is conversation else {**kwargs, field: cleaned}

    async def async_post_call_failure_hook(
        self, request_data: Json, original_exception: Exception, *_: Any, **__: Any
    ) -> None:
        """The proxy is about to answer with this error."""
        on_messages = str((request_data.get("proxy_server_request") or {}).get("url")).endswith("/v1/messages")
        if on_messages and not request_data.get("stream") and messages_patches.retry_after_of(original_exception):
            messages_patches.RETRY_AFTER.expect_soon()


def _model_of(kwargs: Json) -> str:
    # A model that was passed by position is not among the keywords.
    model = str(kwargs.get("model") or getattr(kwargs.get("litellm_logging_obj"), "model", ""))
    return str((litellm.model_alias_map or {}).get(model, model))


async def _without_signed_items(items: list[Any], *, after_fallback: bool) -> list[Any]:
    """LiteLLM's bridge to chat would keep an encrypted item's summary and lose the proof that it is not GLM's."""
    reasoning = [(item, fields) for item in items if (fields := fields_of(item)).get("type") == "reasoning"]
    foreign = [item for item, fields in reasoning if is_signed(fields)]
    if after_fallback:  # the Router has already taken the id and the encrypted content off such items
        foreign += await _cleaned([item for item, fields in reasoning if not fields.get("id")])
    unwanted = set(map(id, foreign))
    return [item for item in items if id(item) not in unwanted]


async def _cleaned(conversation: list[Any]) -> list[Any]:
    cleaning = Cleaning(conversation)
    marks = await STORE.aread(cleaning.wanted)
    return cleaning.without(marks) if marks else conversation


_CLEANER = HistoryCleaner()


def install() -> None:
    """Also called for each request, because a `callbacks` line in a proxy's YAML can replace the whole list."""
    if _CLEANER not in litellm.callbacks:
        litellm.callbacks.append(_CLEANER)
