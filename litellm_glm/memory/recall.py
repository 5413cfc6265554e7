"""Which remembered turns a conversation holds, and the keys to remember its next one under. No I/O."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from litellm_glm.memory.keys import Keys
from litellm_glm.memory.records import Record, Stored, mark_key, pointed_key, read_record
from litellm_glm.memory.restore import restore_arguments, restore_turn
from litellm_glm.schema.jsontext import Json


class Recall:
    def __init__(self, messages: list[Json], tenant: str) -> None:
        self.hits = self.misses = 0
        # A client may split one turn into several messages, so a turn is a run of assistant messages.
        self._runs = [list(run) for _, run in groupby(messages, itemgetter("role"))]
        self._keys = Keys(self._runs, tenant)
        self._turns: dict[int, str] = {}
        self._records: dict[str, Record] = {}
        for at, run in enumerate(self._runs):
            for message in run if run[0]["role"] == "assistant" else ():
                if calls := message.get("tool_calls"):
                    self._turns[at] = self._keys.of(calls[0], at)
                    break
        self._rounds = _look_up(self._runs, self._turns, self._records)
        self.wanted = next(self._rounds)

    def supply(self, found: Mapping[str, Stored]) -> None:
        """Take what the store had of `wanted`. Only an unusual history then wants more."""
        self.wanted = self._rounds.send(found)

    def restored(self) -> list[Json]:
        messages: list[Json] = []
        restored: set[str] = set()
        for at, run in enumerate(self._runs):
            if key := self._turns.get(at):
                if (record := self._records.get(key)) is None:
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
        continues_run = bool(self._runs) and self._runs[-1][0]["role"] == "assistant"
        return [self._keys.of(call, len(self._runs) - continues_run) for call in calls]


def _look_up(
    runs: list[list[Json]], turns: dict[int, str], records: dict[str, Record]
) -> Generator[list[str], Mapping[str, Stored], None]:
    """Fills `records`. It yields the keys for each trip to the store, and is sent what was found."""
    found = yield list(turns.values())

    # A turn that no longer opens with its first call leads to a pointer.
    pointed = {at: first for at, key in turns.items() if (first := pointed_key(found.get(key, b"")))}
    unread = set(pointed.values()).difference(turns.values())
    turns.update(pointed)
    if unread:
        found = {**found, **(yield list(unread))}
    records.update({key: record for key, stored in found.items() if (record := read_record(stored))})

    # After a retry or fallback within one stream, the client holds the failed request's reasoning too.
    longer: dict[str, tuple[str, str]] = {}
    for at, key in turns.items():
        for message in runs[at]:
            if key in records and (failed := _before(message.get("reasoning_content"), records[key])):
                longer[mark_key(failed)] = key, mark_key(message["reasoning_content"])
    for mark in (yield list(longer)) if longer else ():
        key, seen = longer[mark]
        records[key] = replace(records[key], shown=seen)
    yield []


def _before(copy: object, record: Record) -> str:
    """What the client's copy has in front of the remembered reasoning."""
    if not isinstance(copy, str) or copy == record.reasoning:
        return ""
    copy, ours = copy.strip(), record.reasoning.strip()
    front = copy.removesuffix(ours) if copy.endswith(ours) else ""
    return front if front and mark_key(copy) != record.shown else ""
