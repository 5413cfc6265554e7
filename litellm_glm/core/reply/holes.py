"""Restores the characters that a server's tokens lost.

vLLM and Ollama give a token's bytes after making them valid text, so a character that is split over tokens comes as
U+FFFD. Their parsers get such characters right, and damage only ASCII: white space, tags, quotes and digits. So the
runs of other characters are the same on both sides, in the same order.
"""

import re

_HOLE = "\N{REPLACEMENT CHARACTER}"
_LONGEST_RUN = 1024  # tokens
_RUN = re.compile(r"([^\x00-\x7f]+)")


class _Runs:
    """The runs of characters beyond ASCII in a text that grows."""

    def __init__(self) -> None:
        self.ended: list[str] = []
        self.open: list[str] = []

    def add(self, part: str) -> None:
        """`part` is all ASCII, or has none."""
        if not part.isascii():
            self.open.append(part)
        elif part and self.open:
            self.ended.append("".join(self.open))
            self.open = []


class HoleFiller:
    def __init__(self) -> None:
        self.is_stuck = False  # in a run that does not end, as in a loop of emoji
        self._raw, self._parsed = _Runs(), _Runs()
        self._field: object = None  # where the parser last wrote
        self.has_filled = False
        self._disagrees = False  # with the parser, about a whole run: no later hole can be filled
        self._agreed = 0  # how many runs have been compared
        self._waiting: list[str] = []  # the raw text from a hole on, in parts
        self._passed = 0  # how many of those have been dealt with

    @property
    def has_holes(self) -> bool:
        return bool(self._waiting)

    @property
    def runs_differ(self) -> bool:
        """Whether the parser added a run, as for an escape in JSON, or dropped one. Either moves all after it."""
        ours, theirs = (len(runs.ended) + bool(runs.open) for runs in (self._raw, self._parsed))
        return theirs != ours and not self._waiting

    def hear(self, field: object, parsed: str) -> None:
        """Take what the parser wrote. A run does not go on from one field to the next."""
        if field != self._field:
            self._parsed.add(" ")
            self._field = field
        for part in _RUN.split(parsed):
            self._parsed.add(part)

    def feed(self, raw: str, *, last: bool) -> str:
        """The raw text that is now whole."""
        if not self._waiting and _HOLE not in raw:
            for part in _RUN.split(raw):
                self._raw.add(part)
            return raw
        if last:
            self._parsed.add(" ")
        self._waiting += filter(None, _RUN.split(raw))
        return self._release(last=last)

    def _release(self, *, last: bool) -> str:
        waiting = self._waiting
        released: list[str] = []
        while self._passed < len(waiting):
            end = self._passed + 1
            part = waiting[self._passed]
            if _HOLE in part:
                end = next((at for at in range(end, len(waiting)) if waiting[at].isascii()), len(waiting))
                self.is_stuck = end - self._passed > _LONGEST_RUN
                filled = self._filled("".join(waiting[self._passed : end])) if last or end < len(waiting) else None
                if filled is None:
                    return "".join(released)
                part, self.has_filled = filled, True
            self._raw.add(part)
            released.append(part)
            self._passed = end
        self._waiting, self._passed = [], 0
        return "".join(released)

    def _filled(self, rest: str) -> str | None:
        """The rest of the open run, from the parser's. None unless both sides have agreed on everything so far."""
        ours, theirs = self._raw.ended, self._parsed.ended
        if len(theirs) <= len(ours) or self._disagrees:
            return None
        self._disagrees = True
        while self._agreed < len(ours) and ours[self._agreed] == theirs[self._agreed]:
            self._agreed += 1
        begun, run = "".join(self._raw.open), theirs[len(ours)]
        first, *between, final = (begun + rest).split(_HOLE)
        if self._agreed < len(ours) or not (run.startswith(first) and run.endswith(final)):
            return None
        at = len(first)
        for known in between:
            if (at := run.find(known, at)) < 0:
                return None
            at += len(known)
        self._disagrees = False
        return run[len(begun) :]
