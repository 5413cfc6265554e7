"""What `audit` prints."""

import json

from litellm_glm.catalog.deltas import Delta
from litellm_glm.cli.audit.layouts import Saved
from litellm_glm.cli.screen import BAD, GOOD, WEAK, Screen, count
from litellm_glm.fixtures import Outcome
from litellm_glm.schema.jsontext import Json

_STYLES = {"repair": GOOD, "ask again": BAD, "deliver": WEAK}
_LONGEST_FRAGMENT = 400


def as_json(saved: Saved, outcome: Outcome, line: int | None) -> Json:
    deltas = [Delta(kind) for kind in outcome.report.deltas]
    error = outcome.error
    return {
        "layout": saved.layout,
        "deltas": [{"kind": delta.kind, "action": delta.action, "summary": delta.summary} for delta in deltas],
        "completion": outcome.completion,
        "preamble": outcome.report.preamble,
        "dropped_calls": outcome.report.dropped_calls,
        "error": error
        and {"name": type(error).__name__, "message": str(error), "fragment": _fragment(error.fragment), "line": line},
    }


def show(screen: Screen, name: str, saved: Saved, outcome: Outcome, line: int | None) -> None:
    deltas = [Delta(kind) for kind in outcome.report.deltas]
    screen.say(f"{name}: {saved.description}, with {count(len(deltas), 'delta') if deltas else 'no deltas'}.", "bold")
    if deltas:
        screen.say()
        rows = [(delta.kind, (delta.action, _STYLES[delta.action]), delta.summary) for delta in deltas]
        screen.table(["Delta", "Action", "What it means"], rows)
    screen.say()
    if error := outcome.error:
        screen.say(f"No turn can be delivered. {type(error).__name__}: {error}", BAD)
        if fragment := _fragment(error.fragment):
            screen.verbatim(_field(f"line {line}" if line else "fragment", fragment))
    elif outcome.completion:
        screen.say("The normalized turn:", "bold")
        screen.verbatim("\n".join(_field(*each) for each in _turn_fields(outcome.completion, outcome)))


def _turn_fields(completion: Json, outcome: Outcome) -> list[tuple[str, str]]:
    fields = []
    for choice in completion["choices"]:
        message = choice["message"]
        if len(completion["choices"]) > 1:
            fields.append(("choice", str(choice["index"])))
        if reasoning := message.get("reasoning_content"):
            fields.append(("reasoning", reasoning))
        fields.append(("content", message["content"] or f"({'null' if message['content'] is None else 'empty'})"))
        fields += [("call", _call(call)) for call in message.get("tool_calls", ())]
        fields.append(("finish_reason", choice["finish_reason"]))
    if outcome.report.preamble:
        fields.append(("hidden text", outcome.report.preamble))
    fields += [("dropped call", _call(call)) for call in outcome.report.dropped_calls]
    if usage := completion.get("usage"):
        fields.append(("tokens", f"{usage['prompt_tokens']:,} in, {usage['completion_tokens']:,} out"))
    return fields


def _call(call: Json) -> str:
    return f"{call['function']['name']} {call['function']['arguments']}  (id {call['id']})"


def _field(label: str, text: str) -> str:
    """Every line of the model's text is indented, so that none can pass for one of ours."""
    head = f"  {label:<14} "
    return head + text.rstrip("\n").replace("\n", "\n" + " " * len(head))


def _fragment(fragment: object) -> str | None:
    if fragment is None:
        return None
    if isinstance(fragment, bytes):
        fragment = fragment.decode(errors="replace").strip()
    text = fragment if isinstance(fragment, str) else json.dumps(fragment, ensure_ascii=False, default=str)
    half = _LONGEST_FRAGMENT // 2  # a cut shows at the end
    return text if len(text) <= _LONGEST_FRAGMENT else f"{text[:half]} [...] {text[-half:]}"
