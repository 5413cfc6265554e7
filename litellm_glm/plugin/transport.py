"""Sends asks through LiteLLM's HTTP clients, which carry its TLS, proxy and pool settings."""

import re
from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import httpx
import litellm
import openai
from litellm.llms.custom_httpx.http_handler import (
    AsyncHTTPHandler,
    HTTPHandler,
    anchor_handler_to,
    get_async_httpx_client,
    get_httpx_client,
)

from litellm_glm.core.credentials import key_in
from litellm_glm.core.endpoint import Endpoint
from litellm_glm.drive.job import library_of
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.plugin import PROVIDER
from litellm_glm.plugin.patches.internals import http_client_of
from litellm_glm.schema.jsontext import Json

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING = ("content-length", "transfer-encoding")  # a caller cannot know them for the body that we write


class Transport:
    def __init__(self, endpoint: Endpoint, arguments: Json) -> None:
        """`arguments` are those that LiteLLM gave the handler."""
        self.url = _without_user(endpoint.url)
        self.headers = {"content-type": "application/json", **endpoint.host.headers}
        if endpoint.key:
            self.headers["authorization"] = f"Bearer {endpoint.key}"
        for name, value in (arguments["headers"] or {}).items():
            if not (_HEADER_NAME.fullmatch(name) and (text := str(value)).isascii() and text.isprintable()):
                raise InvalidRequest(
                    f"The header {quoted(name)} has a line break or another character that is not allowed."
                )
            if name.lower() not in _FRAMING:
                self.headers[name.lower()] = text.strip()
        self.key = key_in(self.headers)  # the caller's own headers can replace `api_key`
        if "@" in endpoint.url and (parts := urlsplit(endpoint.url)).username is not None:
            # As httpx does by itself. aiohttp refuses a password in the address beside an Authorization header.
            credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            self.headers["authorization"] = f"Basic {b64encode(credentials).decode()}"
        self.shown_url = self.url.partition("?")[0].removesuffix("/chat/completions")  # a query may hold a secret
        self.timeout = httpx.Timeout(arguments["timeout"])
        ssl_verify = arguments["litellm_params"].get("ssl_verify")
        self._params = None if ssl_verify is None else {"ssl_verify": ssl_verify}
        self._asynchronous = bool(arguments["acompletion"])
        self._given = _callers_client(arguments["client"], self._asynchronous)
        self.http = library_of(type(self._given)) if self._given else httpx

    def post(self, content: bytes) -> Any:
        """An unread response, or an awaitable of one if the call is async."""
        return self._send("POST", self.url, self.http.Timeout(**self.timeout.as_dict()), content)

    def get(self, url: str, timeout: float) -> Any:
        return self._send("GET", _without_user(url), self.http.Timeout(timeout), None, follow_redirects=False)

    def _send(self, method: str, url: str, timeout: object, content: bytes | None, **options: bool) -> Any:
        def start(handler: Any) -> Any:
            client, parsed = handler.client if handler else self._given, _parsed(url, self.http.URL)
            request = client.build_request(method, parsed, content=content, headers=self.headers, timeout=timeout)
            return client.send(request, stream=True, **options)

        # LiteLLM's client is fetched each time, because its cache of them expires and is bound to the event loop.
        # An expired handler closes its client once nothing holds it, and with that every reply that is being read.
        async def awaited() -> Any:
            handler = None if self._given else get_async_httpx_client(PROVIDER, self._params)
            anchor_handler_to(response := await start(handler), handler)
            return response

        if self._asynchronous:
            return awaited()
        handler = None if self._given else get_httpx_client(self._params)
        anchor_handler_to(response := start(handler), handler)
        return response


def _without_user(url: str) -> str:
    if "@" not in url:
        return url
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


@lru_cache(maxsize=256)
def _parsed(url: str, parse: Callable[[str], object]) -> object:
    return parse(url)


def address_and_key(arguments: Json) -> tuple[str | None, str | None]:
    """An openai SDK client, given as `client`, supplies them unless the call names an address."""
    client = arguments["client"]
    if isinstance(client, openai.OpenAI | openai.AsyncOpenAI) and not arguments["api_base"]:
        return str(client.base_url), arguments["api_key"] or client.api_key
    return arguments["api_base"], arguments["api_key"]


def _callers_client(client: object, asynchronous: bool) -> Any:
    """The HTTP client that the caller chose, in any of the ways that LiteLLM offers."""
    if isinstance(client, AsyncHTTPHandler if asynchronous else HTTPHandler):
        return client.client
    if isinstance(client, openai.AsyncOpenAI if asynchronous else openai.OpenAI):
        return http_client_of(client)
    return litellm.aclient_session if asynchronous else litellm.client_session
