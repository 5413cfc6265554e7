"""Puts a remembered turn back where the client dropped or reformatted parts of it.

If the client changed any part, nothing is put back: that may be a redaction, of what the other parts say too.
"""

from functools import cached_property

from litellm_glm.core.request.content import reasoning_of, split_think, text_of
from litellm_glm.errors import LimitExceeded
from litellm_glm.memory.records import Record, mark_key, portable
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.strings import squeezed

_BARE_FIELDS = frozenset({"role", "content", "reasoning_content", "tool_calls"})
_THINK_TAGS = ("think", "thinking")


class _Original:
    """A record, with what many messages may be compared against worked out once."""

    def __init__(self, record: Record) -> None:
        self.reasoning, self.text, self.shown = record.reasoning, record.text, record.shown

    @cached_property
    def bare_reasoning(self) -> str:
        return squeezed(self.reasoning)

    @cached_property
    def bare_text(self) -> str:
        return squeezed(self.text)

    @cached_property
    def closings(self) -> dict[str, int]:
        return {tag: self.reasoning.count(f"</{tag}>") for tag in _THINK_TAGS}


def restore_turn(runs: list[list[Json]], record: Record) -> list[list[Json]] | None:
    """The runs of assistant messages that hold a turn's calls, made that turn again. None if it was changed."""
    unmet = dict(record.calls)
    restored = [[_as_written(call, unmet) for each in run for call in each.get("tool_calls") or ()] for run in runs]
    if unmet or not all(map(all, restored)):
        return None
    turn: Json = {"role": "assistant", "content": record.text, "reasoning_content": record.reasoning}
    turn["tool_calls"] = restored[0]
    if len(runs) == len(runs[0]) == 1 and _is_bare(runs[0][0], record):
        return [[turn]]  # nearly every turn of every request
    original = _Original(record)
    if any(_has_other_words(message, original) for run in runs[1:] for message in run):
        return None

    # Beside the turn, a run may hold words of the client's own or an earlier answer. Those cannot be told from an
    # edit of the turn's text, unless it had none or that is there too.
    others = [message for message in runs[0] if _has_other_words(message, original)]
    if others:
        ours = [message for message in runs[0] if not _has_other_words(message, original)]
        if record.text.strip() and not any(_words(message, original)[1] for message in ours):
            return None
        if any(not _is_our_reasoning(_words(message, original)[0], original) for message in others):
            return None
        turn["content"] += "".join([_words(message, original)[1] for message in others if message.get("tool_calls")])
        others = [message for message in others if not message.get("tool_calls")]
    # The calls go last, next to their results.
    return [[*others, turn], *([{"role": "assistant", "content": "", "tool_calls": each}] for each in restored[1:])]


def _is_bare(message: Json, record: Record) -> bool:
    return (
        message.keys() <= _BARE_FIELDS
        and message.get("content") in (None, "", record.text)
        and message.get("reasoning_content") in (None, "", record.reasoning)
    )


def _has_other_words(message: Json, original: _Original) -> bool:
    reasoning, text = _words(message, original)
    return not _is_our_reasoning(reasoning, original) or squeezed(text) not in ("", original.bare_text)


def _words(message: Json, original: _Original) -> tuple[str, str]:
    """A message's reasoning and text. Reasoning may lie in both places, and then one that is not ours is given."""
    reasoning, text = reasoning_of(message), text_of(message)
    thought, rest = ("", text) if text == original.text else _resent_thought(text, original)
    return reasoning if _is_our_reasoning(thought, original) else thought, rest if rest.strip() else ""


def _resent_thought(text: str, original: _Original) -> tuple[str, str]:
    """Like `split_think`, but it also knows our reasoning under other tags, or when it quotes a closing tag."""
    opening = text.lstrip()
    for tag in _THINK_TAGS:
        if opening.startswith(f"<{tag}>"):
            closing = f"</{tag}>"
            *inside, rest = opening.removeprefix(f"<{tag}>").split(closing, original.closings[tag] + 1)
            if inside and _is_our_reasoning(thought := closing.join(inside), original):
                return thought, rest
    return split_think(text)


def _is_our_reasoning(copy: str, original: _Original) -> bool:
    if not copy or copy == original.reasoning:
        return True
    return squeezed(copy) in ("", original.bare_reasoning) or mark_key(copy) == original.shown


def _as_written(call: Json, unmet: dict[str, list[str]]) -> Json | None:
    """The call with the model's own argument bytes, or None if it no longer means the same. Each is met once."""
    function = call.get("function") or {}
    name, ours = unmet.pop(portable(call.get("id")), (None, None))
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
