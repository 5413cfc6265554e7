"""Work on texts that may be long, or many."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

SLICE = 2**16  # characters. No other thread runs during one call of `re` or `str`, so none is given much more.


def slices(text: str) -> Iterable[str]:
    """At least one."""
    return (text,) if len(text) <= SLICE else (text[at : at + SLICE] for at in range(0, len(text), SLICE))


def squeezed(text: str) -> str:
    """Text with white space set aside, for comparing."""
    return "".join(["".join(part.split()) for part in slices(text)])


class Lexicon:
    """Strings that are looked up by how they begin or end, in a time that hardly depends on their number."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words)
        self._sorted = sorted(self.words)
        self._lengths = sorted(set(map(len, self.words)))

    def __contains__(self, word: object) -> bool:
        return word in self.words

    def has_start(self, start: str) -> bool:
        return next(self.starting_with(start), None) is not None

    def starting_with(self, start: str) -> Iterator[str]:
        at = bisect_left(self._sorted, start)
        while at < len(self._sorted) and self._sorted[at].startswith(start):
            yield self._sorted[at]
            at += 1

    def longest_start_of(self, text: str) -> str:
        return next((text[:length] for length in self._lengths_within(text) if text[:length] in self.words), "")

    def ends_of(self, text: str) -> Iterator[str]:
        return (end for length in self._lengths_within(text) if (end := text[len(text) - length :]) in self.words)

    def _lengths_within(self, text: str) -> Iterator[int]:
        return reversed(self._lengths[: bisect_left(self._lengths, len(text) + 1)])
