"""Mends the output of LiteLLM's Responses bridge, above all its reasoning, whose layout strict clients reject."""

from collections import deque
from functools import cache
from itertools import groupby
from typing import Any

from litellm.types.llms import openai as events

from litellm_glm.plugin.exceptions import as_final
from litellm_glm.schema.jsontext import Json

ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_SUMMARY = "response.reasoning_summary_"
_DELTA = f"{_SUMMARY}text.delta"
_ARGUMENTS = "response.function_call_arguments.delta"
_ITEM_EVENTS = ("response.output_item.added", "response.output_item.done")


def mend_stream(stream: Any) -> None:
    stream.__class__ = _mended(stream.__class__)  # so that no other provider's events pass through our code
    stream.mender = Mender()


class Mender:
    """Rebuilds the reasoning item's events from its deltas, which are all that the bridge sends on every path."""

    def __init__(self) -> None:
        self.ready: deque[Any] = deque()
        self.item: Any = None  # the reasoning item, once it is closed
        self._place: Json = {}
        self._texts: list[str] = []
        self._sent = 0

    @property
    def has_reasoned(self) -> bool:
        return bool(self._texts)

    def take(self, event: Any) -> None:
        kind = event.type
        if kind == _DELTA:
            self._take_delta(event)
        elif not (kind.startswith(_SUMMARY) or (kind in _ITEM_EVENTS and event.item.type == "reasoning")):
            self.close()
            if kind in ENDINGS:
                mend_output(event.response)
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
        fields = {"id": self._place["item_id"], "type": "reasoning", "status": status, "summary": summary}
        return events.BaseLiteLLMOpenAIResponseObject(**fields)  # type: ignore[attr-defined]

    def _make(self, class_name: str, kind: str, **fields: object) -> None:
        self._send(getattr(events, class_name)(type=events.ResponsesAPIStreamEvents(kind), sequence_number=0, **fields))

    def _send(self, event: Any) -> None:
        event.sequence_number = self._sent
        self._sent += 1
        self.ready.append(event)


@cache
def _mended(bridge: Any) -> type:
    queue_arguments = bridge._queue_tool_call_delta_events  # overriding a name that is gone would fail in silence

    class MendedStream(bridge):  # type: ignore[misc]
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
            return self.mender.ready.popleft()

        def _queue_tool_call_delta_events(self, *args: Any, **kwargs: Any) -> None:
            queue_arguments(self, *args, **kwargs)
            self._pending_tool_events[:] = _rejoined(self._pending_tool_events)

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


def mend_output(response: Any) -> None:
    for item in response.output:
        if getattr(item, "type", None) == "reasoning" and not getattr(item, "summary", None):
            item.summary = [_summary(part.text) for part in item.content]
            for part in item.content:
                part.type = "reasoning_text"


def _summary(text: str) -> Json:
    return {"type": "summary_text", "text": text}
