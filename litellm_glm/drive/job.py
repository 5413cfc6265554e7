"""What the sync and the async driver share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Generic, NamedTuple, TypeVar

from litellm_glm.deltas import Delta
from litellm_glm.errors import HostTimeout, HostUnreachable, StreamAssemblyError
from litellm_glm.exchange import Ask, Exchange
from litellm_glm.memory.store import Store
from litellm_glm.reply.batching import Outbox
from litellm_glm.reply.draft import Piece

# Seconds to wait for the end of a body after its last event. Reading it to the end keeps the connection for reuse.
LINGER = 0.1

Response = TypeVar("Response")


@dataclass
class Job(Generic[Response]):
    exchange: Exchange
    send: Callable[[Ask], Response]  # gives an unread response, or an awaitable of one
    http: ModuleType  # httpx, or the fork of it that `send` uses
    store: Store

    @contextmanager
    def connection_faults(self) -> Iterator[None]:
        """Tells the exchange of a failed connection. The library's own text is left out: it may hold the URL."""
        http, interrupt = self.http, self.exchange.interrupt
        try:
            yield
        except http.TimeoutException as error:
            interrupt(_caused(HostTimeout("The host did not answer within the timeout."), error))
        except (http.ConnectError, http.ProxyError, http.UnsupportedProtocol, http.InvalidURL) as error:
            message = f"No connection to the host ({type(error).__name__}). Check api_base and the network."
            interrupt(_caused(HostUnreachable(message), error))
        except http.RequestError as error:
            message = f"The connection broke before the reply was whole ({type(error).__name__})."
            interrupt(_caused(StreamAssemblyError(message, Delta.STREAM_CUT), error))


def library_of(client_class: type) -> ModuleType:
    """Newer openai SDKs use a fork of httpx, with classes and exceptions of its own."""
    packages = (kind.__module__.partition(".")[0] for kind in client_class.__mro__)
    return import_module(next((name for name in packages if name in ("httpx", "httpx2")), "httpx"))


class Batch(NamedTuple):
    pieces: list[Piece]
    last: bool  # the exchange now has its completion


class Mailbox:
    """What a stream's reader has left for its caller: pieces, and then how it ended."""

    def __init__(self, exchange: Exchange) -> None:
        self.outbox = Outbox(batch=exchange.settings.batch_stream)
        self.closed = False  # the caller has had everything, or wants no more
        self._told = False  # the caller knows how the request ended
        self._ended = False
        self._error: BaseException | None = None

    @property
    def due(self) -> float:
        return 0 if self._ended or self.closed else self.outbox.due

    def put(self, pieces: list[Piece], *, last: bool) -> bool:
        """Returns whether the caller has to be woken."""
        before = self.outbox.due
        self.outbox.put(pieces)
        self._ended = last
        return last or self.outbox.due < before

    def fail(self, error: BaseException) -> None:
        if not self._ended:
            self._ended, self._error = True, error

    def take(self, now: float) -> Batch:
        """The pieces that came before a failure are delivered before it is raised."""
        if self._error and self.outbox.due == math.inf:
            error, self._error, self.closed, self._told = self._error, None, True, True
            raise error
        self.closed = self._told = self._ended and not self._error
        return Batch(self.outbox.take(now), self.closed)

    def check_whole(self) -> None:
        """For a read after closing. If that just ended, LiteLLM would finish half a turn with `stop`, and cache it."""
        if not self._told:
            self._told = True
            raise StreamAssemblyError("The stream was closed or cancelled before its end.")


Error = TypeVar("Error", bound=BaseException)


def _caused(error: Error, cause: BaseException) -> Error:
    error.__cause__ = cause
    return error
