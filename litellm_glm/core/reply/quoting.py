"""Whether a place in Markdown text is quoted: in a code span, a fence, an indented block or a block quote."""

import re

_TOKEN = re.compile(
    r"^[ \t]*(?P<item>(?:[-+*]|\d{1,9}[.)])[ \t]+)?(?P<fence>`{3,}(?![^\n`]*`)|~{3,})(?P<info>[^\n]*)"
    r"|(?P<ticks>`+)|\n[ \t\r]*(?=\n)",
    re.MULTILINE,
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
        for token in _TOKEN.finditer(text):
            fence, ticks = token["fence"], token["ticks"]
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
