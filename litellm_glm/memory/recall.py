"""Which remembered turns a conversation holds, and the keys to remember its next one under. No I/O."""

import json
from collections.abc import Mapping
from itertools import groupby

from litellm_glm import jsontext
from litellm_glm.errors import LimitExceeded
from litellm_glm.jsontext import Json
from litellm_glm.memory.records import digest, pointed_key, read_record, turn_key
from litellm_glm.memory.restore import restore_arguments, restore_turn
from litellm_glm.request.content import part_text, squeezed, text_of

_SHORTEST_UNIQUE_ID = 16


class Recall:
    def __init__(self, messages: list[Json], tenant: str) -> None:
        self.hits = self.misses = 0
        self._tenant = tenant
        self._runs = [list(run) for _, run in groupby(messages, lambda message: message["role"] == "assistant")]
        self._conversations = [""]  # a digest of all before each run, computed only as far as it is needed
        self._found: dict[str, bytes] = {}
        self._keys: dict[int, str] = {}
        for at, run in enumerate(self._runs):
            calls = [message["tool_calls"][0] for message in run if message.get("tool_calls")]
            if calls and run[0]["role"] == "assistant":
                self._keys[at] = self._key(calls[0], at)
        self._asked: set[str] = set()
        self.wanted = list(dict.fromkeys(self._keys.values()))

    def supply(self, found: Mapping[str, bytes]) -> None:
        """Take what the store had of `wanted`. More is wanted only if the client left out a turn's first call."""
        self._asked.update(self.wanted)
        self._found.update(found)
        self.wanted = [key for key in map(pointed_key, found.values()) if key and key not in self._asked]

    def restored(self) -> list[Json]:
        messages: list[Json] = []
        restored: set[str] = set()
        for at, run in enumerate(self._runs):
            if key := self._keys.get(at):
                key = pointed_key(self._found.get(key, b"")) or key
                record = read_record(self._found[key]) if key in self._found else None
                if record is None:
                    self.misses += 1
                elif key in restored:  # the client put each call of one turn before its own result
                    run = [restore_arguments(message, record) for message in run]
                else:
                    self.hits += 1
                    restored.add(key)
                    run = restore_turn(run, record)
            messages += run
        return messages

    def keys_for(self, calls: list[Json]) -> list[str]:
        """The keys that these calls will be looked up under once they have joined the conversation."""
        return [self._key(call, len(self._runs)) for call in calls]

    def _key(self, call: Json, run: int) -> str:
        id, function = str(call.get("id") or ""), call.get("function") or {}
        name = str(function.get("name"))
        # An id such as call_0 or functions.search:0 recurs, so the conversation and the call must match too.
        if len(id) >= _SHORTEST_UNIQUE_ID and f"{name}:" not in id:
            return turn_key(self._tenant, id, "")
        return turn_key(self._tenant, id, digest(self._conversation(run), name, _meaning(function.get("arguments"))))

    def _conversation(self, run: int) -> str:
        while len(self._conversations) <= run:
            # The model's own turns are left out: clients do not send them back the same way twice.
            said = [m for m in self._runs[len(self._conversations) - 1] if m["role"] != "assistant"]
            before = self._conversations[-1]
            self._conversations.append(digest(before, *map(_substance, said)) if said else before)
        return self._conversations[run]


def _substance(message: Json) -> str:
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    return squeezed(text_of(message)) + "".join([str(part) for part in parts if part_text(part) is None])


def _meaning(arguments: object) -> str:
    try:
        value = jsontext.parse(arguments) if isinstance(arguments, str) else arguments
        return json.dumps(value, sort_keys=True)
    except (ValueError, TypeError, LimitExceeded):
        return ""
