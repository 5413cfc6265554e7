"""The request that the core is given: what LiteLLM passed on, with what its bridge had left behind."""

from litellm_glm.catalog.hosts import Host
from litellm_glm.core.request.parameters import HINTS
from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.patches import health
from litellm_glm.schema.jsontext import Json

_LITELLM_ONLY = ("max_retries", "extra_headers", "cache_control_injection_points", "json_mode", health.PARAMETER)


def request_in(arguments: Json, bridge: Bridge, host: Host) -> Json:
    given = arguments["optional_params"]
    request = bridge.fields | {name: value for name, value in given.items() if name not in _LITELLM_ONLY}
    # `allowed_openai_params` is how a LiteLLM user says that the host does take a parameter.
    allowed = arguments["litellm_params"].get("allowed_openai_params") or ()
    if forced := {name: request.pop(name) for name in allowed if name in HINTS and name in request}:
        request["extra_body"] = forced | (request.get("extra_body") or {})
    # LiteLLM derives this from either API's search tool.
    is_offered = bridge.api != "chat" and request.pop("web_search_options", None) is not None
    if tool := bridge.search and bridge.search.tool_for(host):
        request["tools"] = [*(request.get("tools") or ()), tool]
        bridge.sources = []
    elif is_offered or bridge.search:
        bridge.changes.append("web_search: dropped")
    return request | {"messages": arguments["messages"]}


def raw_input_tools(request: Json, bridge: Bridge) -> dict[str, str]:
    """LiteLLM turns a custom tool into a function of one string, and puts its namespace before its name."""
    found = {}
    for tool in (request.get("tools") or ()) if bridge.custom_tools else ():
        function = tool.get("function") or {}
        name, keys = str(function.get("name")), list((function.get("parameters") or {}).get("properties") or ())
        if len(keys) == 1 and any(name == each or name.endswith(f"__{each}") for each in bridge.custom_tools):
            found[name] = keys[0]
    return found
