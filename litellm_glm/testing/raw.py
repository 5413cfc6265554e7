"""Replies that go out exactly as written."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Pause:
    """Silence. It ends early if the client hangs up."""

    seconds: float


@dataclass(frozen=True)
class Drop:
    """The connection closes in the middle of the response."""


DROP = Drop()
DONE = "[DONE]"
KEEP_ALIVE = b": keep-alive\n\n"

type Event = Json | str | bytes | Pause | Drop | Callable[[], object]


@dataclass(frozen=True)
class Body:
    """One plain response. Bytes go as they are, anything else as JSON."""

    content: object
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0  # seconds before the status line
    dropped: bool = False  # the connection closes after half of the content


@dataclass(frozen=True)
class Events:
    """One event stream. A dict or string is a `data:` frame, bytes go as they are, and a callable is called in turn."""

    events: Iterable[Event]
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0  # seconds before the status line


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_written(value: object) -> str:
    """As GLM's template writes an argument: a string raw, and all else as JSON."""
    return value if isinstance(value, str) else to_json(value)


def to_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape
