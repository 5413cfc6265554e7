"""How a call came to the handler: through which API, and past which patches."""

import sys
from typing import Any

from litellm_glm.plugin.bridge import Api, Bridge, bridge_of
from litellm_glm.plugin.exceptions import is_spent_quota
from litellm_glm.plugin.patches import messages, registry, responses, retries, stops, sync_calls
from litellm_glm.schema.jsontext import Json

_BY_CALL_TYPE: dict[str, Api] = {
    **dict.fromkeys(("anthropic_messages", "aanthropic_messages"), "messages"),
    **dict.fromkeys(("responses", "aresponses"), "responses"),
}
_PATCHES = {"messages": messages.BRIDGE, "responses": responses.BRIDGE}


def bridge_for(logging_obj: Any) -> Bridge:
    call_type = str(logging_obj.call_type)
    if "generate_content" in call_type:  # for its own providers, LiteLLM logs the chat call apart
        registry.AS_BUILT_IN.missed()
    if bridge := bridge_of(logging_obj):
        return bridge
    if api := _BY_CALL_TYPE.get(call_type):
        _PATCHES[api].missed()
    return Bridge(api or "chat")


def check_patches(arguments: Json) -> None:
    """Notice a call that one of the other patches should have seen on its way here."""
    options, params = arguments["optional_params"], arguments["litellm_params"]
    if isinstance(stop := options.get("stop"), list) and len(stop) == stops.MOST_KEPT:
        stops.ALL_STOPS.expect()
    if any("model_group" in (params.get(name) or {}) for name in ("metadata", "litellm_metadata")):
        if not arguments["acompletion"]:
            sync_calls.SIFTING.expect()
    elif options.get("max_retries") == 0 and is_spent_quota(sys.exc_info()[1]):  # as the SDK's retries call us
        retries.NO_RETRY.expect()
