"""The driver for sync callers."""

import contextvars
import math
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from litellm_glm.core.pieces import Piece
from litellm_glm.drive.batching import Batch, Batcher
from litellm_glm.drive.job import LINGER, Job
from litellm_glm.schema.jsontext import Json


def complete(job: Job[Any]) -> Json:
    """Run a plain request to its end."""
    _converse(job, None)
    assert job.exchange.completion
    return job.exchange.completion


def _converse(job: Job[Any], reader: "_Reader | None") -> None:
    exchange, store = job.exchange, job.store
    while exchange.recall.wanted:
        exchange.recall.supply(store.read(exchange.recall.wanted))
    while ask := exchange.next_ask():
        response, body = None, iter(())
        try:
            with job.connection_faults(ask):
                response = job.send(ask)
                if reader:
                    reader.watch(response)
                ask.begin(response.status_code, response.headers)
                for data in (body := response.iter_bytes()):
                    if (pieces := exchange.feed(data)) and reader:
                        reader.post(pieces)
                    if ask.heard_all:
                        break
            if reader:
                reader.check_wanted()
            try:
                pieces = exchange.conclude()
            finally:
                store.write(exchange.memories, share=exchange.settings.memory)
            if reader:
                reader.post(pieces, last=exchange.completion is not None)
                with suppress(job.http.RequestError):
                    for _ in body if exchange.completion else ():
                        pass
        finally:
            if response is not None:
                response.close()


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

    def post(self, pieces: list[Piece], *, last: bool = False) -> None:
        with self.changed:
            self.check_wanted()
            if self.batcher.put(pieces, last=last):
                self.changed.notify_all()
            if self.batcher.full and not last:
                self.changed.wait_for(lambda: self.batcher.closed or not self.batcher.full)
                self._job.exchange.asks[-1].resume()

    def stop(self) -> None:
        with self.changed:
            self.batcher.closed = True
            self.changed.notify_all()
        response = self._response
        # Only shutting the socket down ends a blocked read. Over HTTP/2 it would end other requests too.
        if response is not None and not response.is_closed and response.http_version != "HTTP/2":
            with suppress(KeyError, AttributeError, OSError):
                response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)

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

    def __iter__(self) -> "Stream":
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
