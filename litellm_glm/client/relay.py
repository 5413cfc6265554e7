"""An HTTP client that sends chat requests through an exchange, and all others on as they are."""

from contextvars import ContextVar
from functools import cache
from types import ModuleType
from typing import Any

from litellm_glm.client.chat import ChatRequest
from litellm_glm.drive.job import library_of
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings

CHAT = "/chat/completions"
MESSAGES: ContextVar[object] = ContextVar("messages", default=None)  # those of a request whose body has none


def relay_to(client: Any, settings: Settings) -> Any:
    inner = client.relays_to if isinstance(client, _Relay) else client
    return _relay_class(inner.__class__)(inner, settings)


class _Relay:
    """Stands in for an HTTP client, and has no state of its own."""

    http: ModuleType

    def __init__(self, inner: Any, settings: Settings) -> None:
        self.relays_to, self._settings = inner, settings

    def __getattr__(self, name: str) -> Any:
        return getattr(self.relays_to, name)

    def build_request(self, *args: Any, **kwargs: Any) -> Any:
        return self.relays_to.build_request(*args, **kwargs)

    def _chat(self, request: Any, options: Json) -> ChatRequest:
        return ChatRequest(request, MESSAGES.get(), options, self.relays_to, self.http, self._settings)


class _BlockingRelay(_Relay):
    def send(self, request: Any, **options: Any) -> Any:
        if not _is_chat(request):
            return self.relays_to.send(request, **options)
        return self._chat(request, options).respond()

    def close(self) -> None:
        self.relays_to.close()


class _AsyncRelay(_Relay):
    async def send(self, request: Any, **options: Any) -> Any:
        if not _is_chat(request):
            return await self.relays_to.send(request, **options)
        return await self._chat(request, options).arespond()

    async def aclose(self) -> None:
        await self.relays_to.aclose()


def _is_chat(request: Any) -> bool:
    return bool(request.method == "POST" and request.url.path.endswith(CHAT))


@cache
def _relay_class(inner: type) -> type:
    """The SDK takes clients of httpx and of its fork httpx2, and tells them apart by class."""
    http = library_of(inner)
    bases = (_AsyncRelay, http.AsyncClient) if issubclass(inner, http.AsyncClient) else (_BlockingRelay, http.Client)
    return type("Relay", bases, {"http": http})
