"""The blocks of a Messages request that LiteLLM's bridge would drop or take for images, as text for the model."""

from collections.abc import Callable
from typing import Any

import litellm
from litellm.integrations.custom_guardrail import CustomGuardrail

from litellm_glm.plugin import is_ours
from litellm_glm.plugin.items import type_name
from litellm_glm.plugin.patches import proxy
from litellm_glm.schema.jsontext import Json

_TRANSLATED = ("text", "tool_use", "thinking", "redacted_thinking", "compaction")
_FAILED = "[The tool call failed.]"


def readable(messages: Any, changes: list[str], tools: list[Json], *, unguarded: bool) -> Any:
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
            name = block.get("tool_name")  # guardrails do not read it
            is_safe = unguarded or any(tool.get("name") == name for tool in tools)
            return _text(f"[The tool {name} is now loaded.]" if is_safe else "[A tool is now loaded.]")
        if kind == "server_tool_use":
            return None  # its result follows, and says more
        text = _text_of(block)
        if text is not None and unguarded:
            return _text(text)
        changes.append(f"messages: a block of type {type_name(kind)} left out")
        why = "it cannot be read here" if text is None else "it has not been checked for this model"
        return _text(f"[A block of type {type_name(kind)} was left out: {why}. Say so if it matters.]")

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


def _as_text(block: Json) -> Json | None:
    """A fallback gets this too, so it has to stay a request that Anthropic takes."""
    if block.get("type") == "server_tool_use" and block.get("name") == "web_search":
        return None  # its result becomes text, and a use may not stand without one
    if (text := _text_of(block)) is None:
        return block
    return _text(text) | {name: block[name] for name in block.keys() & {"cache_control"}}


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
    if kind == "web_search_tool_result":
        if not isinstance(content, list):
            return "\n[A web search failed.]"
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
    if not isinstance(content, str | list | None):
        content = "[Its result was left out: it is neither text nor blocks.]"
    marked = [_text(_FAILED), *content] if isinstance(content, list) else f"{_FAILED}\n{content or ''}"
    return result | {"content": marked}


def _source(block: Json) -> Json:
    return source if isinstance(source := block.get("source"), dict) else {}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
