"""What the caller gets, and when. It outlives each ask, because what has gone out cannot be taken back."""

import io
import math
from dataclasses import dataclass, field

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.pieces import Leeway, Piece, Text
from litellm_glm.core.reply.doubts import opens_code
from litellm_glm.core.reply.draft import Draft
from litellm_glm.core.reply.judge import Turn
from litellm_glm.core.reply.preview import Preview
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import IncompleteTurn

LONGEST_PREAMBLE = 512  # UTF-8 bytes; text that runs past this is an answer


@dataclass
class _Held:
    parts: list[str] = field(default_factory=list)
    size: int = 0  # UTF-8 bytes
    blank: bool = True
    previewable: bool | None = None  # decided when its first call begins


class Outlet:
    def __init__(self, plan: Plan) -> None:
        self._settings = settings = plan.settings
        keep_preamble = settings.preamble == "keep" or (settings.preamble == "auto" and plan.caller.native_preamble)
        # A client that asked for JSON parses whatever is in `content`.
        self._wants_json = plan.format is not None
        self._hides_preamble = not keep_preamble or self._wants_json
        self._holds_all = self._wants_json or plan.choice.mode == "required"
        may_be_void = bool(plan.tools.by_name) and (self._hides_preamble or plan.choice.mode == "none")
        self._hold = LONGEST_PREAMBLE if may_be_void else 0
        self._previews = settings.stream_arguments and bool(plan.tools.by_name)

        # What has gone out.
        self._reasoning, self._text = io.StringIO(), io.StringIO()
        self._preview = Preview(plan)

        # Of the ask that is being read: the only tools that it may call, once text has gone out, and its waiting text.
        self.begun: frozenset[str] | None = None
        self._held = _Held()

    @property
    def reasoning_shown(self) -> str:
        return self._reasoning.getvalue()

    @property
    def text_shown(self) -> str:
        return self._text.getvalue()

    @property
    def has_shown_calls(self) -> bool:
        return bool(self._preview.shown)

    @property
    def has_answered(self) -> bool:
        """Reasoning is not an answer: after it alone, another try or another provider may still take over."""
        return bool(self._text.tell()) or self.has_shown_calls

    def begin_ask(self, begun: frozenset[str]) -> None:
        """`begun` are the tools whose calls were under way when the last ask broke."""
        self.begun = self.begun or (begun if self.has_answered else None)
        self._held = _Held()

    def pass_on(self, draft: Draft, *, ended: bool) -> list[Piece]:
        """What may go out now. Of a reply that has `ended`, all but the reasoning waits for the verdict."""
        pieces: list[Piece] = []
        fresh, calls = draft.words.fresh, draft.calls.calls
        for piece in fresh if self.begun is None else ():
            if isinstance(piece, Text):
                if not ended and (text := self._released(piece.text, draft)):
                    self._text.write(text)
                    pieces.append(Text(text))
            elif self._settings.reasoning == "show":
                self._reasoning.write(piece.text)
                pieces.append(piece)
        fresh.clear()
        if self._settings.stream_arguments and calls and not ended and self._may_preview(draft):
            pieces += self._preview.advance(calls)
        return pieces

    def leeway(self, draft: Draft) -> Leeway:
        """None if the host's next few tokens could begin the reasoning, the text or a call, and go out at once."""
        has_begun = self._reasoning.tell() or not self._held.blank or not draft.words.flows
        if self._previews or (self._settings.reasoning == "show" and not has_begun):
            return Leeway.NONE
        if self.room(draft) <= self._hold // 2:
            return Leeway.NONE
        return Leeway.SHORT if self._text.tell() and draft.words.flows else Leeway.LONG

    def room(self, draft: Draft) -> float:
        """Bytes that the host may write before its first text has to go out."""
        if self._holds_all or not draft.words.flows or self._text.tell():
            return math.inf
        return self._hold - self._held.size

    def hides(self, turn: Turn) -> bool:
        if not (turn.calls and self._hides_preamble) or self._text.tell():
            return False
        return self._wants_json or not turn.text.strip() or len(turn.text.encode()) <= LONGEST_PREAMBLE

    def finish(self, turn: Turn) -> list[Piece]:
        """The rest of a judged turn."""
        if self.begun is not None:
            # The text has announced those calls. Others would make it a lie, and another answer cannot follow it.
            if turn.finish == "stop" or not self.begun.issuperset(call.name for call in turn.calls):
                message = "A call broke after text had gone out, and the next ask did not give that call in its place."
                raise IncompleteTurn(message, Delta.CALLS_MISSING, fragment=turn.text)
            turn.text = self.text_shown
        calls = self._preview.settle(turn.calls)
        rest = "" if self.hides(turn) else turn.text[self._text.tell() :]
        self._text.write(rest)
        text: list[Piece] = [Text(rest)] if rest else []
        return calls + text if self.has_shown_calls else text + calls  # nothing comes between a call's fragments

    def _may_preview(self, draft: Draft) -> bool:
        if self.has_shown_calls:
            return True
        held = self._held
        if not (self._hides_preamble or held.blank or self.has_answered):
            return False  # a kept preamble must come before its calls
        if held.previewable is None:
            held.previewable = self.begun is None and not (draft.words.markup.blocks or opens_code(draft.words.prose))
        return held.previewable

    def _released(self, text: str, draft: Draft) -> str:
        held = self._held
        if self._holds_all or draft.may_change:
            held.blank = held.blank and text.isspace()
            return ""
        if self._text.tell():
            return text
        held.parts.append(text)
        held.size += len(text.encode())
        held.blank = held.blank and text.isspace()
        return "" if held.blank or held.size <= self._hold else "".join(held.parts)
