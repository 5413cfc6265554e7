"""Stands on both sides of LiteLLM's Responses bridge: refuses what it would drop unseen, and mends what it gives."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import litellm

from litellm_glm.errors import UnsupportedRequest
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.exceptions import as_litellm
from litellm_glm.plugin.history import without_signed_items
from litellm_glm.plugin.items import readable, type_of
from litellm_glm.plugin.patches import events
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.plugin.search import search_in
from litellm_glm.reports import RESPONSE_KEY
from litellm_glm.schema.jsontext import Json

_DROPPED_TOOLS = ("shell", "local_shell", "image_generation", "computer_use")  # by the bridge
_REFUSAL = (
    "An item_reference in input cannot be honoured: earlier responses are not stored. Send the item itself "
    "(in the Vercel AI SDK: providerOptions: {openai: {store: false}}), or set drop_params to go on without it."
)


def _cross(call: Call) -> Any:
    options = call["request_kwargs"] or call  # newer versions of LiteLLM gather the keywords in one mapping
    bridge = Bridge("responses", options.get("litellm_logging_obj"))
    may_drop = litellm.drop_params is True or options.get("drop_params") is True
    if _loses_items(call["input"]):
        if not may_drop:
            raise as_litellm(UnsupportedRequest(_REFUSAL), call["model"])
        bridge.changes.append("item_reference: dropped")
    items, request = call["input"], dict(call["responses_api_request"])
    tools = _objects(request.get("tools"))
    bridge.search = search_in(tools, request.get("tool_choice"))
    if bridge.search and bridge.search.required:
        request.pop("tool_choice", None)  # it is no function, so there is nothing to force
    if tools:
        request["tools"] = [_as_translated(tool, bridge) for tool in request["tools"]]
    bridge.custom_tools = frozenset(_custom_names([*tools, *_objects(items)]))
    agent = ((options.get("proxy_server_request") or {}).get("headers") or {}).get("user-agent")
    bridge.wants_overflow_event = bool(call["stream"]) and str(agent).lower().startswith("codex")
    items = readable(without_signed_items(items), bridge.changes) if isinstance(items, list) else items
    translate = partial(call.proceed, input=items, responses_api_request=request)
    return bridge.cross(translate, lambda response: _mended(response, bridge))


def _as_translated(tool: Any, bridge: Bridge) -> Any:
    kind = str(tool.get("type")) if isinstance(tool, dict) else ""
    if kind in _DROPPED_TOOLS:
        bridge.changes.append(f"tools: {kind} dropped")
    return tool | {"type": "web_search"} if kind.startswith("web_search") else tool  # the bridge knows no dated name


def _objects(given: object) -> list[Json]:
    return [each for each in given if isinstance(each, dict)] if isinstance(given, list | tuple) else []


def _custom_names(holders: list[Json]) -> Iterator[str]:
    """Tools may also lie in a namespace, or in an item of the input."""
    for holder in holders:
        if holder.get("type") == "custom":
            yield str(holder.get("name"))
        yield from _custom_names(_objects(holder.get("tools")))


def _mended(response: Any, bridge: Bridge) -> Any:
    with BRIDGE.guard():
        if not isinstance(response, litellm.ResponsesAPIResponse):
            events.mend_stream(response, bridge)
            return response
        events.mend_output(response, bridge)
        if bridge.report:
            response.provider_specific_fields = {RESPONSE_KEY: bridge.report}  # type: ignore[attr-defined]
    return response


def _loses_items(items: object) -> bool:
    """The bridge skips every reference. Reasoning can be spared, and memory puts back text before a call."""
    pending = False
    for item in items if isinstance(items, list) else ():
        kind = type_of(item)
        if kind == "item_reference" and isinstance(item, dict):
            pending = pending or not str(item.get("id")).startswith("rs_")
        elif kind == "function_call":
            pending = False
        elif pending:
            return True
    return pending


BRIDGE = Patch(
    "litellm.responses.litellm_completion_transformation.handler"
    ":LiteLLMCompletionTransformationHandler.response_api_handler",
    needs=("model", "input", "responses_api_request", "custom_llm_provider"),
    applies=lambda call: call["custom_llm_provider"] == PROVIDER,
    around=_cross,
    loss="on Responses, an item_reference is dropped unseen, web search and custom tools fail, "
    "strict clients reject the reasoning, and a fallback may continue half an answer",
)
