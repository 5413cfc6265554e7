"""One chat request of the SDK: its bytes made into an exchange, and the outcome into an HTTP response."""

from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from functools import cache
from types import ModuleType
from typing import Any

from litellm_glm.catalog.hosts import HOSTS, host_at
from litellm_glm.client.failures import as_openai, error_response
from litellm_glm.core.ask import Ask
from litellm_glm.core.caller import Caller
from litellm_glm.core.credentials import key_in, secrets_in
from litellm_glm.core.exchange import Exchange
from litellm_glm.core.request.parameters import with_extra_body
from litellm_glm.drive import awaiting, blocking
from litellm_glm.drive.batching import Batch
from litellm_glm.drive.job import Job
from litellm_glm.errors import GLMError, HostError, InvalidRequest
from litellm_glm.memory.records import digest
from litellm_glm.memory.store import Store
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings

_BODY_HEADERS = ("content-length", "content-encoding", "content-type", "transfer-encoding")
_STORE = Store()


class ChatRequest:
    def __init__(
        self, request: Any, messages: object, options: Json, client: Any, http: ModuleType, settings: Settings
    ) -> None:
        self._request, self._options, self._client, self._http = request, options, client, http
        url = str(request.url)
        host = HOSTS[settings.host] if settings.host else host_at(url)
        self._headers = http.Headers(host.headers)
        self._headers.update(request.headers)
        self._headers.pop("content-length", None)
        tenant, timeout = digest(key_in(request.headers) or "", url), request.extensions.get("timeout", {}).get("read")
        caller = Caller(tenant, timeout, address=url, secrets=secrets_in(url, request.headers))
        try:
            body = jsontext.decode(request.content)
            if not isinstance(body, dict):
                raise InvalidRequest("The request must be an object.", fragment=body)
            body["messages"] = body.get("messages") or messages
            self.exchange = Exchange(with_extra_body(body), host, settings, caller)
        except GLMError as error:
            raise as_openai(error, request, http) from error
        self._usage_apart = isinstance(asked := body.get("stream_options"), dict) and asked.get("include_usage")

    def respond(self) -> Any:
        try:
            if not self.exchange.streaming:
                return self._plain(blocking.complete(self._job()))
            batches = blocking.Stream(self._job())
            return self._streamed(_Events, batches, next(batches))
        except GLMError as error:
            return self._failed(error)

    async def arespond(self) -> Any:
        try:
            if not self.exchange.streaming:
                return self._plain(await awaiting.complete(self._job()))
            batches = awaiting.Stream(self._job())
            return self._streamed(_AsyncEvents, batches, await anext(batches))
        except GLMError as error:
            return self._failed(error)

    def events(self, batch: Batch) -> bytes:
        head, completion = self.exchange.head, self.exchange.completion
        chunks = [head.chunk(piece) for piece in batch.pieces]
        if not (batch.last and completion):
            return _as_events(chunks)
        chunks.append(head.with_closing_facts(head.chunk(finish=completion["choices"][0]["finish_reason"]), completion))
        if self._usage_apart and completion["usage"]:
            chunks.append(head.chunk() | {"choices": []})
        chunks[-1]["usage"] = completion["usage"]
        return _as_events(chunks) + b"data: [DONE]\n\n"

    def exception(self, error: GLMError) -> Exception:
        return as_openai(error, self._request, self._http, self.exchange.report())

    def _job(self) -> Job[Any]:
        return Job(self.exchange, self._send, self._http, _STORE, self._get)

    def _send(self, ask: Ask) -> Any:
        given = self._request
        request = self._http.Request(
            "POST", given.url, headers=self._headers, content=ask.content, extensions=given.extensions
        )
        return self._client.send(request, **{**self._options, "stream": True})

    def _get(self, url: str, timeout: float) -> Any:
        extensions = {**self._request.extensions, "timeout": self._http.Timeout(timeout).as_dict()}
        request = self._http.Request("GET", url, headers=self._headers, extensions=extensions)
        return self._client.send(request, **{**self._options, "stream": True, "follow_redirects": False})

    def _failed(self, error: GLMError) -> Any:
        if not isinstance(error, HostError):
            raise self.exception(error) from error
        # As a response, so that the SDK's retries see it.
        return error_response(error, self._request, self._http, self._host_headers, self.exchange.report())

    @property
    def _host_headers(self) -> dict[str, str]:
        return {name: value for name, value in self.exchange.headers.items() if name not in _BODY_HEADERS}

    def _plain(self, completion: Json) -> Any:
        return self._response("application/json", content=jsontext.encode(completion))

    def _streamed(self, kind: type, batches: object, first: Batch) -> Any:
        return self._response("text/event-stream", stream=_byte_stream(kind, self._http)(self, batches, first))

    def _response(self, content_type: str, **body: object) -> Any:
        headers = [(name.encode(), value.encode()) for name, value in self._host_headers.items()]
        headers.append((b"content-type", content_type.encode()))
        response = self._http.Response(200, headers=headers, request=self._request, **body)
        response.elapsed = timedelta(seconds=self.exchange.journal.elapsed)
        return response


def _as_events(chunks: list[Json]) -> bytes:
    return b"".join([b"data: %b\n\n" % jsontext.encode(chunk) for chunk in chunks])


class _Events:
    def __init__(self, chat: ChatRequest, batches: blocking.Stream, first: Batch) -> None:
        self._chat, self._batches, self._first = chat, batches, first

    def __iter__(self) -> Iterator[bytes]:
        yield self._chat.events(self._first)
        try:
            yield from map(self._chat.events, self._batches)
        except GLMError as error:
            raise self._chat.exception(error) from error

    def close(self) -> None:
        self._batches.close()


class _AsyncEvents:
    def __init__(self, chat: ChatRequest, batches: awaiting.Stream, first: Batch) -> None:
        self._chat, self._batches, self._first = chat, batches, first

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._chat.events(self._first)
        try:
            async for batch in self._batches:
                yield self._chat.events(batch)
        except GLMError as error:
            raise self._chat.exception(error) from error

    async def aclose(self) -> None:
        await self._batches.aclose()


@cache
def _byte_stream(kind: type, http: ModuleType) -> type:
    return type(kind.__name__, (kind, http.SyncByteStream if kind is _Events else http.AsyncByteStream), {})
