"""Takes reasoning that is known to be GLM's out of a conversation that is bound for another model.

A conversation is a list of chat messages, of Anthropic messages or of Responses items.
"""

from collections.abc import Callable, Container
from typing import Any

from litellm_glm.core.request.content import (
    REASONING_FIELDS,
    THINKING_PARTS,
    block_text,
    is_signed,
    part_text,
    split_think,
)
from litellm_glm.memory.records import mark_key
from litellm_glm.reports import RESPONSE_KEY
from litellm_glm.schema.jsontext import Json

_IsGLMs = Callable[[str], bool]
_EXTRAS = "provider_specific_fields"


class Cleaning:
    def __init__(self, conversation: list[Any]) -> None:
        self._conversation = conversation
        self._keys: dict[str, str] = {}
        self._suspects: dict[int, Json] = {}
        for at, entry in enumerate(conversation):
            fields = fields_of(entry)
            if fields.get("role") == "assistant" or fields.get("type") == "reasoning":
                self._suspects[at] = fields
                _cleaned(fields, self._note)  # a dry run, which asks about every text that the real one will
        self.wanted = list(dict.fromkeys(self._keys.values()))

    def without(self, marks: Container[str]) -> list[Any]:
        """The conversation, less the reasoning whose keys the store had. Other entries are the same objects."""
        known = {text for text, key in self._keys.items() if key in marks}
        kept = []
        for at, entry in enumerate(self._conversation):
            fields = self._suspects.get(at)
            if fields is None or (cleaned := _cleaned(fields, known.__contains__)) == fields:
                kept.append(entry)
            elif cleaned is not None:
                kept.append(cleaned)
        return kept

    def _note(self, text: str) -> bool:
        if text not in self._keys and text.strip():
            self._keys[text] = mark_key(text)
        return False


def fields_of(entry: Any) -> Json:
    """SDK users put the objects that they were given back into the conversation."""
    if isinstance(entry, dict):
        return entry
    return entry.model_dump(exclude_none=True) if hasattr(entry, "model_dump") else {}


def _cleaned(fields: Json, is_glms: _IsGLMs) -> Json | None:
    """None if nothing is left: providers refuse an empty message."""
    if fields.get("type") == "reasoning":
        texts = (_joined(fields.get("content")), _joined(fields.get("summary")))
        return None if not is_signed(fields) and any(map(is_glms, texts)) else fields
    cleaned = _without_reasoning(fields, is_glms)
    if isinstance(extras := fields.get(_EXTRAS), dict):
        cleaned[_EXTRAS] = _without_reasoning(extras, is_glms)
    if content := fields.get("content"):
        cleaned["content"] = _content(content, is_glms)
    if cleaned == fields:
        return fields
    # What else is in there may be the signature of a provider that took the turn over.
    if isinstance(extras, dict) and not any(value for name, value in cleaned[_EXTRAS].items() if name != RESPONSE_KEY):
        del cleaned[_EXTRAS]
    return cleaned if cleaned.get("content") or cleaned.get("tool_calls") else None


def _without_reasoning(fields: Json, is_glms: _IsGLMs) -> Json:
    cleaned = dict(fields)
    for name in REASONING_FIELDS:
        if value := fields.get(name):
            if isinstance(value, list):
                cleaned[name] = _blocks(value, is_glms, lambda block: True)
            if not cleaned[name] or (isinstance(value, str) and is_glms(value)):
                del cleaned[name]
    return cleaned


def _content(content: object, is_glms: _IsGLMs) -> object:
    if isinstance(content, str):
        return _after_thought(content, is_glms)
    if not isinstance(content, list):
        return content
    parts = _blocks(content, is_glms, lambda part: part.get("type") in THINKING_PARTS)
    first = parts[0] if parts else None
    if isinstance(first, dict) and (text := part_text(first)) and (rest := _after_thought(text, is_glms)) != text:
        parts[:1] = [first | {"text": rest}] if rest else []
    return parts or ""


def _after_thought(text: str, is_glms: _IsGLMs) -> str:
    thought, rest = split_think(text)
    return rest.lstrip() if is_glms(thought) else text


def _blocks(blocks: list[Any], is_glms: _IsGLMs, is_thinking: Callable[[Json], bool]) -> list[Any]:
    """One turn's reasoning may lie in several blocks, and one message may hold that of several turns."""
    texts = {
        at: block_text(block) or _joined(block.get("summary"))
        for at, block in enumerate(blocks)
        if isinstance(block, dict) and is_thinking(block) and not is_signed(block)
    }
    all_are = is_glms("".join(texts.values()))
    return [block for at, block in enumerate(blocks) if at not in texts or not (all_are or is_glms(texts[at]))]


def _joined(parts: object) -> str:
    if isinstance(parts, list):
        return "".join([block_text(part) for part in parts if isinstance(part, dict)])
    return parts if isinstance(parts, str) else ""
