"""The verdict on a finished draft: a turn that is right by OpenAI's rules, or a named error."""

import re
from dataclasses import dataclass, field

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.reply.calls import CheckedCall, repair_call, settled_id
from litellm_glm.core.reply.demands import check_calls, checked_json
from litellm_glm.core.reply.draft import CALL_FINISHES, NORMAL_FINISHES, Draft
from litellm_glm.core.reply.gates import Gates
from litellm_glm.core.reply.markup import OPEN, scan
from litellm_glm.core.request.plan import Plan
from litellm_glm.errors import BrokenTurn, HostError, IncompleteTurn, StreamAssemblyError
from litellm_glm.schema import jsontext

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

    def verdict(self, draft: Draft) -> Turn:
        finish = "stop" if draft.stopped else self._finish(draft)
        text = draft.prose + "".join(block.text for block in draft.blocks)
        if finish in _STOPPED_ON_PURPOSE:
            if finish == _CONTEXT_EXCEEDED and not draft.size:
                message = "The conversation fills the model's context. Shorten it."
                raise HostError(message, failure=Failure.CONTEXT_OVERFLOW, code=finish)
            self.plan.journal.met(Delta.TURN_STOPPED)
            return Turn(draft.reasoning, text, _STOPPED_ON_PURPOSE[finish])

        turn = Turn(draft.reasoning, text, "stop")
        self._find_calls(draft, turn)
        if turn.calls:
            self._finish_with_calls(turn, draft)
        elif not draft.extras.get("refusal"):
            self._finish_with_text(turn, draft, finish)
        return turn

    def _finish(self, draft: Draft) -> str:
        if draft.finish is None and self.streamed:
            raise StreamAssemblyError(
                "The stream ended without a finish reason.", Delta.STREAM_CUT, fragment=draft.prose
            )
        if draft.finish is None or draft.finish in NORMAL_FINISHES - {"stop", "tool_calls"}:
            self.plan.journal.met(Delta.FINISH_REASON)
        elif draft.finish not in NORMAL_FINISHES and draft.finish not in _STOPPED_ON_PURPOSE:
            # A gateway may put anything there, the model's text or the key included.
            reason = f"the finish reason {draft.finish}" if _WORD.fullmatch(draft.finish) else "an odd finish reason"
            message = f"The host gave the turn up, with {reason}."
            raise IncompleteTurn(message, Delta.TURN_ABORTED, fragment=draft.prose)
        return draft.finish or "stop"

    def _find_calls(self, draft: Draft, turn: Turn) -> None:
        gates = Gates(self.plan)
        if draft.calls.calls:
            turn.calls = self._structured_calls(draft)
            turn.text = draft.prose + gates.without_copies(draft.blocks, turn.calls)
        elif calls := gates.calls_in(draft.blocks, draft.prose):
            self.plan.journal.met(Delta.MARKUP_IN_TEXT)
            turn.calls, turn.text = calls, draft.prose
        elif (
            self.plan.may_call
            and not turn.text.strip()
            and OPEN in turn.reasoning
            and not self._stop_may_have_fired(draft)
        ):
            thought, blocks = scan(turn.reasoning, self.plan.tools.by_name)
            if calls := gates.calls_in(blocks, thought):
                self.plan.journal.met(Delta.MARKUP_IN_REASONING)
                turn.calls, turn.reasoning_to_replay = calls, thought

    def _structured_calls(self, draft: Draft) -> list[CheckedCall]:
        calls: list[CheckedCall] = []
        faults: list[BrokenTurn] = []
        used: set[str] = set()
        for raw in draft.calls.calls:
            if raw.maybe_repeat and not raw.size:
                self.plan.journal.met(Delta.NAME_REPEATED)
                continue
            try:
                call = repair_call(raw, self.plan.tools, last_ask=self.last_ask)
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
        if draft.calls.calls and draft.finish != "tool_calls":
            self.plan.journal.met(Delta.FINISH_REASON)
        if turn.text.strip():
            self.plan.journal.met(Delta.PREAMBLE)
        for call in turn.calls:
            if call.tool is None and self.plan.tools.by_name:
                self.plan.journal.met(Delta.TOOL_UNDECLARED)
            elif not call.fits:
                self.plan.journal.met(Delta.SCHEMA_MISSED)

    def _finish_with_text(self, turn: Turn, draft: Draft, finish: str) -> None:
        if finish in CALL_FINISHES and "builtin_tool_calls" not in draft.extras:
            raise IncompleteTurn("The turn promised tool calls and has none.", Delta.CALLS_MISSING, fragment=turn.text)
        if not turn.text.strip() and not draft.stopped:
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
        return draft.stopped or (self.sent_stops and draft.finish != "tool_calls")
