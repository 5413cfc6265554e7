"""A server's own parser: it turns the model's words into reasoning, text and calls, with that server's damage."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from litellm_glm.testing.characters import value_at
from litellm_glm.testing.raw import Json, to_json
from litellm_glm.testing.software import Software
from litellm_glm.testing.turns import Call

_OPEN, _CLOSE, _THINK, _THINK_END = "<tool_call>", "</tool_call>", "<think>", "</think>"
_BLOCK = re.compile(f"({_OPEN}.*?(?:{_CLOSE}|\\Z))", re.DOTALL)
_PAIR = re.compile(r"<arg_key>([^<]*)</arg_key>\s*<arg_value>(.*?)(</arg_value>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Span:
    """Some of the words, and what the parser makes of them."""

    words: str
    kind: str = "nothing"  # or reasoning, text, call or cut call
    call: Call | None = None


class Parser:
    def __init__(self, software: Software, body: Json) -> None:
        self._software, self._body, self._streamed = software, body, bool(body.get("stream"))
        self._tools = {value_at(tool, "function.name"): tool for tool in body.get("tools") or []}

    def spans(self, words: str, *, thinks: bool) -> Iterator[Span]:
        if thinks and self._software.parses_reasoning:
            if words.startswith(_THINK):
                yield Span(_THINK)
            reasoning, tag, answer = words.removeprefix(_THINK).partition(_THINK_END)
            if self._software.calls_in_reasoning and _OPEN in reasoning:
                at = reasoning.index(_OPEN)
                reasoning, tag, answer = reasoning[:at], "", reasoning[at:] + tag + answer
            yield from (Span(reasoning, "reasoning"), Span(tag))
            words = answer
        for part in _BLOCK.split(words):
            yield self._block(part) if part.startswith(_OPEN) else Span(part, "text")

    def _block(self, words: str) -> Span:
        """Markup stays text, is dropped, or becomes a call. A pair that cannot be read is left out of the call."""
        software, wanted = self._software, self._tools and self._body.get("tool_choice") != "none"
        if not software.parses_calls or (not wanted and software.unwanted_calls == "text"):
            return Span(words, "text")
        if not wanted and software.unwanted_calls == "dropped":
            return Span(words)
        if self._streamed and software.stop_loses_calls and self._body.get("stop"):
            return Span(words)
        cut = "closed" if words.endswith(_CLOSE) else software.streamed_cut if self._streamed else software.plain_cut
        if cut in ("text", "dropped"):
            return Span(words, "text" if cut == "text" else "nothing")

        name = words.removeprefix(_OPEN).partition("<")[0].strip()
        pairs = [(key, text) for key, text, ended in _PAIR.findall(words) if ended or cut == "cut"]
        arguments = to_json({key: self._value(name, key, text) for key, text in pairs})
        if cut == "cut":
            return Span(words, "cut call", Call(name, arguments[:-1].removesuffix('"')))
        return Span(words, "call", Call(name, arguments))

    def _value(self, name: str, key: str, text: str) -> object:
        software, properties = self._software, value_at(self._tools.get(name), "function.parameters.properties")
        kind = value_at(properties.get(key), "type") if isinstance(properties, dict) else "string"
        may_be_string = kind == "string" or (isinstance(kind, list) and "string" in kind)
        if not may_be_string or (text == "null" and kind != "string" and not software.null_is_text):
            with suppress(ValueError, OverflowError, RecursionError):
                return json.loads(text, parse_int=software.integer)
        return software.string(text if self._streamed else software.plain_string(text))
