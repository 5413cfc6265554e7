"""Registration with LiteLLM."""

import threading

import litellm
from litellm.utils import custom_llm_setup

from litellm_glm.plugin import PROVIDER, callback, models
from litellm_glm.plugin.patches.install import install
from litellm_glm.plugin.provider import Provider

HANDLER = Provider()
_lock = threading.Lock()


def register() -> None:
    """Give LiteLLM the `glm/*` provider. Call it before building a Router; calling it again is harmless."""
    with _lock:
        if not any(entry["provider"] == PROVIDER for entry in litellm.custom_provider_map):
            litellm.custom_provider_map.append({"provider": PROVIDER, "custom_handler": HANDLER})
        custom_llm_setup()  # type: ignore[no-untyped-call]
        install()  # after that, or LiteLLM would warn of a built-in provider with our name
        models.register_known_models()
        callback.install()
