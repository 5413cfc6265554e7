"""Keeps GLM's reasoning from other providers, and theirs from GLM, where the handler cannot."""

from collections.abc import Container
from typing import Any

import litellm

from litellm_glm.catalog.models import UNKNOWN, model_for
from litellm_glm.core.request.content import is_signed
from litellm_glm.memory.cleaning import Cleaning, fields_of
from litellm_glm.plugin import is_ours
from litellm_glm.plugin.items import type_of
from litellm_glm.plugin.shared import STORE


def clean_history(messages: list[Any]) -> list[Any]:
    """Messages or Responses items without GLM's reasoning, for another provider's own SDK. Returns a new list."""
    cleaning = Cleaning(messages)
    return cleaning.without(STORE.read(cleaning.wanted))


def without_signed_items(items: list[Any]) -> list[Any]:
    """LiteLLM's bridge to chat would keep an encrypted item's summary and lose the proof that it is not GLM's."""
    return [item for item in items if not (type_of(item) == "reasoning" and is_signed(fields_of(item)))]


class Sifting:
    """What one call's conversation must lose. The caller looks `wanted` up in the store, sync or async.

    - Bound for another model: the reasoning that the store knows as GLM's.
    - Bound for GLM, on Responses, after a fallback: the items that it does not know. The Router has already taken their
      id and their encrypted content off, so nothing else shows that they are another vendor's.
    - Otherwise nothing. GLM behind another provider wants its reasoning back too.
    """

    def __init__(
        self, conversation: object, model: str, provider: object, *, is_responses_fallback: bool = False
    ) -> None:
        model = str((litellm.model_alias_map or {}).get(model, model))
        self._conversation = conversation if isinstance(conversation, list) else []
        self._for_glm = is_ours({"model": model, "custom_llm_provider": provider})
        suspects = []
        if self._for_glm and is_responses_fallback:
            thoughts = [item for item in self._conversation if type_of(item) == "reasoning"]
            suspects = [item for item in thoughts if not fields_of(item).get("id")]
        elif not self._for_glm and model_for(model) is UNKNOWN:
            suspects = self._conversation
        self._cleaning = Cleaning(suspects)
        self.wanted = self._cleaning.wanted

    def sifted(self, marks: Container[str]) -> list[Any]:
        unmarked = self._cleaning.without(marks)
        if not self._for_glm:
            return unmarked
        foreign = set(map(id, unmarked))
        return [item for item in self._conversation if id(item) not in foreign]
