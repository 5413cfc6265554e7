"""The door into LiteLLM, and the only package that imports it."""

from collections.abc import Callable, Mapping
from typing import Any

PROVIDER = "glm"
type Function = Callable[..., Any]


def is_ours(params: Mapping[str, Any]) -> bool:
    """Whether a call's or a deployment's parameters name this provider."""
    return (params.get("custom_llm_provider") or str(params.get("model")).partition("/")[0]) == PROVIDER
