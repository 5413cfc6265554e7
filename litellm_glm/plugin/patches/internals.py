"""The private attributes of LiteLLM's objects that the handler itself uses."""

from typing import Any

from litellm_glm.drive import resting
from litellm_glm.plugin.patches.patch import Reliance, overwrite
from litellm_glm.schema.jsontext import Json

HIDDEN_PARAMS = Reliance("responses lack the host's headers")
SDK_CLIENT = Reliance("the HTTP client inside an openai client is not used")
SOCKET = Reliance("a live stream takes more CPU")
FAILURE_HOOK = Reliance("a Router's Messages stream does not fall back after reasoning")


def hide_in(response: Any, params: Json) -> None:
    with HIDDEN_PARAMS.guard():
        response._hidden_params.update(params)


def show_headers(response: Any, headers: dict[str, str], shown: Json) -> None:
    hide_in(response, {"additional_headers": shown})
    with HIDDEN_PARAMS.guard():
        overwrite(response, "_response_headers", headers)


def is_cache_hit(response: Any) -> bool:
    with HIDDEN_PARAMS.guard():
        return response._hidden_params.get("cache_hit") is True
    return False


def http_client_of(sdk_client: Any) -> Any:
    with SDK_CLIENT.guard():
        return sdk_client._client
    return None


def socket_of(response: Any) -> Any:
    """LiteLLM's aiohttp transport does not give its socket in the way that httpx's own does."""
    stream = getattr(response.stream, "_stream", response.stream)  # httpx wraps it, to time it
    if not type(stream).__module__.startswith("litellm."):
        return resting.socket_of(response)
    with SOCKET.guard():
        connection = stream._aiohttp_response.connection  # None once the whole reply has come
        return connection and connection.transport and connection.transport.get_extra_info("socket")
    return None


def let_router_see_failure(logging_obj: Any) -> None:
    """The Messages bridge turns a failure into an event unless this hook is set, as the proxy sets it."""
    with FAILURE_HOOK.guard():
        logging_obj.on_detached_stream_failure = logging_obj.on_detached_stream_failure or _ignore


async def _ignore(*_: object) -> None:
    """LiteLLM's stream wrapper has logged the failure already."""
