"""What is stored, and under which key. A change to either needs a new version in the prefix."""

import hashlib
import json
from dataclasses import dataclass

from litellm_glm import jsontext
from litellm_glm.request.content import squeezed

_PREFIX = "litellm_glm:v1"
_POINTER = b"@"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def turn_key(tenant: str, call_id: str, context: str) -> str:
    return f"{_PREFIX}:turn:{digest(tenant, call_id, context)}"


def mark_key(reasoning: str) -> str:
    """Says that a reasoning text is GLM's, and nothing else. It needs no tenant, as only its holder can compute it."""
    return f"{_PREFIX}:mark:{digest(squeezed(reasoning))}"


@dataclass(frozen=True)
class Record:
    """One delivered tool turn."""

    reasoning: str
    text: str
    calls: dict[str, list[str]]  # id: [name, arguments]
    shown: str  # the mark of the reasoning that the client saw, which may span several tries

    def entries(self, keys: list[str]) -> dict[str, bytes]:
        """The turn under its first call's key, and a pointer to that under the others."""
        first, *others = keys
        return dict.fromkeys(others, _POINTER + first.encode()) | {first: jsontext.encode(vars(self))}


def pointed_key(stored: bytes) -> str | None:
    return stored[1:].decode(errors="replace") if stored.startswith(_POINTER) else None


def read_record(stored: bytes) -> Record | None:
    """None for anything that we did not write: a shared store must not be able to fail a request."""
    try:
        record = Record(**json.loads(stored))
        texts = [record.reasoning, record.text, record.shown]
        texts += [text for name, arguments in record.calls.values() for text in (name, arguments)]
    except (ValueError, TypeError, AttributeError):
        return None
    return record if all(isinstance(text, str) for text in texts) else None
