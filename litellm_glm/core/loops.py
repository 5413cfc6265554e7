"""Finds a loop: one unit of text, repeated exactly. Looser tests have tripped on tables, SVG and batches of edits."""

from collections import Counter

from litellm_glm.catalog.deltas import Delta
from litellm_glm.errors import IncompleteTurn
from litellm_glm.strings import squeezed

LONGEST_UNIT = 1024  # characters, here and below
REASONING_RUN = 8192
ANSWER_RUN = 65_536  # of text or arguments, where a long run may be what was asked for
FLOOD = 16  # copies of one call in one reply
_TRIMMED = 16  # white space that a client may have taken off the end of a loop
_PROBED = 2 * LONGEST_UNIT
_STEP = 1024  # a text is looked at only at multiples of this, so the result does not depend on how it was split


def unit_before(text: str, end: int, run: int) -> int:
    """The length of the unit that the `run` characters before `end` repeat, or 0."""
    unit = _last_unit(text, end) if end >= run else 0
    return unit if unit and text[end - run + unit : end] == text[end - run : end - unit] else 0


def _last_unit(text: str, end: int) -> int:
    """The only unit that a run over the `_PROBED` characters before `end` can have, or 0 if none can cover them."""
    # If the run has a unit, the nearest earlier copy of its last characters lies exactly one unit back.
    probe = end - LONGEST_UNIT
    copy = text.rfind(text[probe:end], probe - LONGEST_UNIT, end - 1)
    return probe - copy if copy >= 0 else 0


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
        end = len(tail) + self._until_check
        while end <= len(tail):
            if not _last_unit(tail, end):
                end += self._run - _PROBED
            elif unit_before(tail, end, self._run):
                return end - len(tail) + len(text)
            end += _STEP
        self._tail, self._until_check = [tail[-self._run :]], end - len(tail)
        return None


def last_loop(text: str, run: int) -> tuple[int, int] | None:
    """Where the last loop of a whole text starts to repeat its unit, and where it ends."""
    # A client may have trimmed the start, which moves the places that are looked at. So a shorter run is looked for.
    place, shorter = len(text) - len(text) % _STEP, run - _STEP
    while place >= shorter:
        if not _last_unit(text, place - shorter + _PROBED):
            place -= shorter - _PROBED
        elif unit := unit_before(text, place, shorter):
            start = place - shorter
            start -= _agreeing(text, start, start + unit, forward=False)
            end = place + _agreeing(text, place - unit, place, forward=True)
            if end - start >= run - _TRIMMED:
                return start + unit, end
        place -= _STEP
    return None


def _agreeing(text: str, early: int, late: int, *, forward: bool) -> int:
    """For how many characters the text is the same from two places on, or back."""
    count, size, room = 0, _STEP, len(text) - late if forward else early
    while size := min(size, room - count):
        shift = count if forward else -count - size
        if text[early + shift : early + shift + size] == text[late + shift : late + shift + size]:
            count += size
        else:
            size //= 2
    return count


def looping(where: str, text: str) -> IncompleteTurn:
    return IncompleteTurn(
        f"The model ran into a loop in its {where}.",
        Delta.LOOP,
        fragment=text[-2 * LONGEST_UNIT :],
        correction="Your last reply was stopped because it repeated itself without end. Do not repeat yourself.",
    )


def check_flood(calls: list[str]) -> None:
    for call, copies in Counter(map(squeezed, calls if len(calls) >= FLOOD else ())).most_common(1):
        if copies >= FLOOD:
            raise IncompleteTurn(
                f"The model made the same call {FLOOD} times or more.",
                Delta.CALL_FLOOD,
                fragment=call,
                correction="Your last reply was stopped because it repeated one call. Make each call once.",
            )
