"""Whether a place in Markdown text is quoted: in a code span, a fence, an indented block or a block quote."""

import re
from collections.abc import Iterator

from litellm_glm.strings import SLICE

# Each branch begins with a fixed character, which lets the search skip all others quickly.
_TOKEN = re.compile(
    r"\n[ \t]*+(?P<item>(?:[-+*]|\d{1,9}[.)])[ \t]++)?(?P<fence>`{3,}+(?![^\n`]*+`)|~{3,})(?P<info>[^\n]*)"
    r"|`(?P<more_ticks>`*)|\n[ \t\r]*+(?=\n)"
)
_QUOTED_LINE = re.compile(r" {4}| {0,3}[\t>]")


class Quoting:
    """Follows a text as it grows. Ask only where a tag begins, so that no run of backticks is split."""

    def __init__(self) -> None:
        self._unread: list[str] = []
        self._fence = self._span = ""
        self._line_is_quoted: bool | None = None

    def add(self, text: str) -> None:
        self._unread.append(text)

    def quoted(self) -> bool:
        return self.in_code() or bool(self._line_is_quoted)

    def in_fence(self) -> bool:
        return self.in_code() and bool(self._fence)

    def in_code(self) -> bool:
        text = "".join(self._unread)
        self._unread.clear()
        for token in _tokens(text):
            fence, ticks = token["fence"], token[0] if token["more_ticks"] is not None else ""
            if self._fence:
                if fence and fence.startswith(self._fence) and not (token["item"] or token["info"].strip()):
                    self._fence = ""
            elif fence:
                self._fence, self._span = fence, ""
            elif not ticks or ticks == self._span:  # a blank line ends a span too
                self._span = ""
            else:
                self._span = self._span or ticks
        if self._line_is_quoted is None or "\n" in text:
            self._line_is_quoted = bool(_QUOTED_LINE.match(text, text.rfind("\n") + 1))
        return bool(self._fence or self._span)


def _tokens(text: str) -> Iterator[re.Match[str]]:
    """A long text is searched some lines at a time. Its start counts as that of a line, but not of a blank one."""
    text, start = "\n" + text, 0
    while start < len(text):
        end = text.find("\n", start + SLICE) % (len(text) + 1)
        yield from (token for token in _TOKEN.finditer(text, start, end + 1) if token.start() or token["fence"])
        start = end
