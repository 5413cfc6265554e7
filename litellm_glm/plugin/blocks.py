"""The blocks of a Messages request that LiteLLM's bridge would drop or take for images, as text for the model."""

from collections.abc import Callable
from typing import Any

import litellm
from litellm.integrations.custom_guardrail import CustomGuardrail

from litellm_glm.errors import quoted
from litellm_glm.plugin import is_ours
from litellm_glm.plugin.patches import proxy
from litellm_glm.schema.jsontext import Json

_TRANSLATED = ("text", "tool_use", "thinking", "redacted_thinking", "compaction")
_FAILED = "[The tool call failed.]"


def readable(messages: Any, changes: list[str], *, with_documents: bool) -> Any:
    """The cases, for a block in a message or in a tool's result:

    - One that the bridge translates stays. So does an image that it can: the core knows whether the model sees.
    - Documents of text, search results, loaded tools and the sources of an earlier search become text.
    - Of anything else the model is told that it was left out. A refusal would block the conversation for good.
    """

    def lowered(block: Json) -> Json | None:
        kind = block.get("type")
        if kind == "tool_result":
            return _with_failure(block) if block.get("is_error") else block
        if kind in _TRANSLATED or (kind == "image" and _source(block).get("type") in ("base64", "url")):
            return block
        if kind == "tool_reference":
            return _text(f"[The tool {block.get('tool_name')} is now loaded.]")
        if kind == "server_tool_use":
            return None  # its result follows, and says more
        text = _text_of(block)
        if text is not None and with_documents:
            return _text(text)
        changes.append(f"messages: a block of type {quoted(kind)} left out")
        why = "it cannot be read here" if text is None else "it has not been checked for this model"
        return _text(f"[A block of type {quoted(kind)} was left out: {why}. Say so if it matters.]")

    return _mapped(messages, lowered)


def are_guarded() -> bool:
    return any(isinstance(callback, CustomGuardrail) for callback in litellm.callbacks)


def before_guardrails(data: Json, hook: Any) -> None:
    """Guardrails do not read documents. So where there are any, a document reaches GLM only as text that they read."""
    router = proxy.router()
    if router is None or not are_guarded():
        return
    is_ahead = next(each for each in litellm.callbacks if each is hook or isinstance(each, CustomGuardrail)) is hook
    has_pipelines = any((data.get(name) or {}).get("_guardrail_pipelines") for name in ("litellm_metadata", "metadata"))
    if has_pipelines or not is_ahead:
        return  # some have run already
    if any(is_ours(each["litellm_params"]) for each in router.get_model_list(model_name=data.get("model")) or ()):
        data["messages"] = _mapped(data.get("messages"), _as_text)


def _as_text(block: Json) -> Json:
    return block if (text := _text_of(block)) is None else _text(text)


def _mapped(messages: Any, change: Callable[[Json], Json | None]) -> Any:
    """A copy, with `change` applied to every block. What is malformed is left for LiteLLM to refuse."""

    def within(holder: Any) -> Any:
        if not isinstance(holder, dict) or not isinstance(content := holder.get("content"), list):
            return holder
        blocks = [
            within(each) if isinstance(each, dict) and each.get("type") == "tool_result" else each for each in content
        ]
        changed = [change(each) if isinstance(each, dict) else each for each in blocks]
        return holder | {"content": [each for each in changed if each is not None]}

    return [within(message) for message in messages] if isinstance(messages, list) else messages


def _text_of(block: Json) -> str | None:
    """None for a block that is not a container of text."""
    kind, source, content = block.get("type"), _source(block), block.get("content")
    if kind == "document" and source.get("type") in ("text", "content"):
        body = _joined(source.get("data") or source.get("content"))
        return "\n".join(filter(None, [_heading("Document", block, "title", "context"), body]))
    if kind == "search_result":
        return f"{_heading('Search result', block, 'title', 'source')}\n{_joined(content)}"
    if kind == "web_search_tool_result" and isinstance(content, list):
        sources = [_heading("Source", each, "title", "url") for each in content if isinstance(each, dict)]
        return "\n".join(["\n[The web was searched.]", *sources])
    return None


def _heading(label: str, block: Json, *names: str) -> str:
    details = ", ".join(str(block[name]) for name in names if block.get(name))
    return f"[{label}: {details}]" if details else f"[{label}]"


def _joined(content: object) -> str:
    if not isinstance(content, list):
        return str(content or "")
    parts = [each for each in content if isinstance(each, dict)]
    return "\n".join(str(part["text"]) if "text" in part else "[An image was left out.]" for part in parts)


def _with_failure(result: Json) -> Json:
    content = result.get("content")
    marked = [_text(_FAILED), *content] if isinstance(content, list) else f"{_FAILED}\n{content or ''}"
    return result | {"content": marked}


def _source(block: Json) -> Json:
    return source if isinstance(source := block.get("source"), dict) else {}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
