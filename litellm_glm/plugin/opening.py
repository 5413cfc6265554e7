"""Makes a stream of ours begin as those of LiteLLM's own providers do."""

from typing import Any

from litellm_glm.plugin import Function
from litellm_glm.plugin.streams import AsyncChunks, Chunks

_ON_CHUNKS = ("model_id", "api_base", "additional_headers")


def open_async_streams(original: Function) -> Function:
    async def opened(wrapper: Any) -> Any:
        await wrapper.completion_stream.open()
        return _with_headers(wrapper)

    def complete_custom_providers(*args: Any, **kwargs: Any) -> Any:
        response = original(*args, **kwargs)
        stream = getattr(response, "completion_stream", None)
        if isinstance(stream, AsyncChunks):
            return opened(response)  # `acompletion` awaits a coroutine
        return _with_headers(response) if isinstance(stream, Chunks) else response

    return complete_custom_providers


def _with_headers(wrapper: Any) -> Any:
    """Show the host's headers on a stream, as the built-in providers do."""
    call = wrapper.completion_stream.call
    wrapper._response_headers = call.exchange.headers
    wrapper._hidden_params.setdefault("additional_headers", {}).update(call.provider_headers)
    wrapper.completion_stream.hidden_params = {name: wrapper._hidden_params.get(name) for name in _ON_CHUNKS}
    return wrapper
