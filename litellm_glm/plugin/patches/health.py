"""Gives a health check its deployment's settings, which the proxy leaves behind with the rest of `model_info`."""

from typing import Any

from litellm_glm.plugin import PROVIDER, is_ours
from litellm_glm.plugin.patches.deployments import MISPLACED
from litellm_glm.plugin.patches.patch import Call, Patch

PARAMETER = "glm_health_check"
_OURS = (PROVIDER, MISPLACED, "id")


class Carried(dict[str, Any]):
    """The part of `model_info` that is ours. A client can send a parameter of that name, but JSON cannot make this."""


def _carry_settings(call: Call) -> Any:
    params = call.proceed()
    with SETTINGS.guard():
        if is_ours(params):  # `health_check_model` may name another provider
            return {**params, PARAMETER: Carried({name: call["model_info"].get(name) for name in _OURS})}
    return params


SETTINGS = Patch(
    "litellm.proxy.health_check:update_litellm_params_for_health_check",
    "litellm.proxy.health_endpoints._health_endpoints:update_litellm_params_for_health_check",
    needs=("model_info", "litellm_params"),
    applies=lambda call: is_ours(call["litellm_params"]),
    around=_carry_settings,
    loss="health checks run without model_info.glm, and fail where that names the host",
)
