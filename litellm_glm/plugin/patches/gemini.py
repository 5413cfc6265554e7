"""Carries across LiteLLM's Gemini bridge what it would drop unseen."""

from typing import Any

from litellm_glm.errors import quoted
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.schema.jsontext import Json

_HANDLER = "litellm.google_genai.adapters.handler:GenerateContentToCompletionHandler"


def _cross(call: Call) -> Any:
    bridge = Bridge("gemini")
    if call[PROVIDER] is not None:
        bridge.fields[PROVIDER] = call[PROVIDER]  # misplaced settings, for the handler to refuse
    with BRIDGE.guard():
        from litellm.google_genai.adapters.transformation import adapter_untranslated_generation_config

        config = call["config"] or {}
        for name in adapter_untranslated_generation_config(config):
            if name in ("topK", "top_k"):
                bridge.fields["top_k"] = config[name]
            elif name in ("thinkingConfig", "thinking_config") and (effort := _effort(config[name])):
                bridge.fields["reasoning_effort"] = effort
            else:
                bridge.changes.append(f"{quoted(name)[1:-1]}: dropped")
    return bridge.cross(call.proceed)


def _effort(config: object) -> str | None:
    """GLM has no budget, so of those only "none at all" can be honoured."""
    given: Json = config if isinstance(config, dict) else {}
    if given.get("thinkingBudget", given.get("thinking_budget")) == 0:
        return "none"
    level = str(given.get("thinkingLevel") or given.get("thinking_level")).lower()
    return level if level in ("minimal", "low", "medium", "high") else None


BRIDGE = Patch(
    f"{_HANDLER}.generate_content_handler",
    f"{_HANDLER}.async_generate_content_handler",
    needs=("config", "litellm_params"),
    applies=lambda call: call["litellm_params"].custom_llm_provider == PROVIDER,
    around=_cross,
    loss="the Gemini route hides text beside calls, and ignores topK and thinkingConfig",
)
