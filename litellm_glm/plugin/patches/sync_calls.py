"""Sifts the history of a sync call, a Router's fallback included. LiteLLM has a hook for that only on async calls."""

from typing import Any

from litellm_glm.plugin.history import Sifting
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.plugin.shared import STORE


def _sift(call: Call) -> Any:
    field = "messages" if call["input"] is None else "input"
    sifting = Sifting(call[field], str(call["model"]), call["custom_llm_provider"])
    return call.proceed(**{field: sifting.sifted(STORE.read(sifting.wanted))}) if sifting.wanted else call.proceed()


SIFTING = Patch(
    "litellm:completion",
    "litellm:responses",
    needs=("model",),
    # The SDK's own fallbacks make an async call for each try, and one may be GLM's.
    applies=lambda call: not (call["fallbacks"] or call["acompletion"] or call["aresponses"]),
    around=_sift,
    loss="a sync call to another provider, or a sync fallback, is sent GLM's reasoning",
)
