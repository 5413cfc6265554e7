"""Which remembered turns a conversation holds, and the keys to remember its next one under. No I/O."""

from collections import defaultdict
from collections.abc import Generator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter

from litellm_glm.core.request.content import reasoning_of, text_of
from litellm_glm.memory.keys import Keys
from litellm_glm.memory.records import Record, Stored, digest, mark_key, pointed_key, read_record
from litellm_glm.memory.restore import restore_turn
from litellm_glm.schema.jsontext import Json


class Recall:
    def __init__(self, messages: list[Json], tenant: str, address: str) -> None:
        self.hits = self.misses = 0
        self._address = digest(address)
        self._messages = messages
        # A client may split one turn into several messages, so a turn is a run of assistant messages.
        self._runs = [list(run) for _, run in groupby(messages, itemgetter("role"))]
        self._keys = Keys(self._runs, tenant, self._address)
        self._records: dict[str, Record] = {}
        self._trips = self._look_up()

    @cached_property
    def wanted(self) -> list[str]:
        """The keys to read next. The first look at this digests the conversation, so a driver may choose where."""
        return next(self._trips)

    @cached_property
    def _turns(self) -> dict[int, str]:
        """The key of each run that has calls."""
        return {
            at: self._keys.of_turn(calls, at)
            for at, run in enumerate(self._runs)
            if run[0]["role"] == "assistant" and (calls := _calls_in(run))
        }

    @property
    def has_added(self) -> bool:
        """Whether the restored conversation says more than the client's."""
        return _length(list(chain(*self._runs))) > _length(self._messages)

    def supply(self, found: Mapping[str, Stored]) -> None:
        """Take what the store had of `wanted`. Only an unusual history then wants more."""
        self.wanted = self._trips.send(found)

    def restored(self) -> list[Json]:
        # Some clients put each call of a turn before its own result, so one record may cover several runs.
        places: defaultdict[str, list[int]] = defaultdict(list)
        for at, key in self._turns.items():
            places[key].append(at)
        runs = self._runs = list(self._runs)  # the keys go on reading the client's own
        for key, ats in places.items():
            record = self._records.get(key)
            if record and (restored := restore_turn([runs[at] for at in ats], record)):
                self.hits += 1
                for at, run in zip(ats, restored, strict=True):
                    runs[at] = run
            else:
                self.misses += 1
        return list(chain(*runs))

    def entries_for(self, record: Record, calls: list[Json]) -> dict[str, Stored]:
        """What to store so that this turn is found once it has joined the conversation."""
        run = len(self._runs) - (bool(self._messages) and self._messages[-1]["role"] == "assistant")
        _ = self._turns  # keys are asked for in the order of the conversation
        key = self._keys.of_turn(calls, run)
        pointers = dict.fromkeys(self._keys.pointing_to(calls, run), f"@{key}".encode())
        return {**pointers, key: replace(record, address=self._address)}

    def _look_up(self) -> Generator[list[str], Mapping[str, Stored]]:
        """Fills `_records`. It yields the keys for each trip to the store, and is sent what was found."""
        turns, records = self._turns, self._records
        found = dict((yield list(turns.values())))

        loose = {at: self._keys.of_call(_calls_in(self._runs[at])[0], at) for at in turns if turns[at] not in found}
        if loose:
            found |= yield list(loose.values())
            turns |= {at: pointed_key(found.get(key, b"")) or key for at, key in loose.items()}
            if unread := set(turns.values()).difference(found, loose.values()):
                found |= yield list(unread)
        for key in turns.values():
            # A record without an address was stored by a version that kept none.
            if key in found and (record := read_record(found[key])) and record.address in (self._address, ""):
                records[key] = record

        # After a retry or fallback within one stream, the client holds the failed request's reasoning too.
        longer: dict[str, tuple[str, str]] = {}
        for at, key in turns.items():
            for message in self._runs[at] if key in records else ():
                if "reasoning_content" in message and (failed := _before(message["reasoning_content"], records[key])):
                    longer[mark_key(failed)] = key, mark_key(message["reasoning_content"])
        for mark in (yield list(longer)) if longer else ():
            key, seen = longer[mark]
            records[key] = replace(records[key], shown=seen)
        yield []


def _calls_in(run: list[Json]) -> list[Json]:
    return [call for message in run for call in message.get("tool_calls") or ()]


def _length(messages: list[Json]) -> int:
    return sum(len(reasoning_of(each)) + len(text_of(each)) for each in messages if each["role"] == "assistant")


def _before(copy: object, record: Record) -> str:
    """What the client's copy has in front of the remembered reasoning."""
    if not isinstance(copy, str) or copy == record.reasoning:
        return ""
    copy, ours = copy.strip(), record.reasoning.strip()
    front = copy.removesuffix(ours) if copy.endswith(ours) else ""
    return front if front and mark_key(copy) != record.shown else ""
