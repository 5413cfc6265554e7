"""The text of a file or of standard input, and the JSON values in it."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from litellm_glm.cli.exits import Stop
from litellm_glm.errors import quoted
from litellm_glm.schema.jsontext import Number

MAX_BYTES = 64 * 2**20
DONE = "[DONE]"

_DECODER = json.JSONDecoder(parse_float=Number)
_VALUE_START = re.compile(r"\S")


@dataclass(frozen=True)
class Value:
    parsed: object
    start: int
    end: int


@dataclass(frozen=True)
class Source:
    name: str
    text: str  # without a BOM, and with every line ending as a line feed

    @classmethod
    def read(cls, path: str) -> Source:
        name = "standard input" if path == "-" else path
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise Stop("Name a file, or pipe a reply into this command.")
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise Stop(f"{name}: {error.strerror}.") from None
        if len(content) > MAX_BYTES:
            raise Stop(f"{name}: it is larger than {MAX_BYTES // 2**20} MiB. Give one reply at a time.")
        try:
            text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise Stop(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
        if not text.strip():
            raise Stop(f"{name}: it is empty.")
        return cls(name, text)

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def problem(self, offset: int, cause: str) -> Stop:
        return Stop(f"{self.name}, line {self.line_at(offset)}: {cause}")

    def values(self) -> Iterator[Value]:
        """One value, or many in a row as in JSON Lines, where `[DONE]` may stand for one."""
        end = 0
        while found := _VALUE_START.search(self.text, end):
            start = found.start()
            parsed, end = (DONE, start + len(DONE)) if self.text.startswith(DONE, start) else self._value_at(start)
            yield Value(parsed, start, end)

    def _value_at(self, start: int) -> tuple[object, int]:
        try:
            return _DECODER.raw_decode(self.text, start)
        except json.JSONDecodeError as error:
            raise self._not_json(error, start) from None
        except RecursionError:
            raise self.problem(start, "the JSON is nested too deeply.") from None
        except ValueError:
            raise self.problem(start, "a number has too many digits.") from None

    def _not_json(self, error: json.JSONDecodeError, start: int) -> Stop:
        if error.pos == start:
            line = self.text[start : start + 100].partition("\n")[0]
            return self.problem(start, f"expected JSON or a data: line, but found {quoted(line, 40)}.")
        if not self.text[error.pos :].strip():
            return self.problem(start, "the JSON that starts here is cut short.")
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        origin = f" The value starts on line {first}." if (first := self.line_at(start)) != error.lineno else ""
        return self.problem(error.pos, f"invalid JSON at column {error.colno}: {cause}.{origin}")
