"""Reading the text and the reasoning of a past message, in the many forms that clients send them back."""

from litellm_glm.schema.jsontext import Json

THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning")
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "reasoning_items")
_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def part_text(part: object) -> str | None:
    """The text of a content part, or None if it is another kind of part."""
    if isinstance(part, dict) and (key := _TEXT_PARTS.get(str(part.get("type")))):
        return str(part.get(key) or "")
    return part if isinstance(part, str) else None


def text_of(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(part_text, content)))
    return content if isinstance(content, str) else ""


def thinking_blocks(message: Json) -> list[Json]:
    lists = [message.get(name) for name in ("thinking_blocks", "reasoning_details", "reasoning_items")]
    blocks = [block for found in lists if isinstance(found, list) for block in found if isinstance(block, dict)]
    if isinstance(content := message.get("content"), list):
        blocks += [part for part in content if isinstance(part, dict) and part.get("type") in THINKING_PARTS]
    return blocks


def is_signed(block: Json) -> bool:
    """GLM signs and encrypts nothing, so such a block is another vendor's."""
    return bool(block.get("signature") or block.get("data") or block.get("encrypted_content"))


def block_text(block: Json) -> str:
    text = block.get("thinking") or block.get("text") or block.get("reasoning") or ""
    return "".join(filter(None, map(part_text, text))) if isinstance(text, list) else str(text)  # Mistral nests parts


def reasoning_of(message: Json) -> str:
    """A message's reasoning, or nothing if another vendor signed it."""
    blocks = thinking_blocks(message)
    if any(map(is_signed, blocks)):
        return ""
    for name in ("reasoning_content", "reasoning"):
        if isinstance(reasoning := message.get(name), str) and reasoning:
            return reasoning
    return "".join(map(block_text, blocks))


def split_think(text: str) -> tuple[str, str]:
    """Reasoning that a client resent as `<think>` text, and the text after it."""
    if text.lstrip().startswith("<think>"):
        thought, closed, rest = text.lstrip().removeprefix("<think>").partition("</think>")
        if closed:
            return thought, rest
    return "", text
