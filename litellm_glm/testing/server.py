"""HTTP/1.1 on loopback. It moves bytes and knows nothing of GLM."""

import json
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from litellm_glm.testing.raw import Body, Drop, Events, Json, Pause, to_bytes, to_json

_CLOSING_SECONDS = 5
_MAX_CONTENT_BYTES = 2**30


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str] = field(repr=False)  # names in lower case
    body: Json  # empty if the content is not a JSON object
    content: bytes = field(repr=False)
    method: str = "POST"

    @property
    def lists_models(self) -> bool:
        return self.method == "GET" and self.path.partition("?")[0].endswith("/models")


class LoopbackServer:
    """Serves inside a `with` block. A subclass supplies `respond`."""

    def __init__(self, *, port: int = 0, record: bool = True) -> None:
        self.port = port
        self.record = record
        self.requests: list[Request] = []
        self.request_count = 0
        self.connections = 0
        self.hangups = 0
        self._open: set[socket.socket] = set()
        self._failure: Exception | None = None
        self._changed = threading.Condition()

    def respond(self, request: Request) -> Body | Events:
        raise NotImplementedError

    @property
    def origin(self) -> str:
        if not self.port:
            raise RuntimeError("The server has no address until its `with` block is entered.")
        return f"http://127.0.0.1:{self.port}"

    @property
    def bodies(self) -> list[Json]:
        return [request.body for request in self.requests]

    @property
    def open_connections(self) -> int:
        return len(self._open)

    def wait_for_hangup(self, timeout: float = 10, *, count: int = 1) -> bool:
        """Whether clients left `count` responses unfinished, waiting up to `timeout` seconds for that."""
        with self._changed:
            return self._changed.wait_for(lambda: self.hangups >= count, timeout)

    def reset(self) -> None:
        """Forget what was seen, and raise the first exception that a script raised."""
        with self._changed:
            self.requests = []
            self.request_count = self.connections = self.hangups = 0
        self._raise_failure()

    def __enter__(self) -> Self:
        self._listener = _Listener(self)
        self.port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()
        with self._changed:
            for connection in self._open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self._changed.wait_for(lambda: not self._open, _CLOSING_SECONDS)
        self._raise_failure()

    def _note(self, request: Request) -> None:
        with self._changed:
            self.request_count += 1
            if self.record:
                self.requests.append(request)

    def _raise_failure(self) -> None:
        # Otherwise a failed assertion in a script would pass for a fault of the host.
        failure, self._failure = self._failure, None
        if failure:
            raise failure


class ChatServer(LoopbackServer):
    """Counts the requests for its list of models apart, since a client may or may not make one."""

    def __init__(self, *, port: int = 0, record: bool = True) -> None:
        super().__init__(port=port, record=record)
        self.listing_count = 0

    def reset(self) -> None:
        self.listing_count = 0
        super().reset()

    def _note(self, request: Request) -> None:
        if request.lists_models:
            with self._changed:
                self.listing_count += 1
        else:
            super()._note(request)


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 2048

    def __init__(self, owner: LoopbackServer) -> None:
        self.owner = owner
        super().__init__(("127.0.0.1", owner.port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self.owner._changed:
            self.owner.connections += 1
            self.owner._open.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        with self.owner._changed:
            request.close()
            self.owner._open.discard(request)
            self.owner._changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are recorded, not printed."""

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client may reset an idle connection
            super().handle()

    def do_POST(self) -> None:
        owner = self.server.owner
        try:
            request = self._read()
        except ValueError:
            self.send_error(400, "The length of the content cannot be read")
            return
        owner._note(request)
        try:
            reply = owner.respond(request)
            self._pause(reply.delay)
            if isinstance(reply, Body):
                self._send_body(reply)
            else:
                self._send_events(reply)
        except ConnectionError:
            self.close_connection = True
            with owner._changed:
                owner.hangups += 1
                owner._changed.notify_all()
        except Exception as error:
            self.close_connection = True
            owner._failure = owner._failure or error

    do_GET = do_POST

    def _read(self) -> Request:
        headers = {name.lower(): value for name, value in self.headers.items()}
        if headers.get("transfer-encoding", "").lower() == "chunked":
            content = b"".join(iter(self._read_chunk, b""))
        else:
            content = self._read_bytes(int(headers.get("content-length", 0)))
        try:
            body = json.loads(content)
        except ValueError, RecursionError:
            body = None
        return Request(self.path, headers, body if isinstance(body, dict) else {}, content, self.command)

    def _read_chunk(self) -> bytes:
        data = self._read_bytes(int(self.rfile.readline().partition(b";")[0], 16))
        self.rfile.readline()
        return data

    def _read_bytes(self, length: int) -> bytes:
        if not 0 <= length <= _MAX_CONTENT_BYTES:
            raise ValueError(length)
        return self.rfile.read(length)

    def _send_head(self, reply: Body | Events, defaults: dict[str, str]) -> None:
        self.send_response_only(reply.status)
        for name, value in (defaults | {name.lower(): value for name, value in reply.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_body(self, reply: Body) -> None:
        content = reply.content if isinstance(reply.content, bytes) else to_bytes(to_json(reply.content))
        self._send_head(reply, {"content-type": "application/json", "content-length": str(len(content))})
        self.wfile.write(content[: len(content) // 2] if reply.dropped else content)
        self.close_connection |= reply.dropped

    def _send_events(self, reply: Events) -> None:
        self._send_head(reply, {"content-type": "text/event-stream;charset=UTF-8", "transfer-encoding": "chunked"})
        for event in reply.events:
            if isinstance(event, dict | str):
                event = to_bytes(f"data: {event if isinstance(event, str) else to_json(event)}\n\n")
            if isinstance(event, bytes):
                if event:  # an empty HTTP chunk would end the response
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
            elif isinstance(event, Pause):
                self._pause(event.seconds)
            elif isinstance(event, Drop):
                self.close_connection = True
                return
            else:
                event()
        self.wfile.write(b"0\r\n\r\n")

    def _pause(self, seconds: float) -> None:
        """Sleep on the socket, so that a hang-up is noticed during the silence."""
        if seconds <= 0:
            return
        self.connection.settimeout(seconds)
        try:
            if not self.connection.recv(1, socket.MSG_PEEK):
                raise ConnectionAbortedError
            time.sleep(seconds)  # the client has already sent its next request
        except TimeoutError:
            pass
        finally:
            self.connection.settimeout(None)
