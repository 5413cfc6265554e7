"""The text that a model would be given, its size in tokens, and the prefix cache over it."""

import hashlib
import json
import threading
from collections.abc import Iterable, Iterator

from cachetools import LRUCache

from litellm_glm.testing.characters import Character, value_at
from litellm_glm.testing.models import Model
from litellm_glm.testing.raw import Json, as_written, to_bytes, to_json
from litellm_glm.testing.turns import Call, Turn

BYTES_PER_TOKEN = 4
_BLOCK_BYTES = 128
_CACHED_BLOCKS = 65_536
_ASSISTANT = "<|assistant|>"


def count_tokens(text: str) -> int:
    return -(-len(to_bytes(text)) // BYTES_PER_TOKEN)


def text_of(content: object) -> str:
    """The text of a string, or of a list of parts."""
    if isinstance(content, list):
        return "".join(str(value_at(part, "text") or "") for part in content)
    return content if isinstance(content, str) else ""


def native_markup(calls: Iterable[Call]) -> str:
    return "".join(f"<tool_call>{call.name}{_pairs(call.argument_text)}</tool_call>" for call in calls)


def _pairs(arguments: str) -> str:
    try:
        pairs = json.loads(arguments).items()
    except ValueError, AttributeError, RecursionError:
        return arguments
    return "".join(f"<arg_key>{key}</arg_key><arg_value>{as_written(value)}</arg_value>" for key, value in pairs)


def render_turn(turn: Turn) -> str:
    return f"<think>{turn.reasoning}</think>{turn.text}{native_markup(turn.calls)}"


def render_prompt(body: Json, character: Character, model: Model) -> str:
    """Effort, tools, then messages. As in GLM's templates, call ids are no part of it."""
    messages = body["messages"]
    effort = body.get("reasoning_effort") if model.efforts else None
    parts = [f"Effort: {effort}" if effort else "", to_json(body["tools"]) if body.get("tools") else ""]
    last_user = max((index for index, message in enumerate(messages) if message.get("role") == "user"), default=0)
    kept_from = 0 if _keeps_reasoning(body, character, model) else last_user
    for index, message in enumerate(messages):
        role, content = message.get("role"), message.get("content")
        if role == "assistant":
            reasoning = next(filter(None, (text_of(message.get(name)) for name in character.reasoning_in)), "")
            functions = [call["function"] for call in message.get("tool_calls") or []]
            calls = [Call(function["name"], function["arguments"]) for function in functions]
            turn = Turn(text_of(content), reasoning=reasoning if index >= kept_from else "", calls=calls)
            parts.append(_ASSISTANT + render_turn(turn))
        else:
            parts.append(f"<|{role}|>{text_of(content)}")
    return "".join([*parts, _ASSISTANT])


def _keeps_reasoning(body: Json, character: Character, model: Model) -> bool:
    if model.keeps_reasoning == "never":
        return False
    if (clear := value_at(body, character.clear_thinking)) is not None:
        return not clear
    asked = body.get("reasoning_history") == "preserved"
    return asked or character.keeps_reasoning or model.keeps_reasoning == "by default"


class PrefixCache:
    """Remembers texts in blocks, each known by a digest of everything up to its end."""

    def __init__(self) -> None:
        self._blocks: LRUCache[bytes, bool] = LRUCache(_CACHED_BLOCKS)
        self._lock = threading.Lock()

    def serve(self, model: str, prompt: str, output: str) -> int:
        """How many tokens of the prompt were known. The prompt and the output are known from now on."""
        digests = list(_digests(model, to_bytes(prompt + output)))
        with self._lock:
            known = next((index for index, digest in enumerate(digests) if digest not in self._blocks), len(digests))
            self._blocks.update(dict.fromkeys(reversed(digests), True))  # so that a text's end is evicted first
        return min(known, len(to_bytes(prompt)) // _BLOCK_BYTES) * _BLOCK_BYTES // BYTES_PER_TOKEN


def _digests(model: str, text: bytes) -> Iterator[bytes]:
    running = hashlib.blake2b(to_bytes(model), digest_size=16)
    for end in range(_BLOCK_BYTES, len(text) + 1, _BLOCK_BYTES):
        running.update(text[end - _BLOCK_BYTES : end])
        yield running.digest()
