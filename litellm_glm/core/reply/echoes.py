"""Whether markup is a copy of what the model was shown. A web page or a file must not get to call a tool."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable

from litellm_glm.core.reply.blocks import Block
from litellm_glm.core.request.content import text_of
from litellm_glm.schema.jsontext import Json
from litellm_glm.strings import slices

_ESCAPE = re.compile(r"\\\\*+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|U[0-9a-fA-F]{8}|[nrtbf]?)")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")
_WORD = re.compile(r"[^\W\U00010000-\U0010ffff]+")  # JSON writes characters past U+FFFF as halves, which are no word
_MOST_PASSES = 16  # over all that was shown, in search of copies
_MOST_WORDS = 4  # around a name, on numbered lines
_NAME = re.compile(r"<tool_call>([^<]*)")
_PAIR = re.compile(r"<arg_key>([^<]*)</arg_key>[^<]*<arg_value>([^<]*)")


class ShownMarkup:
    """The markup in the messages that the model did not write.

    It is compared by words, because a file comes with line numbers, a diff with signs, and a web page escaped.
    """

    def __init__(self, messages: Iterable[Json]) -> None:
        texts = []
        self._names: set[str] = set()
        self._values: defaultdict[str, set[str]] = defaultdict(set)
        for message in messages:
            if message["role"] == "assistant" or "tool_call" not in (text := text_of(message)):
                continue
            text = _unescaped(text)
            texts.append(_letters(text))
            for name in _NAME.finditer(text):
                if len(name[1].split(maxsplit=_MOST_WORDS)) <= _MOST_WORDS:  # more is a sentence about the tag
                    self._names |= _vocabulary(name[1])
            for pair in _PAIR.finditer(text):
                self._values[_letters(pair[1])] |= _vocabulary(pair[2])
        self._letters = " ".join(texts)
        self._copies: set[str] = set()
        self._last_copy = 0  # where it was found
        self._left_to_search = _MOST_PASSES * max(len(self._letters), 2**18)

    def holds(self, block: Block) -> bool:
        """Whether the block says nothing that this markup does not."""
        if not self._names or not _within(block.name, self._names):
            return False
        if not block.complete:  # its last value is in no pair, and it cannot run, so only a true copy is let off
            return self._has_copy(_letters(_unescaped(block.text)))
        pairs = (("".join(_words(key)), value) for key, value in block.pairs)
        return all(key in self._values and _within(value, self._values[key]) for key, value in pairs)

    def _has_copy(self, letters: str) -> bool:
        """Copies come in the order of their source. Too many that do not are taken for attempts, and asked again."""
        for start in (self._last_copy, 0):
            if letters not in self._copies and self._left_to_search > 0:
                at = self._letters.find(letters, start)
                self._left_to_search -= (len(self._letters) if at < 0 else at) - start
                if at >= 0:
                    self._last_copy = at
                    self._copies.add(letters)
        return letters in self._copies


def _letters(text: str) -> str:
    return "".join(["".join(_WORD.findall(part)) for part in slices(text)])


def _within(text: str, vocabulary: set[str]) -> bool:
    words = _words(text)
    return (bool(words) and vocabulary.issuperset(words)) or "".join(words) in vocabulary


def _vocabulary(text: str) -> set[str]:
    words = [word[0] for word in _WORD.finditer(text)]
    # A wrapped line may split a word, and a line number may be all that stands before a value's first tag.
    return {*words, "".join(words), "".join(word for word in words if not word.isdigit())}


def _words(text: str) -> list[str]:
    return [word[0] for word in _WORD.finditer(_unescaped(text).partition("<")[0])]


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda found: html.unescape(f"&{found[1]}"), _ESCAPE.sub(_escaped_character, text))


def _escaped_character(found: re.Match[str]) -> str:
    if code := found[1] or found[2]:
        return chr(int(code, 16))
    return "" if found[0].endswith("\\") else " "
