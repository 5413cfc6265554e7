"""Takes reasoning that is known to be GLM's out of a conversation that is bound for another model."""

from collections.abc import Container
from typing import Any

from litellm_glm.jsontext import Json
from litellm_glm.memory.records import mark_key
from litellm_glm.request.content import REASONING_FIELDS, THINKING_PARTS, reasoning_of, split_think


class Cleaning:
    def __init__(self, messages: list[Any]) -> None:
        self._messages = messages
        self._suspects: dict[int, tuple[Json, str]] = {}
        for at, message in enumerate(messages):
            fields = message.model_dump(exclude_none=True) if hasattr(message, "model_dump") else message
            if isinstance(fields, dict) and fields.get("role") == "assistant":
                reasoning = reasoning_of(fields) or _think_text(fields)[0]
                if reasoning:
                    self._suspects[at] = fields, mark_key(reasoning)
        self.wanted = [key for _, key in self._suspects.values()]

    def without(self, marks: Container[str]) -> list[Any]:
        """The conversation, less the reasoning whose keys the store had."""
        cleaned = {at: _cleaned(fields) for at, (fields, key) in self._suspects.items() if key in marks}
        return [cleaned.get(at, message) for at, message in enumerate(self._messages)]


def _think_text(message: Json) -> tuple[str, str]:
    return split_think(content) if isinstance(content := message.get("content"), str) else ("", "")


def _cleaned(message: Json) -> Json:
    cleaned = {
        name: value for name, value in message.items() if name not in (*REASONING_FIELDS, "provider_specific_fields")
    }
    thought, rest = _think_text(message)
    if thought and not reasoning_of(message):
        cleaned["content"] = rest
    elif isinstance(parts := message.get("content"), list):
        kept = [part for part in parts if not (isinstance(part, dict) and part.get("type") in THINKING_PARTS)]
        cleaned["content"] = kept or ""
    return cleaned
