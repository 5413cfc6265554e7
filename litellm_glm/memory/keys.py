"""The key of each call in one conversation."""

import json
from typing import Any

from litellm_glm.core.request.content import part_text, split_think, squeezed, text_of
from litellm_glm.memory.records import digest, portable, turn_key
from litellm_glm.schema.jsontext import Json

_SHORTEST_UNIQUE_ID = 16


class Keys:
    """Ask in the order of the conversation."""

    def __init__(self, runs: list[list[Json]], tenant: str) -> None:
        self._runs, self._tenant = runs, tenant
        self._first_seen: dict[str, int] = {}
        self._digested, self._conversation = 0, ""

    def of(self, call: Json, run: int) -> str:
        id, function = portable(call.get("id")), call.get("function") or {}
        name = portable(function.get("name"))
        is_new = self._first_seen.setdefault(id, run) == run
        if is_new and len(id.replace(name, "", 1)) >= _SHORTEST_UNIQUE_ID:
            return turn_key(self._tenant, id, "")
        # An id such as call_0 or functions.search:0 recurs, so the conversation and the call must match too.
        return turn_key(self._tenant, id, digest(self._before(run), _call_substance(call)))

    def _before(self, run: int) -> str:
        """A digest of all before a run, computed only as far as it is needed."""
        for messages in self._runs[self._digested : run]:
            self._conversation = digest(self._conversation, *filter(None, map(_substance, messages)))
        self._digested = run
        return self._conversation


def _substance(message: Json) -> str:
    """What a message says, less what clients change from one request to the next: old reasoning, cache markers."""
    if message["role"] == "assistant":
        calls = map(_call_substance, message.get("tool_calls") or ())
        return squeezed(split_think(text_of(message))[1]) + "".join(calls)
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    media = [part | {"cache_control": None} for part in parts if isinstance(part, dict) and part_text(part) is None]
    return text_of(message).strip() + "".join([str(sorted(part.items())) for part in media])


def _number(spelling: str) -> float:
    value = float(spelling)
    return int(value) if value.is_integer() else value  # JavaScript writes 1.0 back as 1


_read = json.JSONDecoder(parse_float=_number).decode
_write = json.JSONEncoder(sort_keys=True).encode


def _call_substance(call: Json) -> str:
    function: dict[str, Any] = call.get("function") or {}
    arguments = function.get("arguments") or "{}"
    try:
        meaning = _write(_read(arguments if isinstance(arguments, str) else _write(arguments)))
    except (ValueError, TypeError, RecursionError):
        meaning = ""
    return f"{function.get('name')}{meaning}"
