"""Keeps GLM's reasoning out of what other providers are sent, and touches nothing else."""

from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger

from litellm_glm.jsontext import Json
from litellm_glm.memory.cleaning import Cleaning
from litellm_glm.models import UNKNOWN, model_for
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.shared import STORE


def clean_history(messages: list[Any]) -> list[Any]:
    """The messages without GLM's reasoning, for a sync call to another provider. The given list is not changed."""
    cleaning = Cleaning(messages)
    return cleaning.without(STORE.read(cleaning.wanted))


class HistoryCleaner(CustomLogger):
    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: object) -> Json | None:
        model, messages = str(kwargs.get("model")), kwargs.get("messages")
        is_ours = model.startswith(f"{PROVIDER}/") or kwargs.get("custom_llm_provider") == PROVIDER
        # GLM behind another provider wants its reasoning back too.
        if is_ours or not isinstance(messages, list) or model_for(model) is not UNKNOWN:
            return None
        cleaning = Cleaning(messages)
        if not cleaning.wanted or not (marks := await STORE.aread(cleaning.wanted)):
            return None
        return {**kwargs, "messages": cleaning.without(marks)}


_CLEANER = HistoryCleaner()


def install() -> None:
    """Also called for each request, because a `callbacks` line in a proxy's YAML can replace the whole list."""
    if _CLEANER not in litellm.callbacks:
        litellm.callbacks.append(_CLEANER)
