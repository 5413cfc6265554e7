"""Carries across LiteLLM's Messages bridge what it would drop unseen."""

import sys
from typing import Any

from litellm_glm.errors import HostError
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.patches.patch import Call, Patch

_HANDLER = "adapters.handler:LiteLLMMessagesToCompletionTransformationHandler.anthropic_messages_handler"


def _cross(call: Call) -> Any:
    bridge, changes = Bridge("messages", call["litellm_logging_obj"]), {}
    if isinstance(choice := call["tool_choice"], dict) and choice.get("disable_parallel_tool_use") is True:
        changes["parallel_tool_calls"] = False
    return bridge.cross(lambda: call.proceed(**changes))


def retry_after_of(exception: BaseException | None) -> str | None:
    cause = getattr(exception, "__cause__", None)
    return cause.retry_after if isinstance(cause, HostError) else None


def _add_retry_after(call: Call) -> Any:
    response = call.proceed()
    with RETRY_AFTER.guard():
        response.headers["retry-after"] = retry_after_of(sys.exc_info()[1])
    return response


BRIDGE = Patch(
    f"litellm.llms.anthropic.pass_through.{_HANDLER}",
    f"litellm.llms.anthropic.messages.{_HANDLER}",
    needs=("messages", "tools", "tool_choice"),
    applies=lambda call: call["custom_llm_provider"] == PROVIDER,
    around=_cross,
    loss="disable_parallel_tool_use on Messages is ignored",
)
RETRY_AFTER = Patch(
    "litellm.proxy.anthropic_endpoints.endpoints:_anthropic_error_json_response",
    needs=(),
    applies=lambda call: retry_after_of(sys.exc_info()[1]),  # the route calls it while it handles the exception
    around=_add_retry_after,
    loss="an error on Messages has no Retry-After",
)
