"""What the sync and the async driver share."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.ask import Ask
from litellm_glm.core.exchange import Exchange
from litellm_glm.drive import resting
from litellm_glm.errors import GLMError, HostTimeout, HostUnreachable, StreamAssemblyError
from litellm_glm.memory.store import Store

# Seconds to wait for the end of a body after its last event. Reading it to the end keeps the connection for reuse.
LINGER = 0.1
# Seconds that a read gets even when its time is up. If it was we who were busy, the bytes are there already.
LAST_LOOK = 0.05


@dataclass
class Job[Response]:
    exchange: Exchange
    send: Callable[[Ask], Response]  # gives an unread response, or an awaitable of one
    http: ModuleType  # httpx, or the fork of it that `send` uses
    store: Store
    get: Callable[[str, float], Response] | None = None  # like `send`, for an address and a timeout
    socket_of: Callable[[Any], Any] = resting.socket_of

    @contextmanager
    def connection_faults(self, ask: Ask) -> Iterator[None]:
        """Tells the ask of a failed connection. The library's own text is left out: it may hold the URL."""
        http, interrupt = self.http, ask.interrupt
        try:
            yield
        except http.TimeoutException as error:
            interrupt(_caused(HostTimeout("The host did not answer within the timeout."), error))
        except (http.RequestError, http.InvalidURL) as error:
            interrupt(_caused(self._fault_for(error), error))

    def _fault_for(self, error: Exception) -> GLMError:
        http, kind = self.http, type(error).__name__
        # LiteLLM's async transport reports a failed handshake as a failed read.
        if certificate := _behind(error, ssl.SSLCertVerificationError):
            reason = getattr(certificate, "verify_message", kind)
            return HostUnreachable(f"The host's certificate is not trusted ({reason}). Check api_base and ssl_verify.")
        never_connected = (http.ConnectError, http.ProxyError, http.UnsupportedProtocol, http.InvalidURL)
        if isinstance(error, never_connected) or (not self.exchange.asks[-1].headers and _behind(error, ssl.SSLError)):
            return HostUnreachable(f"No connection to the host ({kind}). Check api_base and the network.")
        return StreamAssemblyError(f"The connection broke before the reply was whole ({kind}).", Delta.STREAM_CUT)


def library_of(client_class: type) -> ModuleType:
    """Newer openai SDKs use a fork of httpx, with classes and exceptions of its own."""
    packages = (kind.__module__.partition(".")[0] for kind in client_class.__mro__)
    return import_module(next((name for name in packages if name in ("httpx", "httpx2")), "httpx"))


def _caused[Error: BaseException](error: Error, cause: BaseException) -> Error:
    error.__cause__ = cause
    return error


def _behind[Error: BaseException](error: BaseException | None, kind: type[Error]) -> Error | None:
    """The deepest error of this kind among an error's causes."""
    found, seen = None, set()
    while error and id(error) not in seen:
        seen.add(id(error))
        found = error if isinstance(error, kind) else found
        error = error.__cause__ or error.__context__
    return found
