"""Which API a call came through. The patches on LiteLLM's bridges say so, and this checks that they did."""

from typing import Any

from litellm_glm.plugin.bridge import Api, Bridge, bridge_of
from litellm_glm.plugin.patches import gemini, messages, registry, responses
from litellm_glm.schema.jsontext import Json

_BY_CALL_TYPE: dict[str, Api] = {
    **dict.fromkeys(("anthropic_messages", "aanthropic_messages"), "messages"),
    **dict.fromkeys(("responses", "aresponses"), "responses"),
}
_PATCHES = {"messages": messages.BRIDGE, "responses": responses.BRIDGE}


def bridge_for(logging_obj: Any, litellm_params: Json) -> Bridge:
    call_type = str(logging_obj.call_type)
    if "generate_content" in call_type:  # for its own providers, LiteLLM logs the chat call apart
        registry.AS_BUILT_IN.missed()
    if bridge := bridge_of(logging_obj):
        return bridge
    if api := _BY_CALL_TYPE.get(call_type):
        _PATCHES[api].missed()
    elif "generatecontent" in str((litellm_params.get("proxy_server_request") or {}).get("url")).lower():
        gemini.BRIDGE.expect()
    return Bridge(api or "chat")
