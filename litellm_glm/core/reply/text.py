"""Filters for the text of a turn. Each gives the same result however the text is split."""

import re
from collections.abc import Sequence

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.journal import Journal
from litellm_glm.core.reply.quoting import Quoting

THINK, THINK_END = "<think>", "</think>"
_BOX_MARKERS = ("<|begin_of_box|>", "<|end_of_box|>")
_BOX_MARKER = re.compile("|".join(map(re.escape, _BOX_MARKERS)))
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

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._opening, self._thinking, self._thought = True, False, False
        self._space: list[str] = []
        self._partial = ""

    def feed(self, text: str) -> tuple[str, str]:
        """The reasoning and the text that are now certain."""
        if not self._opening:
            return "", text
        text, self._partial, at = self._partial + text, "", 0
        reasoning: list[str] = []
        while True:
            if self._thinking:
                end = text.find(THINK_END, at)
                if end == -1:
                    self._partial = partial_ending(text[at:], (THINK_END,))
                    return "".join([*reasoning, text[at : len(text) - len(self._partial)]]), ""
                reasoning.append(text[at:end])
                at, self._thinking = end + len(THINK_END), False
            space = _SPACE.match(text, at)
            assert space
            self._space.append(space[0])
            at = space.end()
            if not text.startswith(THINK, at):
                break
            self._journal.met(Delta.THINK_TAGS)
            self._space.clear()
            at, self._thinking, self._thought = at + len(THINK), True, True
        self._partial = text[at:]
        return "".join(reasoning), "" if THINK.startswith(self._partial) else self.close()[1]

    def close(self) -> tuple[str, str]:
        rest = "".join([*self._space, self._partial])
        self._opening, self._space, self._partial = False, [], ""
        if self._thinking:
            return rest, ""
        return "", rest.lstrip("\r\n") if self._thought else rest


def restore_opening_tag(text: str) -> str:
    """Put back a `<think>` that the chat template wrote for the model, if a lone closing tag shows that it did."""
    before, *after = text.split(THINK_END)
    # In a JSON answer or a call's markup, the tag is data.
    if not after or THINK in before or "<tool_call>" in before or before.lstrip().startswith(("{", "[")):
        return text
    quoting = Quoting()
    quoting.add(before)
    if quoting.in_code():
        return text
    quoting = Quoting()
    for between in after[:-1]:
        quoting.add(between)
        if not quoting.in_code():
            return text  # the tag is not alone, so the text is about it
    return THINK + text


class BoxMarkers:
    """Strips the markers that vision models put around an answer."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._partial = ""

    def feed(self, text: str, *, last: bool = False) -> str:
        text = self._partial + text
        if "<" not in text:
            return text
        self._partial = "" if last else partial_ending(text, _BOX_MARKERS)
        text, count = _BOX_MARKER.subn("", text[: len(text) - len(self._partial)])
        if count:
            self._journal.met(Delta.BOX_MARKERS)
        return text


class StopStrings:
    """Ends the text where the first stop string is complete."""

    def __init__(self, stops: Sequence[str], journal: Journal) -> None:
        self.stopped = False
        self._stops, self._journal = stops, journal
        self._partial = ""

    def feed(self, text: str, *, last: bool = False) -> str:
        if self.stopped:
            return ""
        text = self._partial + text
        if matches := [(at + len(stop), at) for stop in self._stops if (at := text.find(stop)) != -1]:
            self.stopped = True
            self._journal.met(Delta.STOP_STRING)
            return text[: min(matches)[1]]
        self._partial = "" if last else partial_ending(text, self._stops)
        return text[: len(text) - len(self._partial)]
