"""Puts a remembered turn back where the client dropped or reformatted it. What the client edited stays edited."""

from dataclasses import dataclass

from litellm_glm.core.request.content import reasoning_of, split_think, squeezed, text_of
from litellm_glm.errors import LimitExceeded
from litellm_glm.memory.records import Record, mark_key, portable
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_BARE_FIELDS = frozenset({"role", "content", "reasoning_content", "tool_calls"})
_THINK_TAGS = ("think", "thinking")


@dataclass
class _Copy:
    """One of the client's messages, less what in it is still the remembered turn's."""

    message: Json
    edited_reasoning: str | None  # None where it is missing or still ours
    edited_text: str | None
    has_our_reasoning: bool
    has_our_text: bool


def restore_turn(run: list[Json], record: Record) -> list[Json]:
    """Consecutive assistant messages, in which the ones that make up the remembered turn are that turn again."""
    if len(run) == 1 and _is_bare_copy(run[0], record):  # nearly every turn of every request
        return [_turn(record.text, record.reasoning, run[0]["tool_calls"], record)]
    ours: list[_Copy] = []
    others: list[_Copy] = []
    for message in run:
        copy = _compare(message, record)
        (ours if _belongs(copy, record) else others).append(copy)
    calls = [call for copy in ours for call in copy.message.get("tool_calls") or ()]
    if not calls:
        return run

    texts = [copy.edited_text for copy in ours if copy.edited_text is not None]
    if any(copy.has_our_text for copy in ours):
        text = "\n".join([record.text, *texts])
    else:
        # A message of other text beside the calls may be the client's edit of the preamble.
        text = "\n".join(texts) if texts or any(copy.edited_text for copy in others) else record.text
    reasoning = next((copy.edited_reasoning for copy in ours if copy.edited_reasoning is not None), record.reasoning)
    # The calls go last, next to their results.
    return [*(copy.message for copy in others), _turn(text, reasoning, calls, record)]


def restore_arguments(message: Json, record: Record) -> Json:
    if not message.get("tool_calls"):
        return message
    return {**message, "tool_calls": [_restored_call(call, record) for call in message["tool_calls"]]}


def _turn(text: str, reasoning: str, calls: list[Json], record: Record) -> Json:
    calls = [_restored_call(call, record) for call in calls]
    return {"role": "assistant", "content": text, "reasoning_content": reasoning, "tool_calls": calls}


def _is_bare_copy(message: Json, record: Record) -> bool:
    """Whether a message has the turn's calls and, beside them, nothing or exactly what the turn had."""
    return (
        message.keys() <= _BARE_FIELDS
        and message.get("content") in (None, "", record.text)
        and message.get("reasoning_content") in (None, "", record.reasoning)
        and portable(message["tool_calls"][0].get("id")) in record.calls
    )


def _belongs(copy: _Copy, record: Record) -> bool:
    if calls := copy.message.get("tool_calls"):
        return any(portable(call.get("id")) in record.calls for call in calls)
    return copy.has_our_reasoning or copy.edited_text is None


def _compare(message: Json, record: Record) -> _Copy:
    reasoning, text = reasoning_of(message), text_of(message)
    thought, rest = ("", text) if text == record.text else _resent_thought(text, record)
    edited_reasoning = None if _is_our_reasoning(reasoning, record) else reasoning
    has_our_reasoning = edited_reasoning is None and bool(reasoning.strip())
    if _is_our_reasoning(thought, record):
        text, has_our_reasoning = rest, has_our_reasoning or bool(thought.strip())
    elif edited_reasoning is None and not has_our_reasoning:
        edited_reasoning = ""  # the edit is in the text
    said = bool(text.strip())
    edited = said and text != record.text and squeezed(text) != squeezed(record.text)
    return _Copy(message, edited_reasoning, text if edited else None, has_our_reasoning, said and not edited)


def _resent_thought(text: str, record: Record) -> tuple[str, str]:
    """Like `split_think`, but it also knows our reasoning under other tags, or when it quotes a closing tag."""
    opening = text.lstrip()
    for tag in _THINK_TAGS:
        if opening.startswith(f"<{tag}>"):
            closing = f"</{tag}>"
            *inside, rest = opening.removeprefix(f"<{tag}>").split(closing, record.reasoning.count(closing) + 1)
            if inside and _is_our_reasoning(thought := closing.join(inside), record):
                return thought, rest
    return split_think(text)


def _is_our_reasoning(copy: str, record: Record) -> bool:
    if not copy or copy.strip() in ("", record.reasoning.strip()):
        return True
    return squeezed(copy) == squeezed(record.reasoning) or mark_key(copy) == record.shown


def _restored_call(call: Json, record: Record) -> Json:
    function = call.get("function") or {}
    name, ours = record.calls.get(portable(call.get("id")), (None, None))
    theirs = function.get("arguments")
    if ours is None or theirs == ours or name != function.get("name"):
        return call
    try:
        value = jsontext.parse(theirs or "{}") if isinstance(theirs, str) else theirs
        unedited = jsontext.same(value, jsontext.parse(ours))
    except (ValueError, LimitExceeded):
        return call
    return {**call, "function": {**function, "arguments": ours}} if unedited else call
