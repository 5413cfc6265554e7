"""Our rows in LiteLLM's model map: limits, capabilities and Z.ai's list price. What the user put there stays."""

from collections.abc import Iterable

import litellm
from litellm.utils import get_model_cost_key

from litellm_glm.catalog.models import MODELS, model_for
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.prices import CACHED, INPUT, OUTPUT, Rates, list_price
from litellm_glm.schema.jsontext import Json

_PREFIXES = ("", "z-ai/", "zai-org/")  # LiteLLM looks names up in any letter case
_MOST_NAMES = 1024  # a wildcard deployment lets clients invent names, and LiteLLM's map never forgets one
_entered: dict[str, Rates | None] = {}  # by name, in lower case: the price that we last had for each row


def register_known_models() -> None:
    # LiteLLM's own list may know a model that ours does not.
    listed = [key.removeprefix("zai/") for key in litellm.model_cost if key.startswith("zai/")]
    _register([*(prefix + name for prefix in _PREFIXES for name in MODELS), *listed])
    litellm.models_by_provider[PROVIDER] = {f"{PROVIDER}/{name}" for name in (*MODELS, *listed)}


def prepare_model(name: str) -> None:
    """Hosts have more names for a model than can be listed ahead, and a price may have been reloaded."""
    price, has_room = list_price(name), name.lower() in _entered or len(_entered) < _MOST_NAMES
    if price and has_room and _entered.get(name.lower()) != price:
        _register([name])


def resolved(name: str, provider: str | None) -> str:
    """An alias such as `glm-latest` is LiteLLM's own, and it knows each by the provider that serves it."""
    if name.endswith("-latest") and f"{provider}/{name}" in litellm.model_cost:
        return str(litellm.get_llm_provider(f"{provider}/{name}")[0])
    return name


def has_users_price(name: str) -> bool:
    row, entered = _row(name), _entered.get(name.lower()) or {}
    return INPUT in row and any(row.get(field) != entered.get(field) for field in (INPUT, CACHED, OUTPUT))


def _row(name: str) -> Json:
    row = litellm.model_cost.get(get_model_cost_key(f"{PROVIDER}/{name}") or "", {})
    return {field: value for field, value in row.items() if value is not None}


def _register(names: Iterable[str]) -> None:
    entries = {}
    for name in names:
        present = _row(name)
        price = list_price(name)
        entry = _entry(name) | present | (price if price and not has_users_price(name) else {})
        if entry != present:
            entries[f"{PROVIDER}/{name}"] = entry
        _entered[name.lower()] = price
    if entries:
        litellm.register_model(entries)


def _entry(name: str) -> Json:
    model = model_for(resolved(name, "zai"))
    entry = {
        "litellm_provider": PROVIDER,
        "mode": "chat",
        "max_input_tokens": model.context,
        "max_output_tokens": model.max_output,
        "max_tokens": model.max_output,
        "supports_function_calling": True,
        "supports_parallel_function_calling": True,
        "supports_tool_choice": True,
        "supports_response_schema": True,
        "supports_system_messages": True,
        "supports_prompt_caching": model.thinking != "none",
        "supports_reasoning": model.thinking != "none",
        "supports_vision": model.vision,
        # Every level is taken: request/thinking.py folds it to what the model knows.
        "supports_max_reasoning_effort": model.thinking != "none",
        "supports_xhigh_reasoning_effort": model.thinking != "none",
    }
    return {field: value for field, value in entry.items() if value is not None}
