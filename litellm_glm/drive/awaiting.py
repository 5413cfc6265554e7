"""The driver for async callers."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, closing, suppress
from functools import partial
from typing import Any

from litellm_glm.core.ask import Ask
from litellm_glm.core.pieces import Leeway, Piece
from litellm_glm.core.servers import LISTING_TIMEOUT, Listing
from litellm_glm.drive.batching import Batch, Batcher
from litellm_glm.drive.job import LAST_LOOK, LINGER, Job
from litellm_glm.drive.resting import Rest, until_next_beat
from litellm_glm.schema.jsontext import Json

_MOST_IN_A_ROW = 64 * 1024  # bytes. A read of what is already buffered does not give the loop a turn.


async def complete(job: Job[Any]) -> Json:
    """Run a plain request to its end."""
    await _converse(job, None)
    assert job.exchange.completion
    return job.exchange.completion


async def _converse(job: Job[Any], reader: _Reader | None) -> None:
    exchange, store = job.exchange, job.store
    large = exchange.has_large_request
    while wanted := await _do(lambda: exchange.recall.wanted, apart=large):
        await _do(partial(exchange.recall.supply, await store.aread(wanted)), apart=large)
    if exchange.listing and job.get:
        await _list_models(job, job.get, exchange.listing)
    while not exchange.completion and (ask := await _do(exchange.next_ask, apart=large)):
        response = body = None
        try:
            with job.connection_faults(ask):
                response = await job.send(ask)
                ask.begin(response.status_code, response.headers)
                body, in_a_row = response.aiter_bytes(), 0
                with closing(Rest(job.socket_of(response), _at_next_beat)) as rest:
                    while not ask.heard_all and (data := await _read(body, ask)) is not None:
                        pieces = await _do(partial(exchange.feed, data), apart=ask.has_large_stream)
                        if pieces and reader:
                            await reader.post(pieces, unread_since=rest.began)
                        # aiohttp gives the socket to another request as soon as all of the reply has come.
                        rest.follow(exchange.leeway if job.socket_of(response) else Leeway.NONE, exchange.progress)
                        if (in_a_row := in_a_row + len(data)) > _MOST_IN_A_ROW:
                            in_a_row = 0
                            await asyncio.sleep(0)
            try:
                pieces = await _do(exchange.conclude, apart=exchange.has_large_turn)
            finally:
                await store.awrite(dict(exchange.memories), share=exchange.settings.memory)
            if reader:
                await reader.post(pieces, last=exchange.completion is not None)
                if exchange.completion and body and ask.reached_end:
                    with suppress(job.http.RequestError):
                        async for _ in body:
                            pass
        finally:
            if response is not None:
                await response.aclose()


async def _do[Result](work: Callable[[], Result], *, apart: bool) -> Result:
    """Much work is done in a thread, so that the loop goes on serving others. For little, that would cost more."""
    if not apart:
        return work()
    task = asyncio.create_task(asyncio.to_thread(work))
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)  # the bill needs what the work reads
        raise
    return task.result()


def _at_next_beat(function: Callable[[], None]) -> None:
    asyncio.get_running_loop().call_later(until_next_beat(), function)


async def _list_models(job: Job[Any], get: Callable[[str, float], Any], listing: Listing) -> None:
    with suppress(job.http.RequestError, job.http.InvalidURL):
        async with aclosing(await get(listing.url, LISTING_TIMEOUT)) as response:
            listing.status = response.status_code
            async for data in response.aiter_bytes():
                if not listing.feed(data):
                    break
    listing.close()


async def _read(body: AsyncIterator[bytes], ask: Ask) -> bytes | None:
    """The next bytes, or None once there will be no more."""
    if (patience := ask.patience) is None:
        return await anext(body, None)
    try:
        async with asyncio.timeout(max(patience, LAST_LOOK)):
            return await anext(body, None)
    except TimeoutError:
        ask.expire()
        return None


class _Reader:
    """Reads in a task of its own, so that the caller is woken once for a batch and not once for each piece."""

    def __init__(self, job: Job[Any]) -> None:
        self.batcher = Batcher(merge=job.exchange.settings.batch_stream)
        self.ready, self.room = asyncio.Event(), asyncio.Event()
        self._job = job
        self._timer: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self.task = self._loop.create_task(self._run())

    async def post(self, pieces: list[Piece], *, last: bool = False, unread_since: float = math.inf) -> None:
        batcher = self.batcher
        if batcher.put(pieces, last=last, unread_since=unread_since) and self._schedule() and not last:
            await asyncio.sleep(0)  # a burst that is already buffered would hold the first token back
        if batcher.full and not last:
            self.room.clear()
            await self.room.wait()
            self._job.exchange.asks[-1].resume()

    def stop(self) -> None:
        self.batcher.closed = True
        if not self.task.done():
            # This may be the garbage collector, in any thread, after the loop has closed.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self.task.cancel)
                self._loop.call_soon_threadsafe(self.ready.set)

    def _schedule(self) -> bool:
        """Wake the caller when the batcher is due. Returns whether that is now."""
        if self._timer:
            self._timer.cancel()
        wait = self.batcher.due - time.monotonic()
        if wait <= 0:
            self.ready.set()
        elif wait < math.inf:
            self._timer = self._loop.call_later(wait, self.ready.set)
        return wait <= 0

    async def _run(self) -> None:
        try:
            await _converse(self._job, self)
        except (Exception, asyncio.CancelledError) as error:
            self.batcher.fail(error)
            self._schedule()


class Stream:
    """The batches of a streamed request. It starts when first read; closing or dropping it closes the connection."""

    def __init__(self, job: Job[Any]) -> None:
        self._job: Job[Any] | None = job
        self._reader: _Reader | None = None

    def __aiter__(self) -> Stream:
        return self

    async def __anext__(self) -> Batch:
        if self._job:
            self._reader, self._job = _Reader(self._job), None
        if (reader := self._reader) is None:
            raise StopAsyncIteration
        try:
            if reader.batcher.due > 0:
                await reader.ready.wait()
            if not reader.batcher.closed:
                reader.ready.clear()
                reader.room.set()
                return reader.batcher.take(time.monotonic())
            reader.batcher.check_whole()
            if not reader.task.done():
                await asyncio.wait([reader.task], timeout=LINGER)
            raise StopAsyncIteration
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._job = None
        if self._reader:
            self._reader.stop()

    async def aclose(self) -> None:
        self.close()
        if self._reader and not self._reader.task.done():
            await asyncio.wait([self._reader.task])

    __del__ = close
