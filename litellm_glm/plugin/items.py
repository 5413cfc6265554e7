"""The items and parts of a Responses request that LiteLLM's bridge would drop, as notes for the model."""

from typing import Any

from litellm_glm.errors import quoted
from litellm_glm.schema.jsontext import Json

# The starts of the types that the bridge translates, or acts on.
_ITEMS = (
    "message",
    "reasoning",
    "function_call",
    "custom_tool_call",
    "web_search_call",
    "tool_",
    "item_reference",
    "additional_tools",
    "compaction",
    "computer_call_output",
)
_TEXT_PARTS = ("input_text", "output_text", "text", "refusal")


def readable(items: list[Any], changes: list[str]) -> list[Any]:
    """The model is told of each thing that is left out. A refusal would block the conversation for good."""

    def note(kind: object) -> Json:
        changes.append(f"input: {quoted(kind)} left out")
        return {
            "type": "input_text",
            "text": f"[Something of type {quoted(kind)} was left out: it cannot be read here.]",
        }

    def lowered(item: Json) -> Json:
        kind = str(item.get("type") or "message")
        if not kind.startswith(_ITEMS) and item.get("content") is None:
            return {"role": "user", "content": [note(kind)]}
        field = "content" if kind == "message" else "output"
        if not isinstance(parts := item.get(field), list):
            return item
        return item | {field: [part if _is_translated(part, field) else note(part.get("type")) for part in parts]}

    return [lowered(item) if isinstance(item, dict) else item for item in items]


def _is_translated(part: object, field: str) -> bool:
    """Whether it reaches the core, which knows what the model can read. Less does from a tool's output."""
    if not isinstance(part, dict) or part.get("type") in _TEXT_PARTS:
        return True
    if field == "output":
        return part.get("type") in ("input_image", "image_url") and bool(part.get("image_url"))
    return part.get("type") != "input_audio"
