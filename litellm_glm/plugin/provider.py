"""The handler that LiteLLM calls for `glm/*`. It passes every argument by name."""

import asyncio
from typing import Any, NoReturn

from litellm.llms.custom_llm import CustomLLM
from litellm.types.utils import ModelResponse

from litellm_glm.drive import awaiting, blocking
from litellm_glm.errors import GLMError, InvalidRequest
from litellm_glm.plugin.exceptions import as_litellm
from litellm_glm.plugin.invocation import Invocation
from litellm_glm.plugin.streams import AsyncChunks, Chunks


class Provider(CustomLLM):
    def completion(self, *_: Any, **arguments: Any) -> ModelResponse:
        invocation = Invocation(arguments, stream=False)
        try:
            blocking.complete(invocation.job())
        except GLMError as error:
            raise invocation.failed(error) from error
        return invocation.response()

    def acompletion(self, *_: Any, **arguments: Any) -> Any:
        # LiteLLM calls this in a worker thread, so the request is read there and not on the event loop.
        return _completed(Invocation(arguments, stream=False))

    def _chat_only(self, *_: Any, **arguments: Any) -> NoReturn:
        """LiteLLM's default is a 500, with which any client could have the deployment cooled down."""
        raise as_litellm(InvalidRequest("glm/* serves chat models only."), str(arguments.get("model")))

    embedding = aembedding = image_generation = aimage_generation = image_edit = aimage_edit = _chat_only

    def streaming(self, *_: Any, **arguments: Any) -> Any:
        chunks = Chunks(Invocation(arguments, stream=True))
        chunks.open()
        return chunks

    def astreaming(self, *_: Any, **arguments: Any) -> Any:
        # LiteLLM calls this in a worker thread and never awaits it, so a patch opens the stream.
        return AsyncChunks(Invocation(arguments, stream=True))


async def _completed(invocation: Invocation) -> ModelResponse:
    try:
        await awaiting.complete(invocation.job())
    except GLMError as error:
        raise invocation.failed(error) from error
    except asyncio.CancelledError:
        invocation.account.enter_failure()
        raise
    return invocation.response()
