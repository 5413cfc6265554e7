"""Puts a remembered turn back where the client dropped or reformatted parts of it.

If the client changed any part, nothing is put back: that may be a redaction, of what the other parts say too.
"""

from litellm_glm.core.request.content import reasoning_of, split_think, squeezed, text_of
from litellm_glm.errors import LimitExceeded
from litellm_glm.memory.records import Record, mark_key, portable
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_BARE_FIELDS = frozenset({"role", "content", "reasoning_content", "tool_calls"})
_THINK_TAGS = ("think", "thinking")


def restore_turn(runs: list[list[Json]], record: Record) -> list[list[Json]] | None:
    """The runs of assistant messages that hold a turn's calls, made that turn again. None if it was changed."""
    calls = [[call for message in run for call in message.get("tool_calls") or ()] for run in runs]
    restored = [[_as_written(call, record) for call in each] for each in calls]
    ids = [portable(call.get("id")) for each in calls for call in each]
    if not all(map(all, restored)) or sorted(ids) != sorted(record.calls):
        return None
    if any(_has_other_words(message, record) for run in runs[1:] for message in run):
        return None

    # Beside the turn, a run may hold words of the client's own or an earlier answer. Those cannot be told from an
    # edit of the turn's text, unless it had none or that is there too.
    others = [message for message in runs[0] if _has_other_words(message, record)]
    text = record.text
    if others:
        ours = [message for message in runs[0] if message not in others]
        if text.strip() and not any(_words(message, record)[1] for message in ours):
            return None
        if any(not _is_our_reasoning(_words(message, record)[0], record) for message in others):
            return None
        text += "".join([_words(message, record)[1] for message in others if message.get("tool_calls")])
        others = [message for message in others if not message.get("tool_calls")]
    turn = {"role": "assistant", "content": text, "reasoning_content": record.reasoning, "tool_calls": restored[0]}
    # The calls go last, next to their results.
    return [[*others, turn], *([{"role": "assistant", "content": "", "tool_calls": each}] for each in restored[1:])]


def _has_other_words(message: Json, record: Record) -> bool:
    if (
        message.keys() <= _BARE_FIELDS
        and message.get("content") in (None, "", record.text)
        and message.get("reasoning_content") in (None, "", record.reasoning)
    ):
        return False  # nearly every turn of every request
    reasoning, text = _words(message, record)
    return not _is_our_reasoning(reasoning, record) or squeezed(text) not in ("", squeezed(record.text))


def _words(message: Json, record: Record) -> tuple[str, str]:
    """A message's reasoning and text. Reasoning may lie in both places, and then one that is not ours is given."""
    reasoning, text = reasoning_of(message), text_of(message)
    thought, rest = ("", text) if text == record.text else _resent_thought(text, record)
    return reasoning if _is_our_reasoning(thought, record) else thought, rest if rest.strip() else ""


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


def _as_written(call: Json, record: Record) -> Json | None:
    """The call with the model's own argument bytes, or None if it no longer means the same."""
    function = call.get("function") or {}
    name, ours = record.calls.get(portable(call.get("id")), (None, None))
    theirs = function.get("arguments")
    if ours is None or name != function.get("name"):
        return None
    if theirs == ours:
        return call
    try:
        value = jsontext.parse(theirs or "{}") if isinstance(theirs, str) else theirs
        unedited = jsontext.same(value, jsontext.parse(ours))
    except ValueError, LimitExceeded:
        return None
    return {**call, "function": {**function, "arguments": ours}} if unedited else None
