"""The events of one reply, sorted into a draft for each choice and the facts about the reply as a whole."""

from collections.abc import Callable, Iterable

from litellm_glm.deltas import Delta
from litellm_glm.errors import GLMError, LimitExceeded, StreamAssemblyError, UnsupportedProtocolShape
from litellm_glm.jsontext import Json
from litellm_glm.limits import MAX_CHOICES, MAX_TURN_CHARS
from litellm_glm.refusals import error_in
from litellm_glm.reply.draft import REASONING, TEXT, Draft
from litellm_glm.request.plan import Plan

_ROUTINE_FIELDS = frozenset({"id", "object", "created", "model", "choices"})
_HEAD_FIELDS = {"id": str, "created": int, "model": str, "system_fingerprint": str, "service_tier": str}
_EXTRA_FIELDS = ("request_id", "web_search", "content_filter", "provider")
_TOKEN_COUNTS = ("prompt_tokens", "completion_tokens")
_TOKEN_DETAILS = ("prompt_tokens_details", "completion_tokens_details")


class Reading:
    def __init__(self, plan: Plan, met: set[Delta], refusal: Callable[[object], GLMError], *, batch: bool) -> None:
        self.drafts: dict[int, Draft] = {}
        self.head: Json = {}
        self.extras: Json = {}
        self._plan, self._met, self._refusal, self._batch = plan, met, refusal, batch
        self._usage: Json | None = None
        self._id: object = None
        self._id_is_steady = False  # some gateways give every chunk a new one

    @property
    def first(self) -> Draft | None:
        return next(iter(self.drafts.values()), None)

    @property
    def size(self) -> int:
        return sum([draft.size + bool(draft.finish) for draft in self.drafts.values()])

    @property
    def usage(self) -> Json | None:
        """The last usage that the host reported, with nothing in it but counts."""
        if self._usage is None:
            return None
        usage: Json = {name: _counts(self._usage).get(name, 0) for name in _TOKEN_COUNTS}
        usage["total_tokens"] = _counts(self._usage).get("total_tokens") or sum(usage.values())
        return usage | {name: counts for name in _TOKEN_DETAILS if (counts := _counts(self._usage.get(name)))}

    def take(self, events: Iterable[Json]) -> None:
        drafts = self.drafts
        try:
            for event in events:
                if event.get("id") == self._id and event.keys() <= _ROUTINE_FIELDS and self.head:
                    self._id_is_steady = True
                else:
                    self._take_facts(event)
                choices = event.get("choices") or ()
                if not isinstance(choices, (list, tuple)):
                    raise UnsupportedProtocolShape("choices is not a list.", Delta.REPLY_UNREADABLE, fragment=event)
                for position, choice in enumerate(choices):
                    if not isinstance(choice, dict):
                        raise UnsupportedProtocolShape(
                            "A choice is not an object.", Delta.REPLY_UNREADABLE, fragment=event
                        )
                    if choice.get("error"):
                        raise self._refusal(choice["error"])
                    index = choice.get("index")
                    index = index if isinstance(index, int) else position
                    (drafts.get(index) or self._begin(index)).take(choice)
        finally:
            for draft in drafts.values():
                draft.flush()
        if self.size > MAX_TURN_CHARS:
            raise LimitExceeded(f"The turn is longer than {MAX_TURN_CHARS:,} characters.")

    def _begin(self, index: int) -> Draft:
        if len(self.drafts) == MAX_CHOICES:
            raise LimitExceeded(f"The reply has more than {MAX_CHOICES} choices.")
        draft = self.drafts[index] = Draft(self._plan, self._met, batch=self._batch)
        return draft

    def _take_facts(self, event: Json) -> None:
        if isinstance(usage := event.get("usage"), dict) and usage:
            self._usage = usage
        if error := error_in(event):
            raise self._refusal(error)
        if event.get("id") == self._id and self.head:
            self._id_is_steady = True
        else:
            self._take_new_id(event)
        if "choices" in event and not self.drafts:
            self.head = {name: event[name] for name, kind in _HEAD_FIELDS.items() if type(event.get(name)) is kind}
            self.head.setdefault("id", "")
        for name in _EXTRA_FIELDS:
            if event.get(name):
                self.extras[name] = event[name]

    def _take_new_id(self, event: Json) -> None:
        choices = event.get("choices")
        if not event.get("id") or not isinstance(choices, list):
            return
        deltas = [choice.get("delta") for choice in choices if isinstance(choice, dict)]
        writes = any(isinstance(delta, dict) and (delta.get(TEXT) or delta.get(REASONING)) for delta in deltas)
        first = self.first
        if writes and self._id and first and (self._id_is_steady or first.finish):
            raise StreamAssemblyError("A second response continues the first.", Delta.STREAM_SPLICED, fragment=event)
        if writes or not first:
            self._id, self._id_is_steady = event["id"], False


def _counts(usage: object) -> dict[str, int]:
    fields = usage.items() if isinstance(usage, dict) else ()
    return {name: count for name, count in fields if type(count) is int and count >= 0}
