"""A driver's batches as the chunks that LiteLLM's stream wrapper needs, in the order that it needs them."""

import asyncio
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from litellm.types.utils import ModelResponseStream

from litellm_glm.core.pieces import Arguments, Piece, Pulse, Reasoning, Text
from litellm_glm.drive import awaiting, blocking
from litellm_glm.drive.batching import Batch
from litellm_glm.errors import GLMError
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.exceptions import as_mid_stream
from litellm_glm.plugin.invocation import Invocation
from litellm_glm.plugin.patches import events, internals, opening, takeover
from litellm_glm.schema.jsontext import Json

_TAKEOVERS = {"messages": takeover.ON_MESSAGES, "responses": takeover.ON_RESPONSES}
_LONGEST_BRIDGED = 16 * 1024  # characters. The proxy's work on one Messages or Responses chunk cannot be interrupted.
_CLOSING_CHUNKS = 4  # an ordinary turn ends with this many at once


class _Chunks(opening.Source):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__()
        self.invocation = invocation
        self._ready: deque[Json | Exception] = deque()
        self._begun = False
        self._in_think_tag = False

    def _take(self, batch: Batch) -> None:
        head = self.invocation.exchange.head
        if not self._begun:
            self.invocation.output_begins()
            self.headers, self.shown_headers = self.invocation.exchange.headers, self.invocation.provider_headers
        pieces = self._merged(batch) if self.invocation.merges_reasoning else batch.pieces
        if self.invocation.api in ("messages", "responses"):
            pieces = (part for piece in pieces for part in _in_parts(piece))
        chunks = [head.chunk(piece) for piece in pieces]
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

    def _merged(self, batch: Batch) -> Iterator[Piece]:
        """`merge_reasoning_content_in_choices`, which LiteLLM's stream wrapper skips for a custom provider."""
        for piece in batch.pieces:
            if isinstance(piece, Reasoning):
                yield Text(piece.text if self._in_think_tag else f"<think>{piece.text}")
                self._in_think_tag = True
            elif isinstance(piece, Pulse):
                yield piece
            elif isinstance(piece, Text):
                yield Text(self._end_of_thought() + piece.text)
            else:
                if self._in_think_tag:
                    yield Text(self._end_of_thought())
                yield piece
        if batch.last and self._in_think_tag:
            yield Text(self._end_of_thought())

    def _end_of_thought(self) -> str:
        was_open, self._in_think_tag = self._in_think_tag, False
        return "</think>" if was_open else ""

    def _fail(self, error: GLMError) -> None:
        exchange = self.invocation.exchange
        if not self._begun and self.invocation.must_fail_in_stream(error):
            exchange.head.settle({})
            # Not a pulse: newer versions of LiteLLM allow no context window fallback once an event has gone out.
            self._ready.append(exchange.head.chunk() | {"provider_specific_fields": {}})
            self._begun = True
        if not self._begun:
            raise self.invocation.failed(error) from error
        # On the other APIs, merged reasoning has gone out as text, which no fallback may continue.
        answered = exchange.outlet.has_answered or (self._in_think_tag and self.invocation.bridged)
        if self._in_think_tag:
            self._ready.append(exchange.head.chunk(Text(self._end_of_thought())))
        self.invocation.account.hand_over()
        if usage := self.invocation.account.bill.tokens:  # LiteLLM takes a broken stream's usage from its chunks
            self._ready.append(exchange.head.chunk() | {"usage": usage})
        if not answered:
            self._allow_takeover()
        exception = self.invocation.exception(error)
        self._ready.append(as_mid_stream(exception, answered=answered, text=exchange.outlet.text_shown))

    def _allow_takeover(self) -> None:
        """Nothing is needed where the stream is sync: the Router recovers only chat there."""

    def _pop(self) -> ModelResponseStream:
        item = self._ready.popleft()
        if isinstance(item, Exception):
            raise item
        if self.hidden_params is None:
            opening.ADOPTION.missed()
        chunk = ModelResponseStream(**item)
        served: Json = {"custom_llm_provider": PROVIDER, "provider_response_model": item["model"]}
        if not (item.keys() & {"usage", "provider_specific_fields"} or _says_something(item["choices"][0])):
            served[events.PULSE] = True
        internals.hide_in(chunk, (self.hidden_params or {}) | served)
        return chunk


def _in_parts(piece: Piece) -> Iterator[Piece]:
    yield replace(piece, text=piece.text[:_LONGEST_BRIDGED])
    for at in range(_LONGEST_BRIDGED, len(piece.text), _LONGEST_BRIDGED):
        text = piece.text[at : at + _LONGEST_BRIDGED]
        yield Arguments(text, piece.index) if isinstance(piece, Arguments) else replace(piece, text=text)


def _says_something(choice: Json) -> bool:
    return bool(choice["finish_reason"] or choice["delta"].keys() - {"role"})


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

    def __iter__(self) -> Chunks:
        return self

    def __next__(self) -> ModelResponseStream:
        self.open()
        return self._pop()

    def close(self) -> None:
        self._batches.close()


class AsyncChunks(_Chunks):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._batches = awaiting.Stream(invocation.job())
        self._unfinished_on: asyncio.AbstractEventLoop | None = None  # from the stream's opening until its end

    async def open(self) -> None:
        try:
            while not self._ready:
                self._take(await anext(self._batches))
                self._unfinished_on = asyncio.get_running_loop()
        except StopAsyncIteration:
            self._unfinished_on = None
            raise
        except GLMError as error:
            self._unfinished_on = None
            self._fail(error)
        except asyncio.CancelledError:
            if self.invocation.in_proxy:  # newer proxies cancel the opening when the client leaves, and bill nothing
                self._unfinished_on = asyncio.get_running_loop()
            elif not self._begun:
                self.invocation.account.enter_failure()
            self.close()
            raise

    def _allow_takeover(self) -> None:
        invocation = self.invocation
        if invocation.routed and (patch := _TAKEOVERS.get(invocation.api)):
            patch.expect_soon()
            if invocation.api == "messages":
                internals.let_router_see_failure(invocation.logging)

    def __aiter__(self) -> AsyncChunks:
        return self

    async def __anext__(self) -> ModelResponseStream:
        if not self._begun:
            opening.EARLY_OPENING.missed()
        if len(self._ready) > _CLOSING_CHUNKS:
            await asyncio.sleep(0)  # nothing else between here and the client need give the loop a turn
        await self.open()
        return self._pop()

    def close(self) -> None:
        self._batches.close()
        loop, self._unfinished_on = self._unfinished_on, None
        if loop:
            self.invocation.abandoned(loop)

    async def aclose(self) -> None:
        self.close()
        await self._batches.aclose()

    __del__ = close
