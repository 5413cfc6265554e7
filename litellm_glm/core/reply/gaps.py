"""Restores what vLLM's empty tokens held.

A token that ends inside a character is listed as empty, and only sometimes does a later one make up for it. Otherwise
its text is gone, ASCII too, and no U+FFFD need show that. The parser writes that text once the character is whole.
"""

import json

_HOLE = "\N{REPLACEMENT CHARACTER}"
_ASCII = "".join(map(chr, range(128)))
_REMEMBERED = 32  # characters, enough to tell where in the parser's text a gap begins


class GapFiller:
    def __init__(self) -> None:
        self.is_open = False
        self._raw = self._parsed = ""  # how each side ended

    def feed(self, tokens: list[str | None], parsed: str, *, is_json: bool) -> str | None:
        """One event's text, or None if it cannot be known. An empty token is None; `parsed` is the parser's part."""
        start = 0 if self.is_open else tokens.index(None) if None in tokens else len(tokens)
        before, after = ("".join(filter(None, part)) for part in (tokens[:start], tokens[start:]))
        if tokens:  # an end token has no text, so it closes no gap
            self.is_open = tokens[-1] is None or (start < len(tokens) and not after)
        if None in tokens[-1:] and _HOLE in parsed:
            return None  # the model's own U+FFFD, so this gap's text is not in the event that closes it
        if after and (_HOLE in after or after.isascii() or _count(parsed) > _count(before + after)):
            if (restored := self._restored(self._raw + before, after, parsed, is_json=is_json)) is None:
                return None
            after = restored
        self._raw, self._parsed = (
            (self._raw + before + after)[-_REMEMBERED:],
            (self._parsed + parsed)[-8 * _REMEMBERED :],
        )
        return before + after

    def _restored(self, before: str, after: str, parsed: str, *, is_json: bool) -> str | None:
        """The parser's text from the gap to its last character beyond ASCII. It knows nothing of tags."""
        doubtful, parsed = after.rstrip(_ASCII), parsed.rstrip(_ASCII)
        anchor = before.rpartition(">")[2][-_REMEMBERED:]
        if "<" in doubtful:
            return None
        for known in (anchor, anchor.lstrip()):
            known = json.dumps(known, ensure_ascii=False)[1:-1] if is_json else known
            # The parser may have held back some of what came before the gap.
            found = (self._parsed + parsed).find(known, max(0, len(self._parsed) - len(known)))
            if found >= 0 and (at := found + len(known) - len(self._parsed)) < len(parsed):
                try:
                    return (json.loads(f'"{parsed[at:]}"') if is_json else parsed[at:]) + after[len(doubtful) :]
                except ValueError:
                    return None
        return None


def _count(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
