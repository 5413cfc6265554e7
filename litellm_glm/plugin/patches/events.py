"""Mends the output of LiteLLM's Responses bridge: its reasoning, which strict clients reject, and its silences."""

import asyncio
from collections import deque
from functools import cache
from itertools import groupby
from typing import Any

from litellm.types.llms import openai as events
from litellm.types.responses.main import GenericResponseOutputItemContentAnnotation as _Annotation
from litellm.types.responses.main import OutputText

from litellm_glm.plugin.bridge import Bridge
from litellm_glm.plugin.exceptions import as_final
from litellm_glm.plugin.patches.patch import Reliance
from litellm_glm.schema.jsontext import Json

MENDING = Reliance("strict clients may reject a Responses stream, and it is silent while a call is held")
PULSE = "glm_pulse"  # in a chunk's hidden parameters
ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_IN_PROGRESS = "response.in_progress"
_SUMMARY = "response.reasoning_summary_"
_DELTA = f"{_SUMMARY}text.delta"
_ARGUMENTS = "response.function_call_arguments.delta"
_ITEM_EVENTS = ("response.output_item.added", "response.output_item.done")
_EVENT_WEIGHT, _HEAVY = 64, 64 * 1024  # in characters of output


class _Unheld(str):
    """The Router holds back events of some types, for as long as the silence lasts. It finds them by their hash."""

    __hash__ = object.__hash__


def is_pulse(event: Any) -> bool:
    return isinstance(event.type, _Unheld)


def mend_stream(stream: Any, bridge: Bridge) -> None:
    stream.__class__ = _mended(stream.__class__)  # so that no other provider's events pass through our code
    stream.mender = Mender(bridge)


class Mender:
    """Rebuilds the reasoning item's events from its deltas, which are all that the bridge sends on every path."""

    def __init__(self, bridge: Bridge) -> None:
        self.ready: deque[Any] = deque()
        self.item: Any = None  # the reasoning item, once it is closed
        self.has_pulsed = False
        self.weight = 0  # of all events so far
        self._bridge = bridge
        self._place: Json = {}
        self._texts: list[str] = []
        self._sent = 0

    @property
    def has_opened(self) -> bool:
        """Whether the client has been sent the start of the response, though none of its answer."""
        return bool(self._texts) or self.has_pulsed

    def take(self, event: Any) -> None:
        with MENDING.guard():
            self._take(event)
            return
        self.ready.append(event)

    def _take(self, event: Any) -> None:
        kind = event.type
        if kind == _DELTA:
            self._take_delta(event)
        elif is_pulse(event):
            self.has_pulsed = True
            self._send(event)
        elif not (kind.startswith(_SUMMARY) or (kind in _ITEM_EVENTS and event.item.type == "reasoning")):
            self.close()
            if kind in ENDINGS:
                mend_output(event.response, self._bridge)
            elif kind == _ITEM_EVENTS[1]:
                _cite(event.item, self._bridge)
            self._send(event)

    def close(self) -> None:
        if self.item is not None or not self._texts:
            return
        text = "".join(self._texts)
        self.item = self._item("completed", [_summary(text)])
        self._make("ReasoningSummaryTextDoneEvent", f"{_SUMMARY}text.done", **self._place, text=text)
        self._make("ReasoningSummaryPartDoneEvent", f"{_SUMMARY}part.done", **self._place, part=_summary(text))
        self._make("OutputItemDoneEvent", _ITEM_EVENTS[1], output_index=self._place["output_index"], item=self.item)

    def _take_delta(self, event: Any) -> None:
        if self.item is not None:
            return  # a closed item takes no more; the final response has all of the reasoning
        if not self._texts:
            self._place = {"item_id": event.item_id, "output_index": event.output_index, "summary_index": 0}
            item = self._item("in_progress", [])
            self._make("OutputItemAddedEvent", _ITEM_EVENTS[0], output_index=event.output_index, item=item)
            self._make("ResponsePartAddedEvent", f"{_SUMMARY}part.added", **self._place, part=_summary(""))
        self._texts.append(event.delta)
        event.summary_index = 0  # the proxy leaves out a field that has only its default
        self._send(event)

    def _item(self, status: str, summary: list[Json]) -> Any:
        return _object(id=self._place["item_id"], type="reasoning", status=status, summary=summary)

    def _make(self, class_name: str, kind: str, **fields: object) -> None:
        self._send(getattr(events, class_name)(type=events.ResponsesAPIStreamEvents(kind), sequence_number=0, **fields))

    def _send(self, event: Any) -> None:
        event.sequence_number = self._sent
        self._sent += 1
        self.weight += _EVENT_WEIGHT + (len(event.delta) if event.type.endswith(".delta") else 0)
        self.ready.append(event)


@cache
def _mended(base: Any) -> type:
    # Overriding a name that is gone would fail in silence.
    queue_arguments, begin_item = base._queue_tool_call_delta_events, base._ensure_output_item_for_chunk

    class MendedStream(base):  # type: ignore[misc]
        def __next__(self) -> Any:
            while not self.mender.ready:
                self.mender.take(super().__next__())
            return self.mender.ready.popleft()

        async def __anext__(self) -> Any:
            try:
                while not self.mender.ready:
                    self.mender.take(await super().__anext__())
            except Exception as error:
                if final := as_final(error):  # on this route, the Router would have a fallback continue half an answer
                    raise final from error.__cause__
                raise
            if self.mender.weight > _HEAVY:
                await asyncio.sleep(0)  # the closing events come all at once, and each repeats the whole output
            return self.mender.ready.popleft()

        def _queue_tool_call_delta_events(self, *args: Any, **kwargs: Any) -> None:
            queue_arguments(self, *args, **kwargs)
            with MENDING.guard():
                self._pending_tool_events[:] = _rejoined(self._pending_tool_events)

        def _ensure_output_item_for_chunk(self, chunk: Any) -> None:
            begin_item(self, chunk)
            with MENDING.guard():
                if chunk._hidden_params.get(PULSE):  # only an event resets Codex's idle timer
                    response = self.create_response_in_progress_event().response
                    self._pending_response_events.append(_object(type=_Unheld(_IN_PROGRESS), response=response))

    return MendedStream


def _rejoined(queued: list[Any]) -> list[Any]:
    """The bridge cuts arguments into events of ten characters, which would undo our batching."""
    joined: list[Any] = []
    for call, group in groupby(queued, lambda event: event.item_id if event.type == _ARGUMENTS else None):
        if call:
            first, *rest = group
            first.delta += "".join([event.delta for event in rest])
            joined.append(first)
        else:
            joined += group
    return joined


class _Mirrored(OutputText):
    """On older versions of LiteLLM guardrails mask only `content`, so the summary follows it."""

    _summary: Any = None

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "text":
            self._summary.text = value


def mend_output(response: Any, bridge: Bridge) -> None:
    for item in response.output:
        _cite(item, bridge)
        if getattr(item, "type", None) == "reasoning" and not getattr(item, "summary", None):
            item.summary = [_object(**_summary(part.text)) for part in item.content]
            item.content = [_Mirrored(**part.model_dump() | {"type": "reasoning_text"}) for part in item.content]
            for part, summary in zip(item.content, item.summary, strict=True):
                part._summary = summary


def _cite(item: Any, bridge: Bridge) -> None:
    """Z.ai does not say which words rest on which source, so each citation spans the whole text."""
    if not bridge.sources or getattr(item, "type", None) != "message":
        return
    for part in item.content[:1]:
        fields = part if isinstance(part, dict) else vars(part)
        span = {"type": "url_citation", "start_index": 0, "end_index": len(fields["text"] or "")}
        citations: list[Json] = [span | source._asdict() for source in bridge.sources]
        fields["annotations"] = citations if fields is part else [_Annotation(**each) for each in citations]


def _object(**fields: object) -> Any:
    return events.BaseLiteLLMOpenAIResponseObject(**fields)  # type: ignore[attr-defined]


def _summary(text: str) -> Json:
    return {"type": "summary_text", "text": text}
