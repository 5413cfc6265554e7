"""The model's own words, from the tokens in `logprobs`, in place of what the server's parser made of them."""

import codecs
import json
from collections.abc import Iterator
from contextlib import suppress

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.reply.gaps import GapFiller
from litellm_glm.core.reply.holes import HoleFiller
from litellm_glm.core.reply.markup import END_TOKENS
from litellm_glm.core.reply.text import THINK, THINK_END, ThinkTags
from litellm_glm.errors import UnsupportedProtocolShape
from litellm_glm.schema.jsontext import Json


class RawTextLost(UnsupportedProtocolShape):
    """The model's own words did not come whole, so the server's parser has to be used."""

    lasting = True  # it will be the same for any request to this address


class CharactersLost(RawTextLost):
    lasting = False

    def __init__(self, message: str = "The server's logprobs lack a character.") -> None:
        super().__init__(message, Delta.REPLY_UNREADABLE)


class Transcript:
    """The parser is asked only what tokens do not show: lost characters, and whether reasoning was open at first."""

    def __init__(self) -> None:
        self.count = 0  # of tokens
        self.begins_with_answer: bool | None = None  # None until the parser has said
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a token may be part of a character
        self._gaps, self._filler = GapFiller(), HoleFiller()
        self._first_field: str | None = None  # in which the parser wrote
        self._unsorted: list[str] = []
        self._opening = ""  # how that begins, after any white space
        self._may_be_sorted = False
        self._end_token = ""  # which is text after all if another token follows
        self._think: ThinkTags | None = None

    @property
    def has_holes(self) -> bool:
        return self._gaps.is_open or self._filler.has_holes

    def take(self, tokens: list[Json], parsed: Json, *, last: bool) -> tuple[str, str]:
        """The reasoning and the text in these tokens. `parsed` is what the server's parser has made of them so far."""
        self.count += len(tokens)
        parts: list[str | None] = []
        for token in tokens:
            is_end = token["token"] in END_TOKENS
            data = bytes_of(token)
            parts += filter(None, [self._end_token])
            parts.append("" if is_end else self._decoder.decode(data) if data else None)
            self._end_token = token["token"] if is_end else ""
        fields = list(_fields(parsed))
        for field, words in fields:
            self._first_field = self._first_field or field
            self._filler.hear(field, words)
        raw = self._gaps.feed(parts, "".join(words for _, words in fields), is_json=bool(parsed.get("tool_calls")))
        if raw is None:
            raise CharactersLost
        text = self._filler.feed(raw, last=last)
        self._may_be_sorted |= any(
            field == "call" and not words.isascii() and _has_sorted_runs(words) for field, words in fields
        )
        misplaced = last and self._filler.has_filled and (self._may_be_sorted or self._filler.runs_differ)
        if self._filler.is_stuck or misplaced:
            raise CharactersLost

        if self.begins_with_answer is None:
            self._unsorted.append(text)
            opening = self._opening = (self._opening + text).lstrip()[: len(THINK_END) + 1]
            if not last and (not self._first_field or THINK.startswith(opening) or THINK_END.startswith(opening)):
                return "", ""
            text = "".join(self._unsorted)
            self.begins_with_answer = self._first_field != "reasoning" and not opening.startswith(THINK_END)
            if not self.begins_with_answer:
                self._think = ThinkTags(opened=True)
                if opening.startswith(THINK):  # GLM-4.5 writes its own
                    text = text.lstrip().removeprefix(THINK)
        return self._think.feed(text, last=last) if self._think else ("", text)


def _fields(parsed: Json) -> Iterator[tuple[str, str]]:
    found = [("reasoning", parsed.get("reasoning_content") or parsed.get("reasoning")), ("text", parsed.get("content"))]
    for call in calls if isinstance(calls := parsed.get("tool_calls"), list) else ():
        function = call.get("function") if isinstance(call, dict) else None
        found += [("call", function.get(name)) for name in ("name", "arguments") if isinstance(function, dict)]
    return ((field, words) for field, words in found if words and isinstance(words, str))


def _has_sorted_runs(arguments: str) -> bool:
    """Ollama sorts the keys of an object inside a value."""
    counts = []  # for each object, inner ones first: its members beyond ASCII

    def counted(pairs: list[tuple[str, object]]) -> str:
        counts.append(sum(not json.dumps(pair, ensure_ascii=False).isascii() for pair in pairs))
        return "é" if counts[-1] else ""  # all that the object around it needs to know

    with suppress(ValueError, RecursionError):
        json.loads(arguments, object_pairs_hook=counted)
    return max(counts[:-1], default=0) > 1


def bytes_of(token: Json) -> bytes:
    try:
        return bytes(iter(token["bytes"]))
    except KeyError, TypeError, ValueError:
        return str(token["token"]).encode(errors="replace")
