"""Whether markup is a copy of what the model was shown. A web page or a file must not get to call a tool."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable

from litellm_glm.core.reply.blocks import Block
from litellm_glm.core.request.content import text_of
from litellm_glm.schema.jsontext import Json

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|U[0-9a-fA-F]{8})|\\+[nrtbf]?")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")
_WORD = re.compile(r"[^\W\U00010000-\U0010ffff]+")  # JSON writes characters past U+FFFF as halves, which are no word
_MOST_WORDS = 4  # around a name, on numbered lines
_NAME = re.compile(r"<tool_call>([^<]*)")
_PAIR = re.compile(r"<arg_key>([^<]*)</arg_key>[^<]*<arg_value>([^<]*)")


class ShownMarkup:
    """The markup in the messages that the model did not write.

    It is compared by words, because a file comes with line numbers, a diff with signs, and a web page escaped.
    """

    def __init__(self, messages: Iterable[Json]) -> None:
        self._texts: list[str] = []
        self._names: set[str] = set()
        self._values: defaultdict[str, set[str]] = defaultdict(set)
        for message in messages:
            if message["role"] == "assistant" or "tool_call" not in (text := text_of(message)):
                continue
            text = _unescaped(text)
            self._texts.append("".join(_WORD.findall(text)))
            for name in _NAME.findall(text):
                if len(name.split()) <= _MOST_WORDS:  # more is a sentence about the tag
                    self._names |= _vocabulary(name)
            for key, value in _PAIR.findall(text):
                self._values["".join(_WORD.findall(key))] |= _vocabulary(value)

    def holds(self, block: Block) -> bool:
        """Whether the block says nothing that this markup does not."""
        if not self._names or not _within(block.name, self._names):
            return False
        if not block.complete:  # its last value is in no pair, and it cannot run, so only a true copy is let off
            words = "".join(_WORD.findall(_unescaped(block.text)))
            return any(words in text for text in self._texts)
        pairs = (("".join(_words(key)), value) for key, value in block.pairs)
        return all(key in self._values and _within(value, self._values[key]) for key, value in pairs)


def _within(text: str, vocabulary: set[str]) -> bool:
    words = _words(text)
    return (bool(words) and vocabulary.issuperset(words)) or "".join(words) in vocabulary


def _vocabulary(text: str) -> set[str]:
    words = _WORD.findall(text)
    # A wrapped line may split a word, and a line number may be all that stands before a value's first tag.
    return {*words, "".join(words), "".join(word for word in words if not word.isdigit())}


def _words(text: str) -> list[str]:
    return _WORD.findall(_unescaped(text).partition("<")[0])


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda found: html.unescape(f"&{found[1]}"), _ESCAPE.sub(_escaped_character, text))


def _escaped_character(found: re.Match[str]) -> str:
    if code := found[1] or found[2]:
        return chr(int(code, 16))
    return "" if found[0].endswith("\\") else " "
