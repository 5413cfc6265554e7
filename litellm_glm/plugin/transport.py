"""Sends asks through LiteLLM's HTTP clients, which carry its TLS, proxy and pool settings."""

from collections.abc import Mapping
from typing import Any

import httpx
from litellm.llms.custom_httpx.http_handler import (
    AsyncHTTPHandler,
    HTTPHandler,
    get_async_httpx_client,
    get_httpx_client,
)

from litellm_glm.endpoint import Endpoint
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.plugin import PROVIDER


class Transport:
    def __init__(
        self,
        endpoint: Endpoint,
        headers: Mapping[str, object],
        timeout: float | httpx.Timeout | None,
        ssl_verify: object,
        client: object,
    ) -> None:
        self.url = endpoint.url
        self.headers = {"content-type": "application/json", **endpoint.host.headers}
        if endpoint.key:
            self.headers["authorization"] = f"Bearer {endpoint.key}"
        for name, value in headers.items():
            if not ((line := f"{name}{value}").isascii() and line.isprintable()):
                raise InvalidRequest(
                    f"The header {quoted(name)} has a line break or another character that is not allowed."
                )
            self.headers[name.lower()] = str(value).strip()
        self.timeout = httpx.Timeout(timeout)
        self._params = None if ssl_verify is None else {"ssl_verify": ssl_verify}
        self._client = client

    # The client is fetched for each ask, because LiteLLM's cache of them expires and is bound to the event loop.
    def send(self, content: bytes) -> httpx.Response:
        handler = self._client if isinstance(self._client, HTTPHandler) else get_httpx_client(self._params)
        return handler.client.send(self._request(handler.client, content), stream=True)

    async def asend(self, content: bytes) -> httpx.Response:
        given = self._client
        handler = given if isinstance(given, AsyncHTTPHandler) else get_async_httpx_client(PROVIDER, self._params)
        return await handler.client.send(self._request(handler.client, content), stream=True)

    def _request(self, client: Any, content: bytes) -> httpx.Request:
        request: httpx.Request = client.build_request(
            "POST", self.url, content=content, headers=self.headers, timeout=self.timeout
        )
        return request
