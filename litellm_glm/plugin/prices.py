"""Prices, limits and capabilities, entered into LiteLLM's model map without overwriting what the user put there."""

import logging
from collections.abc import Iterable
from functools import lru_cache

import litellm

from litellm_glm.catalog.models import MODELS, Model, model_for
from litellm_glm.errors import quoted
from litellm_glm.plugin import PROVIDER
from litellm_glm.schema.jsontext import Json

_PREFIXES = ("", "z-ai/", "zai-org/")  # LiteLLM looks names up in any letter case
_PRICES = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
_MOST_NAMES = 1024
_first_used: set[str] = set()
_log = logging.getLogger("litellm_glm")


def register_known_models() -> None:
    # LiteLLM's own list may know a model that ours does not.
    listed = [key.removeprefix("zai/") for key in litellm.model_cost if key.startswith("zai/")]
    _register([*(prefix + name for prefix in _PREFIXES for name in MODELS), *listed])
    litellm.models_by_provider[PROVIDER] = {f"{PROVIDER}/{name}" for name in (*MODELS, *listed)}


def prepare_model(name: str, litellm_params: Json) -> None:
    """LiteLLM prices a model only under its exact name, and hosts have more names than can be listed ahead."""
    if not _register_on_first_use(name):
        own = (litellm_params, litellm_params.get("model_info") or {}, litellm.model_cost.get(f"{PROVIDER}/{name}", {}))
        if all(place.get("input_cost_per_token") is None for place in own):
            _warn_once(name)


@lru_cache(maxsize=_MOST_NAMES)
def _register_on_first_use(name: str) -> bool:
    priced = "input_cost_per_token" in _entry(name)
    # A wildcard deployment lets clients invent names, and LiteLLM's map never forgets one.
    if not priced or (name not in _first_used and len(_first_used) >= _MOST_NAMES):
        return False
    _first_used.add(name)
    _register([name])
    return True


@lru_cache(maxsize=_MOST_NAMES)
def _warn_once(name: str) -> None:
    _log.warning(
        "No price is known for %s, so its cost is not tracked. "
        "Set input_cost_per_token and output_cost_per_token on its deployment.",
        quoted(f"{PROVIDER}/{name}"),
    )


def _register(names: Iterable[str]) -> None:
    entries = {}
    for name in names:
        key = f"{PROVIDER}/{name}"
        present = {field: value for field, value in litellm.model_cost.get(key, {}).items() if value is not None}
        entry = _entry(name)
        if "input_cost_per_token" in present:
            entry = {field: value for field, value in entry.items() if "cost" not in field}  # not half of each
        if entry.keys() - present.keys():
            entries[key] = entry | present
    if entries:
        litellm.register_model(entries)


def _entry(name: str) -> Json:
    model = model_for(name)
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
        **_prices(name, model),
    }
    return {field: value for field, value in entry.items() if value is not None}


def _prices(name: str, model: Model) -> Json:
    if model.price:
        per_token = [price / 1e6 for price in (model.price.input, model.price.output, model.price.cached)]
    else:
        listed = litellm.model_cost.get(f"zai/{name.rpartition('/')[2].lower()}", {})
        per_token = [listed.get(field, listed.get(_PRICES[0])) for field in _PRICES]
    if per_token[0] is None:
        return {}
    # Filling the cache costs the same as any input. LiteLLM warns if that is left unsaid.
    return dict(zip(_PRICES, per_token, strict=True)) | {"cache_creation_input_token_cost": per_token[0]}
