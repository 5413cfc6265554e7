"""The driver for sync callers."""

import contextvars
import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from litellm_glm.core.ask import Ask
from litellm_glm.core.pieces import Piece
from litellm_glm.core.servers import LISTING_TIMEOUT, Listing
from litellm_glm.drive.batching import Batch, Batcher
from litellm_glm.drive.job import LAST_LOOK, LINGER, Job
from litellm_glm.drive.joining import joined
from litellm_glm.drive.resting import Rest, Ticker, socket_of
from litellm_glm.schema.jsontext import Json

_TICKER = Ticker()


def complete(job: Job[Any]) -> Json:
    """Run a plain request to its end."""
    _converse(job, None)
    assert job.exchange.completion
    return job.exchange.completion


def _converse(job: Job[Any], reader: _Reader | None) -> None:
    exchange, store = job.exchange, job.store
    while exchange.recall.wanted:
        exchange.recall.supply(store.read(exchange.recall.wanted))
    if exchange.listing and job.get:
        _list_models(job, job.get, exchange.listing)
    while ask := exchange.next_ask():
        response = body = None
        try:
            with job.connection_faults(ask):
                response = job.send(ask)
                if reader:
                    reader.watch(response)
                ask.begin(response.status_code, response.headers)
                connection = job.socket_of(response)
                body = joined(response.iter_bytes(), connection)
                with closing(Rest(connection, _TICKER)) as rest:
                    while not ask.heard_all and (data := _read(response, body, ask)) is not None:
                        if (pieces := exchange.feed(data)) and reader:
                            reader.post(pieces, unread_since=rest.began)
                        rest.follow(exchange.leeway, exchange.progress)
            if reader:
                reader.check_wanted()
            try:
                pieces = exchange.conclude()
            finally:
                store.write(exchange.memories, share=exchange.settings.memory)
            if reader:
                reader.post(pieces, last=exchange.completion is not None)
                if exchange.completion and body and ask.reached_end:
                    with suppress(job.http.RequestError):
                        for _ in body:
                            pass
        finally:
            if response is not None:
                response.close()


def _list_models(job: Job[Any], get: Callable[[str, float], Any], listing: Listing) -> None:
    with suppress(job.http.RequestError, job.http.InvalidURL), closing(get(listing.url, LISTING_TIMEOUT)) as response:
        listing.status = response.status_code
        for data in response.iter_bytes():
            if not listing.feed(data):
                break
    listing.close()


def _read(response: Any, body: Iterator[bytes], ask: Ask) -> bytes | None:
    """The next bytes, or None once there will be no more."""
    if (patience := ask.patience) is None:
        return next(body, None)
    expired = threading.Event()

    def give_up() -> None:
        expired.set()
        _end_reading(response)

    timer = threading.Timer(max(patience, LAST_LOOK), give_up)
    timer.daemon = True
    timer.start()
    try:
        return next(body, None)
    finally:
        timer.cancel()
        if expired.is_set():
            ask.expire()


def _end_reading(response: Any) -> None:
    # Only shutting the socket down ends a blocked read.
    if response is not None and (connection := socket_of(response)):
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class _Unwanted(Exception):
    """The caller has closed the stream."""


class _Reader:
    """Reads in a thread of its own, because a blocked read could not flush what is waiting."""

    def __init__(self, job: Job[Any]) -> None:
        self.batcher = Batcher(merge=job.exchange.settings.batch_stream)
        self.changed = threading.Condition()
        self._job = job
        self._response: Any = None
        context = contextvars.copy_context()
        self.thread = threading.Thread(target=context.run, args=(self._run,), name="litellm-glm-reader", daemon=True)

    def watch(self, response: Any) -> None:
        self._response = response
        self.check_wanted()

    def check_wanted(self) -> None:
        if self.batcher.closed:
            raise _Unwanted

    def post(self, pieces: list[Piece], *, last: bool = False, unread_since: float = math.inf) -> None:
        with self.changed:
            self.check_wanted()
            if self.batcher.put(pieces, last=last, unread_since=unread_since):
                self.changed.notify_all()
            if self.batcher.full and not last:
                self.changed.wait_for(lambda: self.batcher.closed or not self.batcher.full)
                self._job.exchange.asks[-1].resume()

    def stop(self) -> None:
        with self.changed:
            self.batcher.closed = True
            self.changed.notify_all()
        _end_reading(self._response)

    def _run(self) -> None:
        try:
            _converse(self._job, self)
        except BaseException as error:
            with self.changed:
                self.batcher.fail(error)
                self.changed.notify_all()


class Stream:
    """The batches of a streamed request. Closing or dropping it closes the connection to the host."""

    def __init__(self, job: Job[Any]) -> None:
        self._reader = _Reader(job)
        self._reader.thread.start()

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Batch:
        reader = self._reader
        batcher = reader.batcher
        try:
            with reader.changed:
                while (wait := batcher.due - time.monotonic()) > 0:
                    reader.changed.wait(None if wait == math.inf else wait)
                if not batcher.closed:
                    if batcher.full:
                        reader.changed.notify_all()
                    return batcher.take(time.monotonic())
            batcher.check_whole()
            reader.thread.join(LINGER)
            raise StopIteration
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._reader.stop()

    __del__ = close
