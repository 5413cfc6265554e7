"""All that the commands print goes through here, so that no text can carry an escape, markup or a key."""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from litellm_glm.errors import redacted

type Cell = str | tuple[str, str]  # text, or text and its style
GOOD, WEAK, BAD = "green", "yellow", "red"

_WIDTH = 100
_LONG_KEY = 12
# Controls but the line feed, line separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Screen:
    """Results go to standard output; progress and errors go to standard error."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self._secrets: set[str] = set()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has every character
        self._out, self._err = _console(stderr=False), _console(stderr=True)

    def keep_secret(self, secret: str | None) -> None:
        if secret:
            self._secrets |= {secret, json.dumps(secret)[1:-1]}

    def redacted(self, text: str) -> str:
        return redacted(text, self._secrets)

    def holds_secret(self, text: str) -> bool:
        """A local server's key may be a plain word, such as "ollama", so a short one counts only as the whole text."""
        found = self.redacted(text) != text
        return found and any(key == text.strip() or (len(key) >= _LONG_KEY and key in text) for key in self._secrets)

    def say(self, text: str = "", style: str = "") -> None:
        """A paragraph, wrapped."""
        self._print(self._out, self._text((text, style)))

    def verbatim(self, text: str) -> None:
        """Lines to copy, which are never wrapped."""
        print(self._safe(text), flush=True)

    def table(
        self, heads: Sequence[str], *sections: Iterable[Sequence[Cell]], ratios: Sequence[int] = (), ruled: bool = False
    ) -> None:
        """`ratios` shares the width among the columns, and 0 keeps one unwrapped. `ruled` parts the sections."""
        table = Table(box=box.HORIZONTALS if ruled else box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.expand = bool(ratios)
        for index, head in enumerate(heads):
            ratio = ratios[index] if ratios else None
            table.add_column(self._text(head), overflow="fold", ratio=ratio or None, no_wrap=ratio == 0)
        for rows in sections:
            for row in rows:
                table.add_row(*map(self._text, row))
            table.add_section()
        self._print(self._out, table)

    def json(self, value: object, *, one_line: bool = False) -> None:
        print(self.redacted(json.dumps(value, indent=None if one_line else 2)), flush=True)

    def note(self, text: str = "") -> None:
        self._print(self._err, self._text(text))

    def line(self, text: str) -> None:
        """A note that is never wrapped."""
        self._err.print(self._text(text), soft_wrap=True)

    def error(self, message: str) -> None:
        self._err.print(self._text((f"Error: {message}", BAD)), soft_wrap=True)
        if self.as_json:
            self.json({"error": {"message": message}}, one_line=True)

    def spinner(self, text: str) -> AbstractContextManager[object]:
        """Shown only on a terminal."""
        return self._err.status(self._text(text)) if self._err.is_interactive else nullcontext()

    def progress(self, text: str) -> AbstractContextManager[object]:
        """A spinner on a terminal, and a line anywhere else."""
        if not self._err.is_interactive:
            self.note(text)
        return self.spinner(text)

    def _safe(self, text: str) -> str:
        return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], self.redacted(text))

    def _text(self, cell: Cell) -> Text:
        text, style = (cell, "") if isinstance(cell, str) else cell
        return Text(self._safe(text), style)

    def _print(self, console: Console, renderable: RenderableType) -> None:
        if console.is_terminal:
            console.print(renderable)
            return
        with console.capture() as capture:
            console.print(renderable)
        # Without the padding, so that piped output can be quoted.
        print("\n".join(line.rstrip() for line in capture.get().splitlines()), file=console.file, flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _console(*, stderr: bool) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    console.width = min(console.width, _WIDTH) if console.is_terminal else _WIDTH
    return console
