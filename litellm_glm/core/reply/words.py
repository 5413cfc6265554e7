"""What the model wrote outside structured calls, sorted into reasoning, prose and markup as it comes."""

import io

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core import loops
from litellm_glm.core.pieces import Reasoning, Text
from litellm_glm.core.reply.markup import Scanner
from litellm_glm.core.reply.text import BoxMarkers, StopStrings, ThinkTags
from litellm_glm.core.request.plan import Plan
from litellm_glm.strings import SLICE, slices


class Words:
    """Markup is taken out before box markers and stop strings are looked for: inside a call's values they are data."""

    def __init__(self, plan: Plan, think: ThinkTags | None, *, expects_markup: bool) -> None:
        self.fresh: list[Reasoning | Text] = []  # what nobody has collected yet
        self.flows = True  # false once a call has begun: text that follows waits for the verdict on it
        self.thought_in_tags = False  # an empty pair does not count: templates write it when thinking is off
        self.markup = Scanner(plan.tools.by_name.names, expected=expects_markup)
        self._think = think  # None where think tags are data
        self._seeks_markup = bool(plan.tools.by_name)
        self._boxes = BoxMarkers() if plan.target.model.vision else None
        self._stops = StopStrings(plan.stops) if plan.stops else None
        self._reasoning, self._prose = io.StringIO(), io.StringIO()
        self._reasoning_watch = loops.LoopWatch(loops.REASONING_RUN) if plan.settings.stop_loops else None
        self._text_watch = loops.LoopWatch(loops.ANSWER_RUN) if plan.settings.stop_loops else None

    @property
    def reasoning(self) -> str:
        return self._reasoning.getvalue()

    @property
    def prose(self) -> str:
        """The text, without the markup that ends it."""
        return self._prose.getvalue()

    @property
    def stop(self) -> str | None:
        """The stop string at which we ended the text, which makes all that follows void."""
        return self._stops.matched if self._stops else None

    @property
    def deltas(self) -> list[Delta]:
        filters = {Delta.THINK_TAGS: self._think, Delta.BOX_MARKERS: self._boxes, Delta.STOP_STRING: self._stops}
        return [delta for delta, each in filters.items() if each and each.matched]

    def take_tags_as_data(self) -> bool:
        """Returns false if it is too late for that."""
        think = self._think
        if self._boxes:
            self._boxes.only_at_start = True
        if think and not think.matched:
            self._think = None
            self.add_text(think.feed("", last=True)[1])
        return self._think is None

    def add_reasoning(self, text: str) -> None:
        looped = self._reasoning_watch.add(text) if self._reasoning_watch else None
        if text:
            self._reasoning.write(text[:looped])
            self.fresh.append(Reasoning(text[:looped]))
        if looped is not None:
            raise loops.looping("reasoning", self.reasoning)

    def add_text(self, text: str, *, last: bool = False) -> None:
        if len(text) > SLICE:
            *parts, text = slices(text)
            for part in parts:
                self.add_text(part)
        if self._think:
            reasoning, text = self._think.feed(text, last=last)
            self.thought_in_tags |= bool(reasoning.strip())
            self.add_reasoning(reasoning)
        if self.stop is not None:
            return
        looped = self._text_watch.add(text) if self._text_watch else None
        text = text[:looped]
        if self._seeks_markup:
            text = self.markup.feed(text) + (self.markup.close() if last else "")
        self._add_prose(text, last=last)
        if looped is not None and self.stop is None:
            raise loops.looping("text", self.prose + self.markup.held)

    def with_markup(self, text: str) -> str:
        """The prose, and after it markup that has turned out to be text."""
        whole = self.prose + text
        if not (text and self._stops) or self.stop is not None:
            return whole if self.stop is None else self.prose
        self._stops = StopStrings(self._stops.strings)
        return self._stops.feed(whole, last=True)

    def _add_prose(self, text: str, *, last: bool) -> None:
        if self._boxes:
            text = self._boxes.feed(text, last=last)
        if self._stops:
            text = self._stops.feed(text, last=last)
        if text:
            self._prose.write(text)
            if self.flows:
                self.fresh.append(Text(text))
