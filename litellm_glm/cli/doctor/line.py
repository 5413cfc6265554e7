"""The doctor's line to the host: it sends a body, and keeps all that comes back."""

import time
from contextlib import suppress

import httpx

from litellm_glm.catalog.hosts import Host
from litellm_glm.catalog.limits import MAX_EVENT_BYTES
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.screen import Screen
from litellm_glm.core.endpoint import Endpoint
from litellm_glm.core.servers import LISTING_TIMEOUT, Listing, Server
from litellm_glm.errors import GLMError, HostTimeout, HostUnreachable, LimitExceeded
from litellm_glm.fixtures import SavedReply


class Line(httpx.BaseTransport):
    """Also a transport for the openai SDK. Its headers are left behind, since it fills them from OPENAI_* variables."""

    def __init__(self, endpoint: Endpoint, timeout: float, screen: Screen) -> None:
        self.replies: list[SavedReply] = []
        self.request_count = 0
        self.failure: GLMError | None = None  # of the last request, if it got no reply
        self._url, self._timeout, self._screen = endpoint.url, timeout, screen
        headers = {"content-type": "application/json", "user-agent": "litellm-glm doctor", **endpoint.host.headers}
        if endpoint.key:
            headers["authorization"] = f"Bearer {endpoint.key}"
        try:
            self._client = httpx.Client(headers=headers, timeout=timeout)
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            message = f"The proxy or certificate variables of this shell cannot be used ({type(error).__name__})."
            raise Stop(f"{message} Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.", Exit.BAD_SETUP) from None

    def close(self) -> None:
        self._client.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        reply = self.ask(request.read())
        if reply is None:
            raise httpx.ConnectError(str(self.failure))
        return httpx.Response(reply.status, content=reply.content)

    def recognise(self, model: str) -> Host | None:
        """The kind of server that its list of models says it is."""
        listing = Listing(server := Server(), self._url)
        with (
            suppress(httpx.RequestError, httpx.InvalidURL, UnicodeError),
            self._client.stream("GET", listing.url, timeout=LISTING_TIMEOUT) as response,
        ):
            all(map(listing.feed, response.iter_bytes()))
        listing.close()
        return server.host_for(model, self._url)

    def ask(self, content: bytes) -> SavedReply | None:
        """The reply, or None with the reason in `failure`."""
        self.request_count += 1
        self.failure = None
        try:
            self.replies.append(self._post(content))
            return self.replies[-1]
        except httpx.TimeoutException:
            self.failure = HostTimeout(f"The host did not answer within {self._timeout:g} seconds.")
        except (httpx.RequestError, httpx.InvalidURL, UnicodeError) as error:
            self.failure = HostUnreachable(f"No connection to the host ({type(error).__name__}: {error}).")
        except LimitExceeded as error:
            self.failure = error
        return None

    def _post(self, content: bytes) -> SavedReply:
        deadline, received = time.monotonic() + self._timeout, bytearray()
        # A connection that breaks midway leaves a cut reply, which is the core's to judge.
        with (
            self._client.stream("POST", self._url, content=content) as response,
            suppress(httpx.RemoteProtocolError, httpx.ReadError),
        ):
            for data in response.iter_bytes():
                received += data
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(received) > MAX_EVENT_BYTES:
                    raise LimitExceeded(f"The reply is larger than {MAX_EVENT_BYTES // 2**20} MiB.")
        # Before anything quotes or shortens it: a host may echo the key.
        text = self._screen.redacted(received.decode(errors="replace"))
        return SavedReply.from_wire(response.status_code, text.encode())
