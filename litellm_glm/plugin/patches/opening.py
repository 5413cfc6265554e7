"""Makes a stream of ours begin as those of LiteLLM's own providers do."""

from typing import Any

from litellm_glm.plugin.patches.patch import Call, Patch, overwrite
from litellm_glm.schema.jsontext import Json

_ON_CHUNKS = ("model_id", "api_base", "additional_headers")


class Source:
    """The base of our streams, by which the patches know them."""

    def __init__(self) -> None:
        self.headers: dict[str, str] = {}  # the host's, once the stream is open
        self.shown_headers: Json = {}  # the same, under the names that LiteLLM shows them by
        self.hidden_params: Json | None = None  # LiteLLM puts these on the chunks of its own providers, but not on ours

    def adopted_by(self, wrapper: Any) -> None:
        """Show the host's headers on LiteLLM's stream wrapper."""
        with ADOPTION.guard():
            overwrite(wrapper, "_response_headers", self.headers)
            wrapper._hidden_params.setdefault("additional_headers", {}).update(self.shown_headers)
            self.hidden_params = {name: wrapper._hidden_params.get(name) for name in _ON_CHUNKS}


def _adopt(call: Call) -> None:
    call.proceed()
    call["completion_stream"].adopted_by(call["self"])


def _open_before_returning(call: Call) -> Any:
    async def opened(wrapper: Any, source: Any) -> Any:
        await source.open()
        source.adopted_by(wrapper)  # only now are there headers
        return wrapper

    response = call.proceed()  # the provider is not known until LiteLLM has resolved the model
    source = getattr(response, "completion_stream", None)
    return opened(response, source) if isinstance(source, Source) else response  # `acompletion` awaits a coroutine


ADOPTION = Patch(
    "litellm:CustomStreamWrapper.__init__",
    needs=("self", "completion_stream"),
    applies=lambda call: isinstance(call["completion_stream"], Source),
    around=_adopt,
    loss="a sync stream lacks the host's headers",
)
EARLY_OPENING = Patch(
    "litellm.main:completion",
    needs=("stream",),
    applies=lambda call: call["stream"] and call["acompletion"],
    around=_open_before_returning,
    loss="an async stream fails only once it is read, so it loses its HTTP status and some fallbacks miss it",
)
