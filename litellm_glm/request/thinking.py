"""From OpenAI's and Anthropic's thinking controls to what each model takes on each host.

GLM reads a missing or unknown effort as its maximum, so a request for less is never just dropped.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.hosts import Switch
from litellm_glm.jsontext import Json
from litellm_glm.models import ALWAYS_THINKING_EFFORTS, Model
from litellm_glm.request.target import Target

FOLDED = {"minimal": "low", "low": "low", "medium": "high", "high": "high", "xhigh": "max", "max": "max"}
_BUDGETS = ((4096, "low"), (32_000, "high"))  # below this many tokens, this effort; otherwise max
_TYPES = {"enabled": True, "adaptive": True, "disabled": False, None: None}


@dataclass(frozen=True)
class Wish:
    """What the caller asked for. None leaves a thing at the host's default."""

    on: bool | None = None
    effort: str | None = None
    clear: bool | None = None
    by_thinking: bool = False  # the caller used the vendor's `thinking` field


def read_wish(thinking: object, effort: object) -> Wish:
    if isinstance(effort, dict):
        effort = effort.get("effort")
    effort = None if effort == "default" else effort
    if effort not in (None, "none", *FOLDED):
        raise InvalidRequest(f"reasoning_effort is {quoted(effort)}: use none, {', '.join(FOLDED)}.", fragment=effort)
    fields = {} if thinking is None else thinking
    if not isinstance(fields, dict) or fields.get("type") not in tuple(_TYPES):
        raise InvalidRequest('thinking must be {"type": "enabled"} or {"type": "disabled"}.', fragment=thinking)

    on = _TYPES[fields.get("type")]
    if effort == "none":
        on, effort = (True, "low") if on else (False, None)
    if effort is None and isinstance(budget := fields.get("budget_tokens"), int):
        effort = next((level for below, level in _BUDGETS if budget < below), "max")
    level = str(effort) if effort and on is not False else None
    return Wish(on, level, fields.get("clear_thinking"), bool(fields))


def lower_thinking(wish: Wish, target: Target, *, always: bool = False) -> Json:
    """The body's thinking fields. With `always`, the host has said that this model cannot stop thinking."""
    model = replace(target.model, thinking="always", efforts=ALWAYS_THINKING_EFFORTS) if always else target.model
    if wish == Wish():
        return {}
    if model.thinking == "none":
        target.note("thinking: dropped, this model does not think")
        return {}
    if model.thinking == "always" and wish.on is False:
        target.note("thinking: this model cannot stop, so its lowest effort was asked for")
        wish = replace(wish, on=None, effort="low")
    fields = _SWITCHES[target.host.switch](wish, model)
    if wish.effort and repr(wish.effort) not in repr(fields):
        sent = next((level for level in FOLDED if repr(level) in repr(fields)), None)
        target.note(f"reasoning_effort: {wish.effort} " + (f"sent as {sent}" if sent else "dropped"))
    return fields


def _level(wish: Wish, model: Model) -> str | None:
    """The nearest effort that the model's template tells apart."""
    if not wish.effort or not model.efforts:
        return None
    return FOLDED[wish.effort] if FOLDED[wish.effort] in model.efforts else model.efforts[0]


def _enabled(wish: Wish) -> bool | None:
    return True if wish.effort else wish.on


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None and value != {}}


def _thinking_field(on: bool | None, wish: Wish) -> Json:
    if on is None and wish.clear is None:
        return {}
    return _given(type="disabled" if on is False else "enabled", clear_thinking=wish.clear)


def _vendor(wish: Wish, model: Model) -> Json:
    # Z.ai folds the levels itself, except for models that always think.
    effort = wish.effort if model.efforts and model.thinking == "switchable" else _level(wish, model)
    return _given(thinking=_thinking_field(wish.on, wish), reasoning_effort=effort)


def _plan(wish: Wish, model: Model) -> Json:
    # The Coding Plan serves older names with a model that always thinks.
    effort = "low" if wish.on is False else FOLDED.get(wish.effort or "")
    return _given(thinking=_thinking_field(wish.on, wish), reasoning_effort=effort)


def _template(wish: Wish, model: Model) -> Json:
    arguments = _given(enable_thinking=_enabled(wish), clear_thinking=wish.clear, reasoning_effort=_level(wish, model))
    return _given(chat_template_kwargs=arguments)


def _openrouter(wish: Wish, model: Model) -> Json:
    level = _level(wish, model)
    return _given(reasoning=_given(enabled=_enabled(wish), effort="xhigh" if level == "max" else level))


def _together(wish: Wish, model: Model) -> Json:
    return _given(
        reasoning=_given(enabled=_enabled(wish)),
        reasoning_effort=_level(wish, model),
        chat_template_kwargs=_given(clear_thinking=wish.clear),
    )


def _effort_alone(wish: Wish, model: Model) -> Json:
    return _given(reasoning_effort="none" if wish.on is False else _level(wish, model))


def _fireworks(wish: Wish, model: Model) -> Json:
    return _effort_alone(wish, model) | _given(reasoning_history="preserved" if wish.clear is False else None)


def _cerebras(wish: Wish, model: Model) -> Json:
    return _effort_alone(wish, model) | _given(clear_thinking=wish.clear)


def _as_given(wish: Wish, model: Model) -> Json:
    effort = _level(wish, model) or wish.effort
    if wish.by_thinking:
        return _given(thinking=_thinking_field(wish.on, wish), reasoning_effort=effort)
    return _given(reasoning_effort="none" if wish.on is False else effort)


_SWITCHES: dict[Switch, Callable[[Wish, Model], Json]] = {
    "vendor": _vendor,
    "plan": _plan,
    "template": _template,
    "ollama": _effort_alone,
    "openrouter": _openrouter,
    "together": _together,
    "fireworks": _fireworks,
    "cerebras": _cerebras,
    "as given": _as_given,
}
