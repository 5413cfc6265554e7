"""Carries across LiteLLM's Messages bridge what it would drop unseen."""

import sys
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from litellm_glm.errors import HostError
from litellm_glm.plugin import PROVIDER, blocks, frames
from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.plugin.search import search_in
from litellm_glm.schema.jsontext import Json

_HANDLER = "adapters.handler:LiteLLMMessagesToCompletionTransformationHandler.anthropic_messages_handler"


def _cross(call: Call) -> Any:
    bridge = Bridge("messages", call["litellm_logging_obj"], keeps_thinking=_keeps_thinking(call["context_management"]))
    # Any document that is still here has not been through the guardrails: see `blocks.before_guardrails`.
    tools = [tool for tool in call["tools"] or () if isinstance(tool, dict)]
    messages = blocks.readable(call["messages"], bridge.changes, tools, unguarded=not blocks.are_guarded())
    changes: Json = {"messages": messages}
    choice = call["tool_choice"]
    if isinstance(choice, dict) and choice.get("disable_parallel_tool_use") is True:
        changes["parallel_tool_calls"] = False
    bridge.search = search_in(tools, choice)
    if bridge.search and bridge.search.required:
        changes["tool_choice"] = None  # it is no function, so there is nothing to force
    if not (bridge.search or call["stop_sequences"]):
        return bridge.cross(lambda: call.proceed(**changes))
    return bridge.cross(lambda: call.proceed(**changes), lambda response: _mended(response, bridge))


def _keeps_thinking(context_management: object) -> bool:
    edits = context_management.get("edits") if isinstance(context_management, dict) else None
    return any(
        isinstance(edit, dict)
        and str(edit.get("type")).startswith("clear_thinking")
        and edit.get("keep") in ("all", {"type": "all"})
        for edit in (edits if isinstance(edits, list) else ())
    )


def _mended(response: Any, bridge: Bridge) -> Any:
    ending = frames.Ending(bridge)

    async def mended(stream: Any) -> AsyncIterator[bytes]:
        async with aclosing(stream):
            async for frame in stream:
                for each in ending.frames_for(frame):
                    yield each

    with BRIDGE.guard():
        if isinstance(response, dict):
            ending.mend_message(response)
        elif hasattr(response, "__anext__"):
            response._byte_stream = mended(response._byte_stream)  # the proxy needs the rest of this object
        else:
            return (each for frame in response for each in ending.frames_for(frame))
    return response


def retry_after_of(exception: BaseException | None) -> str | None:
    cause = getattr(exception, "__cause__", None)
    return cause.retry_after if isinstance(cause, HostError) else None


def _add_retry_after(call: Call) -> Any:
    response = call.proceed()
    with RETRY_AFTER.guard():
        response.headers["retry-after"] = retry_after_of(sys.exception())
    return response


BRIDGE = Patch(
    f"litellm.llms.anthropic.messages.{_HANDLER}",
    f"litellm.llms.anthropic.pass_through.{_HANDLER}",
    needs=("messages", "tools", "tool_choice", "stop_sequences"),
    applies=lambda call: call["custom_llm_provider"] == PROVIDER,
    around=_cross,
    loss="on Messages, documents, is_error, web search and disable_parallel_tool_use are dropped unseen",
)
RETRY_AFTER = Patch(
    "litellm.proxy.anthropic_endpoints.endpoints:_anthropic_error_json_response",
    needs=(),
    applies=lambda call: retry_after_of(sys.exception()),  # the route calls it while it handles the exception
    around=_add_retry_after,
    loss="an error on Messages has no Retry-After",
)
