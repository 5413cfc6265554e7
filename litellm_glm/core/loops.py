"""Finds a loop: one unit of text, repeated exactly. Looser tests have tripped on tables, SVG and batches of edits."""

from collections import Counter

from litellm_glm.catalog.deltas import Delta
from litellm_glm.errors import IncompleteTurn

LONGEST_UNIT = 1024  # characters, here and below
REASONING_RUN = 8192
ANSWER_RUN = 65_536  # of text or arguments, where a long run may be what was asked for
FLOOD = 16  # copies of one call in one reply
_TRIMMED = 16  # white space that a client may have taken off the end of a loop
_STEP = 1024  # a text is looked at only at multiples of this, so the result does not depend on how it was split


def unit_before(text: str, end: int, run: int) -> int:
    """The length of the unit that the `run` characters before `end` repeat, or 0."""
    if end < run:
        return 0
    # If the run has a unit, the nearest earlier copy of its last characters lies exactly one unit back.
    probe = end - LONGEST_UNIT
    copy = text.rfind(text[probe:end], probe - LONGEST_UNIT, end - 1)
    unit = probe - copy
    return unit if copy >= 0 and text[end - run + unit : end] == text[end - run : end - unit] else 0


class LoopWatch:
    """Follows a text as it grows."""

    def __init__(self, run: int) -> None:
        self._run = run
        self._tail: list[str] = []  # at least the last `run` characters
        self._until_check = run

    def add(self, text: str) -> int | None:
        """How much of this text it took to show a loop, if it shows one."""
        self._tail.append(text)
        self._until_check -= len(text)
        if self._until_check > 0:
            return None
        tail = "".join(self._tail)
        for end in range(len(tail) + self._until_check, len(tail) + 1, _STEP):
            if unit_before(tail, end, self._run):
                return end - len(tail) + len(text)
        self._tail, self._until_check = [tail[-self._run :]], self._until_check % _STEP or _STEP
        return None


def last_loop(text: str, run: int) -> tuple[int, int] | None:
    """Where the last loop of a whole text starts to repeat its unit, and where it ends."""
    # A client may have trimmed the start, which moves the places that are looked at. So a shorter run is looked for.
    for place in range(len(text) - len(text) % _STEP, run - _STEP - 1, -_STEP):
        if unit := unit_before(text, place, run - _STEP):
            start, end = place - run + _STEP, place
            while start and text[start - 1] == text[start - 1 + unit]:
                start -= 1
            while end < len(text) and text[end] == text[end - unit]:
                end += 1
            if end - start >= run - _TRIMMED:
                return start + unit, end
    return None


def looping(where: str, text: str) -> IncompleteTurn:
    return IncompleteTurn(
        f"The model ran into a loop in its {where}.",
        Delta.LOOP,
        fragment=text[-2 * LONGEST_UNIT :],
        correction="Your last reply was stopped because it repeated itself without end. Do not repeat yourself.",
    )


def check_flood(calls: list[str]) -> None:
    for call, copies in Counter("".join(call.split()) for call in calls).most_common(1):
        if copies >= FLOOD:
            raise IncompleteTurn(
                f"The model made the same call {FLOOD} times or more.",
                Delta.CALL_FLOOD,
                fragment=call,
                correction="Your last reply was stopped because it repeated one call. Make each call once.",
            )
