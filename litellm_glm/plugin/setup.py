"""Registration with LiteLLM."""

import logging
import re
import threading
from functools import cache
from importlib.metadata import version

import litellm
from litellm.utils import custom_llm_setup

from litellm_glm.plugin import PROVIDER, callback, models
from litellm_glm.plugin.patches.install import install
from litellm_glm.plugin.provider import Provider

NEWEST_TESTED = "1.117.1"  # of LiteLLM; a test ties it to constraints.txt
HANDLER = Provider()
_log = logging.getLogger("litellm_glm")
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
        _warn_if_untested()


@cache  # once in a process
def _warn_if_untested() -> None:
    if _release(installed := version("litellm")) > _release(NEWEST_TESTED):
        message = "LiteLLM %s is newer than any that litellm-glm was tested on (%s). Run `litellm-glm check` to try it."
        _log.warning(message, installed, NEWEST_TESTED)


def _release(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)[:3]]
