"""The items and parts of a Responses request that LiteLLM's bridge would drop, as notes for the model."""

import re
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
    "tool_result",
    "item_reference",
    "additional_tools",
)
_TEXT_PARTS = ("input_text", "output_text", "text")


def type_of(item: object) -> object:
    """SDK users put the objects that they were given back into the input."""
    return item.get("type") if isinstance(item, dict) else getattr(item, "type", None)


def type_name(kind: object) -> str:
    """Guardrails do not read a type, so only what looks like one is repeated."""
    return quoted(kind if re.fullmatch("[a-z_]{1,40}", str(kind)) else "unknown")


def readable(items: list[Any], changes: list[str]) -> list[Any]:
    """The model is told of each thing that is left out. A refusal would block the conversation for good."""

    def note(kind: object) -> Json:
        changes.append(f"input: {type_name(kind)} left out")
        return {
            "type": "input_text",
            "text": f"[Something of type {type_name(kind)} was left out: it cannot be read here.]",
        }

    def lowered(item: Json) -> Json:
        kind = str(item.get("type") or "message")
        is_clients_search = kind.startswith("tool_search") and item.get("execution") == "client"
        if not (kind.startswith(_ITEMS) or is_clients_search) and item.get("content") is None:
            return {"role": "user", "content": [note(kind)]}
        field = "content" if kind == "message" else "output"
        if not isinstance(parts := item.get(field), list):
            return item
        return item | {field: [part if _is_translated(part, field) else told(part) for part in parts]}

    def told(part: Json) -> Json:
        if part.get("type") == "refusal":
            return {"type": "output_text", "text": "[A refusal to answer.]"}  # guardrails do not read its words
        return note(part.get("type"))

    return [lowered(item) if isinstance(item, dict) else item for item in items]


def _is_translated(part: object, field: str) -> bool:
    """Whether it reaches the core, which knows what the model can read. Less does from a tool's output."""
    if not isinstance(part, dict) or part.get("type") in _TEXT_PARTS:
        return True
    if field == "output":
        return part.get("type") in ("input_image", "image_url") and bool(part.get("image_url"))
    kind = part.get("type")
    return (
        "text" in part
        or kind in ("input_file", "encrypted_content")
        or (kind == "input_image" and bool(part.get("image_url")))
    )
