"""What is stored, and under which key. Whatever a released version stored must still be found and read."""

import hashlib
import re
import sys
from dataclasses import dataclass

from litellm_glm.errors import LimitExceeded
from litellm_glm.schema import jsontext
from litellm_glm.strings import slices, squeezed

_PREFIX = "litellm_glm:v1"
_POINTER = re.compile(f"@({_PREFIX}:turn:[0-9a-f]{{32}})".encode())
_UNPORTABLE = re.compile(r"[^A-Za-z0-9_-]")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def portable(name: object) -> str:
    """An id or a name as it comes back through the Messages API, which allows fewer characters."""
    text = str(name or "")
    if text.isascii() and text.isidentifier():
        return text
    return "".join([_UNPORTABLE.sub("_", part) for part in slices(text)])


def turn_key(tenant: str, call_id: str, context: str) -> str:
    return f"{_PREFIX}:turn:{digest(tenant, call_id, context)}"


def mark_key(reasoning: str) -> str:
    """Says that a reasoning text is GLM's, and nothing else. It needs no tenant, as only its holder can compute it."""
    return f"{_PREFIX}:mark:{digest(squeezed(reasoning))}"


@dataclass(frozen=True)
class Record:
    """One delivered tool turn. It is written as JSON only to leave the process."""

    reasoning: str
    text: str
    calls: dict[str, list[str]]  # portable id: [name, arguments]
    shown: str  # the mark of the reasoning that the client saw, which may span several asks
    address: str = ""  # a digest of where it was written

    def __bytes__(self) -> bytes:
        return jsontext.encode(vars(self))

    def __sizeof__(self) -> int:
        calls = [part for id, call in self.calls.items() for part in (id, call, *call)]
        return sum(map(sys.getsizeof, (*vars(self).values(), *calls)))


Stored = bytes | Record


def pointed_key(stored: Stored) -> str | None:
    return found[1].decode() if isinstance(stored, bytes) and (found := _POINTER.fullmatch(stored)) else None


def read_record(stored: Stored) -> Record | None:
    """None for anything that we did not write: a shared store must not be able to fail a request."""
    if isinstance(stored, Record):
        return stored
    try:
        record = Record(**jsontext.decode(stored))
        sound = type(record.reasoning) is type(record.text) is type(record.shown) is str and all(
            type(name) is type(arguments) is str for name, arguments in record.calls.values()
        )
    except ValueError, TypeError, AttributeError, LimitExceeded:
        return None
    return record if sound else None
