"""The events of one reply, sorted into a draft for each choice and the facts about the reply as a whole."""

from collections.abc import Callable, Iterable

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.hosts import RawText
from litellm_glm.catalog.limits import MAX_CHOICES, MAX_TURN_CHARS
from litellm_glm.core.reply.draft import Draft, has_output
from litellm_glm.core.reply.refusal import error_in
from litellm_glm.core.request.plan import Plan
from litellm_glm.core.usage import Usage, stated_usage
from litellm_glm.errors import GLMError, LimitExceeded, StreamAssemblyError, UnsupportedProtocolShape
from litellm_glm.schema.jsontext import Json

_ROUTINE_FIELDS = frozenset({"id", "object", "created", "model", "choices"})
_HEAD_FIELDS = {"id": str, "created": int, "model": str, "system_fingerprint": str, "service_tier": str}
_EXTRA_FIELDS = ("request_id", "web_search", "content_filter", "provider")


class Reading:
    def __init__(self, plan: Plan, raw: RawText | None, *, witnessed: bool) -> None:
        self.raw = raw  # how the model's own words were asked for
        self.drafts: dict[int, Draft] = {}
        self.first: Draft | None = None
        self.size = 0  # grows with every payload
        self.head: Json = {}
        self.extras: Json = {}
        self._plan, self._witnessed = plan, witnessed
        self._usage: Json | None = None  # read only when it is needed: some hosts repeat it on every event
        self._id: object = None
        self._id_is_steady = False  # some gateways give every chunk a new one
        self._writers = 0  # how many ids output has come under

    @property
    def usage(self) -> Usage | None:
        """The last that the host reported."""
        return stated_usage(self._usage) if self._usage else None

    @property
    def finished(self) -> bool:
        """Whether every choice is known to be whole, so that the rest of the stream can be done without."""
        counted = self._usage is not None
        return bool(self.drafts) and all(draft.ending.is_final(counted=counted) for draft in self.drafts.values())

    def take(self, events: Iterable[Json], refusal: Callable[[object], GLMError]) -> None:
        """`refusal` is the ask's. To keep it would make a cycle, and the whole request would wait for the collector."""
        drafts = self.drafts
        try:
            for event in events:
                if not (self.head and event.keys() <= _ROUTINE_FIELDS):
                    self._take_facts(event, refusal)
                if (id := event.get("id")) and not (id == self._id and self._id_is_steady):
                    self._follow_id(id, event)
                choices = event.get("choices") or ()
                if not isinstance(choices, (list, tuple)):
                    raise UnsupportedProtocolShape("choices is not a list.", Delta.REPLY_UNREADABLE, fragment=event)
                for position, choice in enumerate(choices):
                    if not isinstance(choice, dict):
                        raise UnsupportedProtocolShape(
                            "A choice is not an object.", Delta.REPLY_UNREADABLE, fragment=event
                        )
                    if choice.get("error"):
                        raise refusal(choice["error"])
                    index = choice.get("index")
                    index = index if isinstance(index, int) else position
                    (drafts.get(index) or self._begin(index)).take(choice)
        finally:
            self.size = 0
            for draft in drafts.values():
                try:
                    draft.flush()
                finally:
                    self.size += draft.size + (draft.ending.reason is not None)
        if self.size > MAX_TURN_CHARS:
            raise LimitExceeded(f"The turn is longer than {MAX_TURN_CHARS:,} characters.")

    def _begin(self, index: int) -> Draft:
        if len(self.drafts) == MAX_CHOICES:
            raise LimitExceeded(f"The reply has more than {MAX_CHOICES} choices.")
        draft = self.drafts[index] = Draft(self._plan, self.raw, witnessed=self._witnessed)
        self.first = self.first or draft
        return draft

    def _take_facts(self, event: Json, refusal: Callable[[object], GLMError]) -> None:
        if isinstance(usage := event.get("usage"), dict) and usage:
            self._usage = usage
        if error := error_in(event):
            raise refusal(error)
        if "choices" in event and not self.drafts:
            self.head = {name: event[name] for name, kind in _HEAD_FIELDS.items() if type(event.get(name)) is kind}
            self.head.setdefault("id", "")
        for name in _EXTRA_FIELDS:
            if event.get(name):
                self.extras[name] = event[name]

    def _follow_id(self, id: object, event: Json) -> None:
        """Output comes under one id, or under a new one with every chunk. Anything else is two responses."""
        if id == self._id:
            spliced = self._writers > 1
            self._id_is_steady = bool(self._writers) or _writes(event)
            self._writers = int(self._id_is_steady)
        elif _writes(event):
            spliced = self._id_is_steady or bool(self._writers and self.first and self.first.ending.reason)
            self._id, self._writers = id, self._writers + 1
        else:
            spliced = False
            self._id = self._id if self._writers else id
        if spliced:
            raise StreamAssemblyError("A second response continues the first.", Delta.STREAM_SPLICED, fragment=event)


def _writes(event: Json) -> bool:
    choices = event.get("choices")
    return isinstance(choices, list) and any(
        has_output(each.get("delta")) for each in choices if isinstance(each, dict)
    )
