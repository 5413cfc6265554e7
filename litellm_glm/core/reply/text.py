"""Filters for the text of a turn. Each gives the same result however the text is split."""

import re
from collections.abc import Sequence

from litellm_glm.core.reply.quoting import Quoting
from litellm_glm.strings import Lexicon

THINK, THINK_END = "<think>", "</think>"
BOX, BOX_END = "<|begin_of_box|>", "<|end_of_box|>"
_BOX_MARKER = re.compile(f"({re.escape(BOX)}|{re.escape(BOX_END)})")
SENTENCE_ENDS = tuple(".!?。！？…")
_AFTER_A_WORD = tuple(" ,.;:)]")
_QUOTES = tuple("\"'")
_ANSWER_START = re.compile(r"[^\W_]|[\r\n<#]")
_SPACE = re.compile(r"\s*")


def partial_ending(text: str, markers: Sequence[str]) -> str:
    """The longest ending of a text that the next piece could make into one of the markers."""
    start = len(text)
    for marker in markers:
        at = text.find(marker[0], max(0, len(text) - len(marker) + 1), start)
        while at != -1 and not marker.startswith(text[at:]):
            at = text.find(marker[0], at + 1, start)
        start = start if at == -1 else at
    return text[start:]


class ThinkTags:
    """Takes reasoning out of `<think>` tags that open the text. Anywhere else they are literal."""

    def __init__(self, *, opened: bool = False) -> None:
        """`opened` says that the chat template wrote the opening tag for the model."""
        self.matched = opened
        self._opened, self._opening, self._thinking = opened, True, opened
        self._space: list[str] = []
        self._partial = ""

    def feed(self, text: str, *, last: bool = False) -> tuple[str, str]:
        """The reasoning and the text that are now certain."""
        if not self._opening:
            return "", text
        text, self._partial, at = self._partial + text, "", 0
        reasoning: list[str] = []
        while True:
            if self._thinking:
                end = text.find(THINK_END, at)
                if end == -1:
                    self._partial = "" if last else partial_ending(text[at:], (THINK_END,))
                    return "".join([*reasoning, text[at : len(text) - len(self._partial)]]), ""
                reasoning.append(text[at:end])
                at, self._thinking = end + len(THINK_END), False
            space = _SPACE.match(text, at)
            assert space
            self._space.append(space[0])
            at = space.end()
            if self._opened or not text.startswith(THINK, at):
                break
            self._space.clear()
            at, self._thinking, self.matched = at + len(THINK), True, True
        if not last and (at == len(text) or (THINK.startswith(text[at:]) and not self._opened)):
            self._partial = text[at:]
            return "".join(reasoning), ""
        self._opening, rest = False, "".join([*self._space, text[at:]])
        return "".join(reasoning), rest.lstrip("\r\n") if self.matched else rest


def lost_its_opening_tag(text: str) -> bool:
    """Whether a lone `</think>` shows that the chat template opened the reasoning, and no parser took it out.

    It has to follow the end of a sentence, or stand tight between two words. Even so it is data in a JSON answer, in a
    call's markup, in quoted text, and if the text has it twice.
    """
    before, *after = text.split(THINK_END)
    if not after or THINK in before or _ends_in_a_call(before) or before.lstrip().startswith(("{", "[")):
        return False
    ends_a_sentence = not before or before.rstrip(" ").endswith((*SENTENCE_ENDS, "\n"))
    answer_follows = before[-1:].isascii() and not before.endswith(" ") and _ANSWER_START.match(after[0])
    if not (ends_a_sentence or answer_follows):
        return False
    quoting = Quoting()
    quoting.add(before)
    if quoting.quoted():
        return False
    quoting = Quoting()
    for between in after[:-1]:
        quoting.add(between)
        if not quoting.in_code():
            return False
    return True


def _ends_in_a_call(text: str) -> bool:
    """Reasoning may consider a call, or name the tag. After damaged markup it cannot be told where a value ends."""
    block = text.rpartition("</tool_call>")[2].partition("<tool_call>")[2]
    is_open = any(mark in block for mark in ("<arg_", "</arg_", "{"))
    return is_open or text.count("<arg_key>") != text.count("</arg_value>")


class BoxMarkers:
    """Strips the markers that vision models put around an answer. In code or as a word of a sentence, they stay."""

    def __init__(self) -> None:
        self.matched = False
        self.only_at_start = False  # once the host has shown that it parses the reply
        self._boxed = self._has_words = False
        self._partial = self._last = ""  # what waits, and the character before it
        self._quoting = Quoting()

    def feed(self, text: str, *, last: bool = False) -> str:
        text = self._partial + text
        # What follows an opening marker decides about it, so a whole one waits too.
        self._partial = "" if last or "<" not in text else partial_ending(text, (BOX + " ", BOX_END))
        parts = _BOX_MARKER.split(text[: len(text) - len(self._partial)])
        for at, part in enumerate(parts):
            if part == BOX and not self._boxed:
                following = (parts[at + 1] or ("<" if at + 2 < len(parts) or self._partial else " "))[0]
                may_open = not (self.only_at_start and self._has_words)
                is_word = following in _AFTER_A_WORD or self._last in _QUOTES
                self._boxed = is_marker = may_open and not is_word and not self._quoting.quoted()
            else:
                is_marker = part == BOX_END and self._boxed and not self._quoting.in_code()
                self._boxed &= not is_marker
            if is_marker:
                parts[at], self.matched = "", True
            else:
                self._quoting.add(part)
                self._last, self._has_words = part[-1:] or self._last, self._has_words or bool(part.strip())
        return "".join(parts)


class StopStrings:
    """Ends the text where the first stop string is complete."""

    def __init__(self, strings: Sequence[str]) -> None:
        self.strings = strings
        self.matched: str | None = None
        self._lexicon, self._longest = Lexicon(strings), max(map(len, strings))
        self._first_character = re.compile("|".join({re.escape(stop[0]) for stop in strings}))
        self._partial = ""
        # Line breaks before the answer are the chat template's, and must not end it before it has begun.
        self._skips_breaks = any(map(str.isspace, strings))

    def feed(self, text: str, *, last: bool = False) -> str:
        if self.matched is not None:
            return ""
        if self._skips_breaks:
            text = text.lstrip("\r\n")
            self._skips_breaks = not text
        text = self._partial + text
        if matches := [(at + len(stop), at) for stop in self.strings if (at := text.find(stop)) != -1]:
            end, start = min(matches)
            self.matched = text[start:end]
            return text[:start]
        self._partial = "" if last else self._begun_in(text)
        return text[: len(text) - len(self._partial)]

    def _begun_in(self, text: str) -> str:
        """Like `partial_ending`, for markers that may be many."""
        starts = self._first_character.finditer(text, max(0, len(text) - self._longest + 1))
        return next(filter(self._lexicon.has_start, (text[found.start() :] for found in starts)), "")
