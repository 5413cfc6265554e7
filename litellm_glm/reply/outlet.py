"""What the caller gets, and when. It outlives each ask, because what has gone out cannot be taken back."""

import io

from litellm_glm.deltas import Delta
from litellm_glm.errors import IncompleteTurn
from litellm_glm.reply.draft import REASONING, TEXT, Draft, Piece
from litellm_glm.reply.judge import Turn
from litellm_glm.reply.preview import Preview
from litellm_glm.request.plan import Plan
from litellm_glm.settings import Settings

LONGEST_PREAMBLE = 512  # UTF-8 bytes; text that runs past this is an answer


class Outlet:
    def __init__(self, plan: Plan, settings: Settings, met: set[Delta], *, keep_preamble: bool) -> None:
        self._settings = settings
        self._reasoning, self._text = io.StringIO(), io.StringIO()
        self._preview = Preview(plan, met)
        # A client that asked for JSON parses whatever is in `content`.
        self._hides_preamble = not keep_preamble or plan.format is not None
        self._holds_all = plan.format is not None or plan.choice.mode == "required"
        may_be_void = bool(plan.tools.by_name) and (self._hides_preamble or plan.choice.mode == "none")
        self._hold = LONGEST_PREAMBLE if may_be_void else 0
        self.begin_ask()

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

    def begin_ask(self) -> None:
        self.calls_only = self.has_answered  # this ask may supply the calls of the one before, and nothing else
        self._held: list[str] = []
        self._held_bytes = 0
        self._held_is_blank = True

    def pass_on(self, draft: Draft, *, ended: bool) -> list[Piece]:
        """What may go out now. Of a reply that has `ended`, all but the reasoning waits for the verdict."""
        pieces: list[Piece] = []
        for kind, text in () if self.calls_only else draft.fresh:
            if kind == TEXT:
                if not ended and (text := self._released(text)):
                    self._text.write(text)
                    pieces.append((TEXT, text))
            elif self._settings.reasoning == "show":
                self._reasoning.write(text)
                pieces.append((REASONING, text))
        draft.fresh.clear()
        if self._settings.stream_arguments and draft.calls.calls and not ended:
            if self._held and not (self._hides_preamble or self._held_is_blank or self.has_answered):
                return pieces  # a kept preamble must come before its calls
            pieces += self._preview.advance(draft.calls.calls)
        return pieces

    def hides(self, turn: Turn) -> bool:
        return bool(turn.calls) and self._hides_preamble and not self._text.tell()

    def finish(self, turn: Turn) -> list[Piece]:
        """The rest of a judged turn."""
        if self.calls_only:
            if turn.finish == "stop":
                message = "A call broke after text had gone out, and the second try gave no call in its place."
                raise IncompleteTurn(message, Delta.CALLS_MISSING, fragment=turn.text)
            turn.text = self.text_shown
        calls = self._preview.settle(turn.calls)
        rest = "" if self.hides(turn) else turn.text[self._text.tell() :]
        self._text.write(rest)
        text: list[Piece] = [(TEXT, rest)] if rest else []
        return calls + text if self.has_shown_calls else text + calls  # nothing comes between a call's fragments

    def _released(self, text: str) -> str:
        if self._text.tell():
            return text
        self._held.append(text)
        self._held_bytes += len(text.encode())
        self._held_is_blank = self._held_is_blank and text.isspace()
        if self._holds_all or self._held_is_blank or self._held_bytes <= self._hold:
            return ""
        return "".join(self._held)
