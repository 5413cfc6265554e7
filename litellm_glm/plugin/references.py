"""Refuses a Responses request whose history LiteLLM would shorten unseen: it skips every `item_reference`."""

from collections.abc import Callable
from typing import Any

import litellm

from litellm_glm.errors import UnsupportedRequest
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.exceptions import as_litellm

_REFUSAL = (
    "An item_reference in input cannot be honoured: earlier responses are not stored. Send the item itself "
    "(in the Vercel AI SDK: providerOptions: {openai: {store: false}}), or set drop_params to go on without it."
)


def refuse_lost_items(original: Callable[..., Any]) -> Callable[..., Any]:
    def transform(*args: Any, **kwargs: Any) -> Any:
        may_drop = litellm.drop_params is True or kwargs.get("drop_params") is True
        if kwargs.get("custom_llm_provider") == PROVIDER and not may_drop and _loses_items(kwargs.get("input")):
            raise as_litellm(UnsupportedRequest(_REFUSAL), str(kwargs.get("model")))
        return original(*args, **kwargs)

    return transform


def _loses_items(items: object) -> bool:
    """Reasoning can be spared, and memory puts back the text that came before a call."""
    pending = False
    for item in items if isinstance(items, list) else ():
        kind = item.get("type") if isinstance(item, dict) else getattr(item, "type", None)
        if kind == "item_reference" and isinstance(item, dict):
            pending = pending or not str(item.get("id")).startswith("rs_")
        elif kind == "function_call":
            pending = False
        elif pending:
            return True
    return pending
