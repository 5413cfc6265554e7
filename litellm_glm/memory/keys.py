"""The keys of each tool turn in one conversation.

A turn is stored under its own key, which holds enough of the conversation to tell it from any other. Each of its calls
has a looser key too, which points there. That finds the turn once the client has shortened or rearranged the history.
"""

import re
from typing import Any

from litellm_glm.core.request.content import part_text, split_think, text_of
from litellm_glm.errors import LimitExceeded
from litellm_glm.memory.records import digest, portable, turn_key
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.strings import squeezed

_SHORTEST_UNIQUE_ID = 16
_LONGEST_READ = 2**20  # characters of arguments. Longer ones are taken as they are spelled, which is much quicker.
_CLOCK_ID = re.compile(r"\D*\d{10,17}(\D\d{1,3})?")


class Keys:
    def __init__(self, runs: list[list[Json]], tenant: str, address: str) -> None:
        self._tenant, self._address = tenant, address
        self._first_seen: dict[str, int] = {}  # the run that each id first opened
        self._all_said = _RunningDigest(runs)
        self._prompts_said = _RunningDigest([[] if run[0]["role"] in ("assistant", "tool") else run for run in runs])

    def of_turn(self, calls: list[Json], run: int) -> str:
        """Ask in the order of the conversation. Tool results are costly to digest, so a long id stands in for them."""
        ids = [portable(call.get("id")) for call in calls]
        if self._looks_unique(ids[0], calls[0], run):
            context = self._prompts_said.before(run)
        else:
            context = digest(self._all_said.before(run), *map(_call_substance, calls))
        return turn_key(self._tenant, ",".join(ids), self._address + context)

    def of_call(self, call: Json, run: int) -> str:
        # An id such as call_0 or functions.search:0 recurs, so the conversation and the call must match too.
        id = portable(call.get("id"))
        context = "" if self._looks_unique(id, call, run) else digest(self._all_said.before(run), _call_substance(call))
        return turn_key(self._tenant, id, context)

    def pointing_to(self, calls: list[Json], run: int) -> list[str]:
        """The looser keys to write. An id that is a reading of the clock is long, and yet recurs, so it gets none."""
        ids = [portable(call.get("id")) for call in calls]
        return [self.of_call(call, run) for call, id in zip(calls, ids, strict=True) if not _CLOCK_ID.fullmatch(id)]

    def _looks_unique(self, id: str, call: Json, run: int) -> bool:
        name = portable((call.get("function") or {}).get("name"))
        return self._first_seen.setdefault(id, run) == run and len(id.replace(name, "", 1)) >= _SHORTEST_UNIQUE_ID


class _RunningDigest:
    """A digest of all before a run, computed only as far as it is needed."""

    def __init__(self, runs: list[list[Json]]) -> None:
        self._runs = runs
        self._digests = [""]

    def before(self, run: int) -> str:
        digests = self._digests
        for messages in self._runs[len(digests) - 1 : run]:
            digests.append(digest(digests[-1], *filter(None, map(_substance, messages))) if messages else digests[-1])
        return digests[run]


def _substance(message: Json) -> str:
    """What a message says, less what clients change from one request to the next: old reasoning, cache markers."""
    if message["role"] == "assistant":
        calls = map(_call_substance, message.get("tool_calls") or ())
        return squeezed(split_think(text_of(message))[1]) + "".join(calls)
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    media = [part | {"cache_control": None} for part in parts if isinstance(part, dict) and part_text(part) is None]
    return text_of(message).strip() + "".join([str(sorted(part.items())) for part in media])


def _call_substance(call: Json) -> str:
    function: dict[str, Any] = call.get("function") or {}
    arguments = function.get("arguments") or "{}"
    if isinstance(arguments, str) and len(arguments) > _LONGEST_READ:
        return f"{function.get('name')}{arguments}"
    try:
        meaning = jsontext.meaning_of_text(arguments) if isinstance(arguments, str) else jsontext.meaning(arguments)
    except ValueError, TypeError, RecursionError, LimitExceeded:
        meaning = ""
    return f"{function.get('name')}{meaning}"
