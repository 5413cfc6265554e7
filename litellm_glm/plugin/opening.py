"""Makes a stream of ours begin as those of LiteLLM's own providers do."""

from typing import Any

from litellm_glm.plugin import Function
from litellm_glm.plugin.streams import AsyncChunks, Chunks

_ON_CHUNKS = ("model_id", "api_base", "additional_headers")


def open_async_streams(original: Function) -> Function:
    async def opened(wrapper: Any) -> Any:
        await wrapper.completion_stream.open()
        return _with_headers(wrapper)

    def completion(*args: Any, **kwargs: Any) -> Any:
        response = original(*args, **kwargs)
        is_ours = isinstance(getattr(response, "completion_stream", None), AsyncChunks)
        return opened(response) if is_ours else response  # `acompletion` awaits a coroutine

    return completion


def show_headers(original: Function) -> Function:
    def initialise(wrapper: Any, *args: Any, **kwargs: Any) -> None:
        original(wrapper, *args, **kwargs)
        if isinstance(wrapper.completion_stream, Chunks):
            _with_headers(wrapper)

    return initialise


def _with_headers(wrapper: Any) -> Any:
    """Show the host's headers on a stream, as the built-in providers do."""
    invocation = wrapper.completion_stream.invocation
    wrapper._response_headers = invocation.exchange.headers
    wrapper._hidden_params.setdefault("additional_headers", {}).update(invocation.provider_headers)
    wrapper.completion_stream.hidden_params = {name: wrapper._hidden_params.get(name) for name in _ON_CHUNKS}
    return wrapper
