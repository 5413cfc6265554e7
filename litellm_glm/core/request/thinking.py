"""From OpenAI's and Anthropic's thinking controls to what each model takes on each host.

GLM reads a missing or unknown effort as its maximum, so a request for less is never just dropped.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from litellm_glm.catalog.hosts import Host, Switch
from litellm_glm.catalog.models import ALWAYS_THINKING_EFFORTS, UNKNOWN, Model
from litellm_glm.core.request.target import Target
from litellm_glm.errors import InvalidRequest, quoted
from litellm_glm.schema.jsontext import Json

FOLDED = {"minimal": "low", "low": "low", "medium": "high", "high": "high", "xhigh": "max", "max": "max"}
EFFORT_HOLDERS = ("output_config", "reasoning")  # Anthropic's, and that of Responses and OpenRouter
_BUDGETS = ((4096, "low"), (32_000, "high"))  # below this many tokens, this effort; otherwise max
_SYNONYMS = {"default": None, "disable": "none"}  # LiteLLM's own levels
_TYPES = {"enabled": True, "adaptive": True, "disabled": False, None: None}


@dataclass(frozen=True)
class Wish:
    """What the caller asked for. None leaves a thing at the host's default."""

    on: bool | None = None
    effort: str | None = None
    clear: bool | None = None
    by_thinking: bool = False  # the caller used the vendor's `thinking` field


def with_effort_named(request: Json, host: Host) -> Json:
    """The request, with the effort that other APIs keep in an object moved to `reasoning_effort`."""
    for name in EFFORT_HOLDERS:
        if isinstance(holder := request.get(name), dict) and name not in host.fields:
            effort = "none" if holder.get("enabled") is False else holder.get("effort")
            rest = {key: value for key, value in holder.items() if key != "effort" and value is not False}
            request = request | {"reasoning_effort": request.get("reasoning_effort") or effort, name: rest or None}
    return request


def read_wish(thinking: object, effort: object) -> Wish:
    if isinstance(effort, dict):
        effort = effort.get("effort")
    effort = _SYNONYMS.get(effort, effort) if isinstance(effort, str) else effort
    if effort not in (None, "none", *FOLDED):
        raise InvalidRequest(f"reasoning_effort is {quoted(effort)}: use none, {', '.join(FOLDED)}.", fragment=effort)
    if isinstance(thinking, bool):
        thinking = {"type": "enabled" if thinking else "disabled"}
    fields = {} if thinking is None else thinking
    if not isinstance(fields, dict) or fields.get("type") not in tuple(_TYPES):
        raise InvalidRequest('thinking must be {"type": "enabled"} or {"type": "disabled"}.', fragment=thinking)
    if not isinstance(fields.get("clear_thinking"), bool | None):
        raise InvalidRequest("thinking.clear_thinking must be true or false.", fragment=thinking)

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
        target.journal.changed("thinking: dropped, this model does not think")
        return {}
    if model.thinking == "always" and wish.on is False:
        target.journal.changed("thinking: this model cannot stop, so its lowest effort was asked for")
        wish = replace(wish, on=None, effort="low")
    fields = _SWITCHES[target.host.switch](wish, model)
    _note_changes(wish, fields, target)
    return fields


def _note_changes(wish: Wish, fields: Json, target: Target) -> None:
    sent = dict(fields)
    for value in fields.values():
        sent |= value if isinstance(value, dict) else {}
    level = sent.get("reasoning_effort") or sent.get("effort")
    if wish.effort and level != wish.effort:
        target.journal.changed(f"reasoning_effort: {wish.effort} " + (f"sent as {level}" if level else "dropped"))
    if wish.on is False and target.host.switch == "least effort":
        target.journal.changed("thinking: this host cannot stop it, so the lowest effort was asked for")
    if wish.clear is not None and not sent.keys() & {"clear_thinking", "reasoning_history"}:
        target.journal.changed("thinking: clear_thinking dropped")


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
    # Z.ai folds the levels itself for GLM-5.2. Later models refuse all but their own.
    effort = wish.effort if model.efforts and model.efforts != ALWAYS_THINKING_EFFORTS else _level(wish, model)
    return _given(thinking=_thinking_field(wish.on, wish), reasoning_effort=effort)


def _plan(wish: Wish, model: Model) -> Json:
    # The Coding Plan serves older names with a model that always thinks.
    effort = "low" if wish.on is False else FOLDED.get(wish.effort or "")
    return _given(thinking=_thinking_field(wish.on, wish), reasoning_effort=effort)


def _template(wish: Wish, model: Model) -> Json:
    # A server's own name for a model may hide one whose template does not read the switch.
    level = "low" if wish.on is False and model is UNKNOWN else _level(wish, model)
    arguments = _given(enable_thinking=_enabled(wish), clear_thinking=wish.clear, reasoning_effort=level)
    return _given(chat_template_kwargs=arguments)


def _template_args(wish: Wish, model: Model) -> Json:
    return _given(chat_template_args=_template(wish, model).get("chat_template_kwargs"))


def _flag(wish: Wish, model: Model) -> Json:
    return _given(enable_thinking=_enabled(wish), reasoning_effort=_level(wish, model))


def _least_effort(wish: Wish, model: Model) -> Json:
    return _given(reasoning_effort="low" if wish.on is False else _level(wish, model) or FOLDED.get(wish.effort or ""))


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
    "template args": _template_args,
    "flag": _flag,
    "effort": _effort_alone,
    "least effort": _least_effort,
    "ollama": _effort_alone,
    "openrouter": _openrouter,
    "together": _together,
    "fireworks": _fireworks,
    "cerebras": _cerebras,
    "as given": _as_given,
}
