"""Keeps the stop strings after the fourth, which LiteLLM cuts off before it knows the provider."""

from contextvars import ContextVar

from litellm_glm.plugin.patches.patch import Call, Patch

MOST_KEPT = 4
_cut: ContextVar[tuple[object, object]] = ContextVar("glm_stops", default=(None, None))  # as kept, and as given


def as_given(stop: object) -> object:
    kept, given = _cut.get()
    return given if stop is kept else stop


def _note(call: Call) -> object:
    _cut.set((kept := call.proceed(), call["stop"]))
    return kept


ALL_STOPS = Patch(
    "litellm.main:validate_openai_optional_params",
    needs=("stop",),
    applies=lambda call: isinstance(call["stop"], list) and len(call["stop"]) > MOST_KEPT,
    around=_note,
    loss="stop strings after the fourth are ignored",
)
