"""A driver's batches as the chunks that LiteLLM's stream wrapper needs, in the order that it needs them."""

from collections import deque

from litellm.types.utils import ModelResponseStream

from litellm_glm.drive import awaiting, blocking
from litellm_glm.drive.batching import Batch
from litellm_glm.errors import GLMError
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.exceptions import as_mid_stream
from litellm_glm.plugin.invocation import Invocation
from litellm_glm.schema.jsontext import Json


class _Chunks:
    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self._ready: deque[Json | Exception] = deque()
        self._begun = False
        self.hidden_params: Json = {}  # LiteLLM puts these on the chunks of its own providers, but not on ours

    def _take(self, batch: Batch) -> None:
        head = self.invocation.exchange.head
        chunks = [head.chunk(piece) for piece in batch.pieces]
        if batch.last:
            completion = self.invocation.succeeded()
            # LiteLLM rebuilds the finish chunk, so the facts need another. An empty one would upset its bridges.
            if chunks or not (self._begun and self.invocation.bridged):
                chunks.append(head.with_closing_facts(chunks.pop() if chunks else head.chunk(), completion))
            if completion["usage"]:  # it discards usage that arrives with or after the finish chunk
                chunks.append(head.chunk() | {"usage": completion["usage"]})
            chunks.append(head.chunk(finish=completion["choices"][0]["finish_reason"]))
        self._begun = True
        self._ready += chunks

    def _fail(self, error: GLMError) -> None:
        exchange = self.invocation.exchange
        if not self._begun:
            raise self.invocation.failed(error) from error
        if usage := self.invocation.bill.enter_broken_stream(self.invocation.wasted):
            self._ready.append(exchange.head.chunk() | {"usage": usage})
        if not exchange.outlet.has_answered:
            self.invocation.let_router_see_failure()
        exception, outlet = self.invocation.exception(error), exchange.outlet
        self._ready.append(as_mid_stream(exception, answered=outlet.has_answered, text=outlet.text_shown))

    def _pop(self) -> ModelResponseStream:
        item = self._ready.popleft()
        if isinstance(item, Exception):
            raise item
        chunk = ModelResponseStream(**item)
        served = {"custom_llm_provider": PROVIDER, "provider_response_model": item["model"]}
        chunk._hidden_params = self.hidden_params | served
        return chunk


class Chunks(_Chunks):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._batches = blocking.Stream(invocation.job())

    def open(self) -> None:
        """Wait for payload, so that a request that fails at once raises where it was made."""
        while not self._ready:
            try:
                self._take(next(self._batches))
            except GLMError as error:
                self._fail(error)

    def __iter__(self) -> "Chunks":
        return self

    def __next__(self) -> ModelResponseStream:
        self.open()
        return self._pop()

    def close(self) -> None:
        self._batches.close()


class AsyncChunks(_Chunks):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._batches = awaiting.Stream(invocation.async_job())

    async def open(self) -> None:
        while not self._ready:
            try:
                self._take(await anext(self._batches))
            except GLMError as error:
                self._fail(error)

    def __aiter__(self) -> "AsyncChunks":
        return self

    async def __anext__(self) -> ModelResponseStream:
        await self.open()
        return self._pop()

    def close(self) -> None:
        self._batches.close()

    async def aclose(self) -> None:
        await self._batches.aclose()
