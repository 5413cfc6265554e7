"""The verdict on a finished draft: a turn that is right by OpenAI's rules, or a named error."""

import re
from dataclasses import dataclass, field

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.refusals import Failure
from litellm_glm.core import loops
from litellm_glm.core.reply.blocks import OPEN
from litellm_glm.core.reply.calls import CheckedCall, repair_call, settled_id
from litellm_glm.core.reply.demands import check_calls, checked_json
from litellm_glm.core.reply.doubts import check_not_an_example, check_whole
from litellm_glm.core.reply.draft import Draft
from litellm_glm.core.reply.ending import CALL_FINISHES, NORMAL_FINISHES
from litellm_glm.core.reply.gates import Gates
from litellm_glm.core.reply.markup import scan
from litellm_glm.core.reply.witness import check_parser
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import BrokenTurn, HostError, IncompleteTurn, StreamAssemblyError
from litellm_glm.schema import jsontext
from litellm_glm.schema.budget import Budget

_WORD = re.compile(r"[a-zA-Z_]{1,32}")
_CONTEXT_EXCEEDED = "model_context_window_exceeded"
_STOPPED_ON_PURPOSE = {
    "length": "length",
    "max_tokens": "length",
    _CONTEXT_EXCEEDED: "length",
    "sensitive": "content_filter",
    "content_filter": "content_filter",
}


@dataclass
class Turn:
    reasoning: str
    text: str
    finish: str
    calls: list[CheckedCall] = field(default_factory=list)
    dropped: list[CheckedCall] = field(default_factory=list)
    reasoning_to_replay: str | None = None  # if it differs from what is shown


@dataclass
class Judge:
    plan: Plan
    streamed: bool  # how the host answered, whatever the caller asked for
    sent_stops: bool
    last_ask: bool
    budget: Budget = field(default_factory=Budget)  # for all choices of the reply

    def verdict(self, draft: Draft) -> Turn:
        self.budget.allow_for(draft.size)
        with self.budget.in_force():
            return self._turn(draft)

    def _turn(self, draft: Draft) -> Turn:
        words, gates = draft.words, Gates(self.plan, last_ask=self.last_ask)
        finish = "stop" if words.stop is not None else self._finish(draft)
        attempted = words.stop is None and gates.is_attempt(words.markup)
        turn = Turn(words.reasoning, words.prose if attempted else words.with_markup(words.markup.held), "stop")
        self.plan.journal.met(*words.deltas)
        if turn.reasoning.strip() and self.plan.thinking_is_off:
            self.plan.journal.met(Delta.THINKING_IGNORED)
        if finish in _STOPPED_ON_PURPOSE:
            self._finish_stopped(turn, draft, finish)
            return turn

        if draft.witness and words.stop is None:
            check_parser(draft.witness.decode(errors="replace"), words, draft.calls.calls)
        if draft.calls.calls:
            turn.calls = self._structured_calls(draft)
            if words.stop is None and (attempted or words.markup.mentioned):
                turn.text = words.prose + gates.text_beside(words.markup, turn.calls)
        elif attempted:
            turn.calls = gates.calls_in(words.markup)
            self.plan.journal.met(None if words.markup.expected else Delta.MARKUP_IN_TEXT)
        elif not turn.text.strip():
            self._find_calls_in_reasoning(turn, draft, gates)
        else:
            gates.check_nothing_awaits(turn.text, words.markup)

        if turn.calls:
            self._finish_with_calls(turn, draft)
        elif not draft.extras.get("refusal"):
            self._finish_with_text(turn, draft, finish)
        return turn

    def _finish(self, draft: Draft) -> str:
        finish = draft.ending.reason
        if finish is None and self.streamed:
            message = "The stream ended without a finish reason."
            raise StreamAssemblyError(message, Delta.STREAM_CUT, fragment=draft.words.prose)
        if finish is None or finish in NORMAL_FINISHES - {"stop", "tool_calls"}:
            self.plan.journal.met(Delta.FINISH_REASON)
        elif finish not in NORMAL_FINISHES and finish not in _STOPPED_ON_PURPOSE:
            # A gateway may put anything there, the model's text or the key included.
            reason = f"the finish reason {finish}" if _WORD.fullmatch(finish) else "an odd finish reason"
            message = f"The host gave the turn up, with {reason}."
            raise IncompleteTurn(message, Delta.TURN_ABORTED, fragment=draft.words.prose)
        return finish or "stop"

    def _finish_stopped(self, turn: Turn, draft: Draft, finish: str) -> None:
        if finish == _CONTEXT_EXCEEDED and not draft.size:
            message = "The conversation fills the model's context. Shorten it."
            raise HostError(message, failure=Failure.CONTEXT_OVERFLOW, code=finish)
        turn.finish = _STOPPED_ON_PURPOSE[finish]
        if draft.words.markup.sequel:  # nothing will run, and what followed the markup may be most of the answer
            turn.text = draft.words.with_markup(draft.words.markup.held)
        if turn.finish == "length" and self.plan.settings.stop_loops:
            # A limit that is reached while the text repeats itself is evidence enough, so a shorter run counts.
            tails = {"text": draft.words.prose + draft.words.markup.held, "reasoning": turn.reasoning}
            tails["call"] = draft.calls.calls[-1].arguments if draft.calls.calls else ""
            for where, tail in tails.items():
                if loops.unit_before(tail, len(tail), loops.REASONING_RUN):
                    raise loops.looping(where, tail)
        self.plan.journal.met(Delta.TURN_STOPPED)

    def _find_calls_in_reasoning(self, turn: Turn, draft: Draft, gates: Gates) -> None:
        if self.plan.may_call and OPEN in turn.reasoning and not self._stop_may_have_fired(draft):
            thought, markup = scan(turn.reasoning, self.plan.tools.by_name)
            if gates.is_attempt(markup):
                turn.calls, turn.reasoning_to_replay = gates.calls_in(markup), thought
                self.plan.journal.met(Delta.MARKUP_IN_REASONING)

    def _structured_calls(self, draft: Draft) -> list[CheckedCall]:
        check_not_an_example(draft.words.prose, self.plan)
        calls: list[CheckedCall] = []
        faults: list[BrokenTurn] = []
        used: set[str] = set()
        for raw in draft.calls.calls:
            if raw.maybe_repeat and not raw.size:
                self.plan.journal.met(Delta.NAME_REPEATED)
                continue
            try:
                call = repair_call(raw, self.plan, last_ask=self.last_ask)
                check_whole(call, self.plan, last_ask=self.last_ask)
            except BrokenTurn as fault:
                faults.append(fault)  # the later calls are still read, so that the report is whole
                self.plan.journal.met(fault.delta)
                continue
            if raw.maybe_repeat and calls and jsontext.same(call.value, calls[-1].value):
                self.plan.journal.met(Delta.ARGUMENTS_REPEATED)
                continue
            call.id = settled_id(call.id, used, self.plan.journal)
            calls.append(call)
        if faults:
            raise faults[0]
        return calls

    def _finish_with_calls(self, turn: Turn, draft: Draft) -> None:
        for call in turn.calls:
            self.plan.journal.met(*call.repairs)
        if self.plan.choice.single and len(turn.calls) > 1:
            self.plan.journal.met(Delta.PARALLEL_CALLS)
            turn.calls, turn.dropped = turn.calls[:1], turn.calls[1:]
        check_calls(turn.calls, self.plan.choice, turn.text)
        turn.finish = "tool_calls"
        if draft.calls.calls and draft.ending.reason != "tool_calls":
            self.plan.journal.met(Delta.FINISH_REASON)
        if turn.text.strip():
            self.plan.journal.met(Delta.PREAMBLE)
        for call in turn.calls:
            if call.tool is None and self.plan.tools.by_name:
                self.plan.journal.met(Delta.TOOL_UNDECLARED)
            elif not call.fits:
                self.plan.journal.met(Delta.SCHEMA_UNCHECKED if call.fits is None else Delta.SCHEMA_MISSED)

    def _finish_with_text(self, turn: Turn, draft: Draft, finish: str) -> None:
        # Past a parser, its finish reason says only that it took something for a call.
        if finish in CALL_FINISHES and not draft.transcript and "builtin_tool_calls" not in draft.extras:
            raise IncompleteTurn("The turn promised tool calls and has none.", Delta.CALLS_MISSING, fragment=turn.text)
        if not turn.text.strip() and draft.words.stop is None:
            self._judge_empty(turn, draft)
        check_calls([], self.plan.choice, turn.text)
        if self.plan.format:
            turn.text = checked_json(turn.text, self.plan.format, self.plan.journal)

    def _judge_empty(self, turn: Turn, draft: Draft) -> None:
        if self._stop_may_have_fired(draft):
            message = "A stop string ended the turn before its answer began."
            raise IncompleteTurn(message, Delta.STOP_IN_REASONING, fragment=turn.reasoning)
        self.plan.journal.met(Delta.EMPTY_REPLY)
        # After a tool result, a model may mean that there is nothing to add.
        if not (self.last_ask and self.plan.messages[-1]["role"] == "tool"):
            what = "reasoning, but neither text nor calls" if turn.reasoning else "nothing in it"
            raise IncompleteTurn(f"The turn has {what}.", Delta.EMPTY_REPLY, fragment=turn.reasoning)

    def _stop_may_have_fired(self, draft: Draft) -> bool:
        return draft.words.stop is not None or (self.sent_stops and draft.ending.reason != "tool_calls")
