"""A copy of an openai client whose chat requests go through an exchange."""

import sys
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

import openai

from litellm_glm.client.call import Call
from litellm_glm.library import GivenSettings
from litellm_glm.settings import Settings, read_settings

Client = TypeVar("Client", bound=openai.OpenAI | openai.AsyncOpenAI)


def wrap(client: Client, settings: GivenSettings = None) -> Client:
    """A client that is used like the given one and shares its connections, with the guarantees of `glm/*`."""
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise TypeError(f"wrap() takes an openai.OpenAI or AsyncOpenAI client, not {type(client).__name__}.")
    wrapped: Any = client.with_options()
    base: type = getattr(client, "unwrapped_class", type(client))
    wrapped.__class__ = _wrapped_class(base, read_settings(settings))
    wrapped.relay_requests()
    return wrapped  # type: ignore[no-any-return]


@cache
def _wrapped_class(base: type, settings: Settings) -> type:
    class Wrapped(base):  # type: ignore[misc]
        unwrapped_class = base

        # `with_options` builds a new client of the same class, perhaps around another HTTP client.
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.relay_requests()

        def relay_requests(self) -> None:
            inner: Any = getattr(self._client, "relays_to", self._client)  # type: ignore[has-type]
            self._client = _relay_class(inner.__class__)(inner, settings)

    Wrapped.__name__ = Wrapped.__qualname__ = base.__name__  # the SDK names itself to the host by its class
    return Wrapped


class _Relay:
    """Stands in for an HTTP client, and has no state of its own."""

    http: ModuleType

    def __init__(self, inner: Any, settings: Settings) -> None:
        self.relays_to, self._settings = inner, settings

    def __getattr__(self, name: str) -> Any:
        return getattr(self.relays_to, name)

    def build_request(self, *args: Any, **kwargs: Any) -> Any:
        return self.relays_to.build_request(*args, **kwargs)


class _BlockingRelay(_Relay):
    def send(self, request: Any, **options: Any) -> Any:
        if not _is_chat(request):
            return self.relays_to.send(request, **options)
        return Call(request, options, self.relays_to, self.http, self._settings).respond()

    def close(self) -> None:
        self.relays_to.close()


class _AsyncRelay(_Relay):
    async def send(self, request: Any, **options: Any) -> Any:
        if not _is_chat(request):
            return await self.relays_to.send(request, **options)
        return await Call(request, options, self.relays_to, self.http, self._settings).arespond()

    async def aclose(self) -> None:
        await self.relays_to.aclose()


def _is_chat(request: Any) -> bool:
    return bool(request.method == "POST" and request.url.path.endswith("/chat/completions"))


@cache
def _relay_class(inner: type) -> type:
    """The SDK takes clients of httpx and of its fork httpx2, and tells them apart by class."""
    package = next(name for kind in inner.__mro__ if (name := kind.__module__.split(".")[0]) in ("httpx", "httpx2"))
    http = sys.modules[package]
    bases = (_AsyncRelay, http.AsyncClient) if issubclass(inner, http.AsyncClient) else (_BlockingRelay, http.Client)
    return type("Relay", bases, {"http": http})
