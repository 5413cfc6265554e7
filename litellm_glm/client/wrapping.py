"""A copy of an openai client whose chat requests go through an exchange."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import openai

from litellm_glm.client.relay import CHAT, MESSAGES, relay_to
from litellm_glm.library import GivenSettings
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings, read_settings


def wrap[Client: openai.OpenAI | openai.AsyncOpenAI](client: Client, settings: GivenSettings = None) -> Client:
    """A client that is used like the given one and shares its connections, with the guarantees of `glm/*`."""
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise TypeError(f"wrap() takes an openai.OpenAI or AsyncOpenAI client, not {type(client).__name__}.")
    wrapped: Any = client.with_options()
    base: type = getattr(client, "unwrapped_class", type(client))
    wrapped.__class__ = _wrapped_class(base, read_settings(settings, os.environ.get))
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
            self._client: Any = relay_to(self._client, settings)

        def _post_blocking(self, path: object, **arguments: Any) -> Any:
            with _messages_aside(path, arguments) as rest:
                return super().post(path, **rest)

        async def _post_awaiting(self, path: object, **arguments: Any) -> Any:
            with _messages_aside(path, arguments) as rest:
                return await super().post(path, **rest)

        post = _post_awaiting if issubclass(base, openai.AsyncOpenAI) else _post_blocking

    Wrapped.__name__ = Wrapped.__qualname__ = base.__name__  # the SDK names itself to the host by its class
    return Wrapped


@contextmanager
def _messages_aside(path: object, arguments: Json) -> Iterator[Json]:
    """The SDK would write a long history as JSON only for us to read it again, which doubles a request's CPU."""
    body = arguments.get("body")
    aside = path == CHAT and isinstance(body, dict) and body.get("messages")
    token = MESSAGES.set(aside)
    try:
        yield {**arguments, "body": {**arguments["body"], "messages": None}} if aside else arguments
    finally:
        MESSAGES.reset(token)
