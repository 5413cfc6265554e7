"""Enters `glm` into the tables that LiteLLM keeps of its own providers. The custom handler still serves the calls."""

import sys
from importlib import import_module
from typing import Any

import litellm

from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.config import ChatConfig
from litellm_glm.plugin.patches.patch import Reliance

MEMBERSHIP = Reliance("wildcards do not list glm models, and thinking and reasoning_effort need allowed_openai_params")
ALLOWED_TOOLS = Reliance("a tool_choice of allowed_tools may be refused")
AS_BUILT_IN = Reliance("the Gemini route refuses topK and thinkingConfig, and streams no usage")
_SETS = (
    (ALLOWED_TOOLS, "litellm.litellm_core_utils.allowed_tools_tool_choice", "ALLOWED_TOOLS_TOOL_CHOICE_PROVIDERS"),
    (AS_BUILT_IN, "litellm.google_genai.main", "_BUILT_IN_PROVIDERS"),
)
# Copies of the list of providers that the proxy has made by now, in the versions that have them.
_COPIES = (
    ("litellm.proxy.auth.model_checks", "LLM_PROVIDER_PREFIXES", frozenset({PROVIDER})),
    ("litellm.proxy.common_utils.credential_hydration", "_LITELLM_PROVIDER_IDS", frozenset({PROVIDER})),
    ("litellm.proxy.hooks.model_max_budget_limiter", "_PROVIDER_PREFIXES", (f"{PROVIDER}/",)),
)


def enter_provider() -> None:
    with MEMBERSHIP.guard():
        manager: Any = litellm.utils.ProviderConfigManager
        configs = manager._PROVIDER_CONFIG_MAP or manager._build_provider_config_map()  # LiteLLM fills it on first use
        configs.setdefault(_member(litellm.types.utils.LlmProviders), (ChatConfig, False))
        manager._PROVIDER_CONFIG_MAP = configs
        litellm.types.utils.LlmProvidersSet.add(PROVIDER)
        if "thinking" not in (litellm.get_supported_openai_params("glm-5.2", PROVIDER) or ()):
            MEMBERSHIP.missed()
        for path, name, ours in _COPIES:
            if (copy := getattr(sys.modules.get(path), name, None)) and not set(ours) <= set(copy):
                setattr(sys.modules[path], name, type(copy)((*copy, *ours)))
    for reliance, path, name in _SETS:
        with reliance.guard():
            module = import_module(path)
            setattr(module, name, getattr(module, name) | {PROVIDER})


def _member(providers: Any) -> Any:
    """An enum has no public way to gain a member."""
    if PROVIDER not in providers._value2member_map_:
        member: Any = str.__new__(providers, PROVIDER)
        member._name_, member._value_ = PROVIDER.upper(), PROVIDER
        type.__setattr__(providers, member._name_, member)
        providers._member_map_[member._name_] = providers._value2member_map_[PROVIDER] = member
        providers._member_names_.append(member._name_)
    return providers(PROVIDER)
