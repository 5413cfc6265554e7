"""What the handler is told of a request that LiteLLM has translated to chat from another API."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from litellm_glm.plugin.search import Search, Source
from litellm_glm.schema.jsontext import Json

type Api = Literal["chat", "messages", "responses", "gemini"]
# Not an argument of the call: LiteLLM would log that, and send it to any provider that it falls back to.
_current: ContextVar[Bridge | None] = ContextVar("glm_bridge", default=None)


@dataclass
class Bridge:
    api: Api
    logging_obj: object = None  # the request's, if the chat call is going to share it
    fields: Json = field(default_factory=dict)  # of the chat request, which the translation would lose
    changes: list[str] = field(default_factory=list)  # for the report
    search: Search | None = None
    custom_tools: frozenset[str] = frozenset()  # their input is raw text, not JSON
    keeps_thinking: bool = False
    wants_overflow_event: bool = False  # the client compacts only on a failed stream, not on an HTTP status
    # Set by the handler, once it has a turn.
    report: Json | None = None
    matched_stop: str | None = None
    sources: list[Source] | None = None  # None if the host was not asked to search
    crossed: bool = False  # tasks that were started on the way keep their copy of the context

    def cross(self, translate: Callable[[], Any], mend: Callable[[Any], Any] = lambda response: response) -> Any:
        """Run LiteLLM's translation, sync or async, and mend its response."""

        async def awaited(pending: Any) -> Any:
            with self._entered():
                return self._finish(await pending, mend)

        with self._entered():
            result = translate()
        return awaited(result) if inspect.iscoroutine(result) else self._finish(result, mend)

    def _finish(self, response: Any, mend: Callable[[Any], Any]) -> Any:
        self.crossed = True
        return mend(response)

    @contextmanager
    def _entered(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def bridge_of(logging_obj: object) -> Bridge | None:
    """None for chat, and for a call that LiteLLM makes on the side, such as one for a summary."""
    bridge = _current.get()
    return bridge if bridge and not bridge.crossed and bridge.logging_obj in (None, logging_obj) else None
