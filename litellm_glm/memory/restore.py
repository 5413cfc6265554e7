"""Puts a remembered turn back where the client dropped or reformatted it. What the client edited stays edited."""

from dataclasses import dataclass

from litellm_glm import jsontext
from litellm_glm.errors import LimitExceeded
from litellm_glm.jsontext import Json
from litellm_glm.memory.records import Record, mark_key
from litellm_glm.request.content import reasoning_of, split_think, squeezed, text_of


@dataclass
class _Copy:
    """One of the client's messages for a turn. An edit is None where its copy is missing or still ours."""

    message: Json
    edited_reasoning: str | None
    edited_text: str | None


def restore_turn(run: list[Json], record: Record) -> list[Json]:
    """Consecutive assistant messages, in which the ones that make up the remembered turn are that turn again."""
    copies = [_compare(message, record) for message in run]
    ours = [copy for copy in copies if _belongs(copy, record)]
    with_calls = [copy for copy in ours if copy.message.get("tool_calls")]
    if not with_calls:
        return run
    others = [copy for copy in copies if not _belongs(copy, record)]

    # A message beside the calls that differs from ours is the client's edit of the preamble or the reasoning.
    edits = [copy.edited_text for copy in ours if copy.edited_text is not None]
    text_is_elsewhere = any(copy.edited_text is not None for copy in others)
    text = "\n".join(edits) if edits or text_is_elsewhere else record.text
    reasoning = next((copy.edited_reasoning for copy in ours if copy.edited_reasoning is not None), record.reasoning)
    calls = [call for copy in with_calls for call in copy.message["tool_calls"]]
    turn = {"role": "assistant", "content": text, "reasoning_content": reasoning, "tool_calls": calls}
    # The calls go last, next to their results.
    return [*(copy.message for copy in others), restore_arguments(turn, record)]


def restore_arguments(message: Json, record: Record) -> Json:
    if not message.get("tool_calls"):
        return message
    return {**message, "tool_calls": [_restored_call(call, record) for call in message["tool_calls"]]}


def _belongs(copy: _Copy, record: Record) -> bool:
    if calls := copy.message.get("tool_calls"):
        return any(str(call.get("id")) in record.calls for call in calls)
    return copy.edited_reasoning is None and copy.edited_text is None


def _compare(message: Json, record: Record) -> _Copy:
    reasoning, text = reasoning_of(message), text_of(message)
    thought, rest = split_think(text)
    edited_reasoning = None if _is_our_reasoning(reasoning, record) else reasoning
    if _is_our_reasoning(thought, record):
        text = rest
    elif edited_reasoning is None:
        edited_reasoning = ""  # the edit is in the text
    unedited = text == record.text or squeezed(text) in ("", squeezed(record.text))
    return _Copy(message, edited_reasoning, None if unedited else text)


def _is_our_reasoning(copy: str, record: Record) -> bool:
    if copy.strip() in ("", record.reasoning.strip()):
        return True
    return squeezed(copy) == squeezed(record.reasoning) or mark_key(copy) == record.shown


def _restored_call(call: Json, record: Record) -> Json:
    function = call.get("function") or {}
    name, ours = record.calls.get(str(call.get("id")), (None, None))
    theirs = function.get("arguments")
    if ours is None or theirs == ours or name != function.get("name"):
        return call
    try:
        value = jsontext.parse(theirs or "{}") if isinstance(theirs, str) else theirs
        unedited = jsontext.same(value, jsontext.parse(ours))
    except (ValueError, LimitExceeded):
        return call
    return {**call, "function": {**function, "arguments": ours}} if unedited else call
