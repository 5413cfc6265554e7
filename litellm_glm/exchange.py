"""One request's life, as a state machine without I/O. Every transition is in this file.

A driver supplies `recall` from the store, and then repeats until `next_ask` gives None:

    next_ask -> begin -> feed ... [-> interrupt] -> conclude

`feed` and `conclude` return the pieces that a streaming caller gets. `conclude` raises if the request has failed.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from litellm_glm import jsontext
from litellm_glm.credentials import public_headers
from litellm_glm.deltas import DELTAS, Delta
from litellm_glm.errors import (
    BrokenTurn,
    Failure,
    GLMError,
    HostError,
    HostTimeout,
    InvalidRequest,
    StreamAssemblyError,
    UnsupportedProtocolShape,
)
from litellm_glm.jsontext import Json
from litellm_glm.memory.recall import Recall
from litellm_glm.memory.records import Record, Stored, mark_key, portable
from litellm_glm.refusals import blames_thinking, error_in_body, read_refusal
from litellm_glm.reply.draft import Piece
from litellm_glm.reply.events import Decoder
from litellm_glm.reply.judge import Judge, Turn
from litellm_glm.reply.outlet import Outlet
from litellm_glm.reply.reading import Reading
from litellm_glm.reply.rendering import Head, render_choice
from litellm_glm.reports import RESPONSE_KEY
from litellm_glm.request.messages import check_messages
from litellm_glm.request.plan import Attempt, Plan
from litellm_glm.request.target import Target
from litellm_glm.settings import Settings

_LONGEST_REFUSAL = 64 * 1024  # bytes
_SERVER_FAILURES = (Failure.SERVER, Failure.BAD_GATEWAY, Failure.UNAVAILABLE)
_CALL_BEGUN = (Delta.MARKUP_CUT, Delta.CALLS_MISSING)
_STOP_MAY_HAVE_CUT = (Delta.STOP_IN_REASONING, Delta.MARKUP_CUT, Delta.ARGUMENTS_INVALID)


@dataclass(frozen=True)
class Ask:
    body: Json
    content: bytes


@dataclass(frozen=True)
class Caller:
    """What a door knows about a request beyond its body."""

    tenant: str = ""
    timeout: float | None = None  # seconds to wait for the next payload
    native_preamble: bool = False  # the caller's API has text beside calls
    secrets: tuple[str, ...] = ()  # kept out of errors and reports


class Exchange:
    def __init__(
        self,
        request: Json,
        target: Target,
        settings: Settings,
        caller: Caller,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.streaming = bool(request.get("stream"))
        self.settings = settings
        self.completion: Json | None = None  # the delivered turn, as a plain OpenAI response
        self.memories: dict[str, Stored] = {}  # to be stored before the caller sees how the request ended
        self.wasted: list[Json] = []  # the usage of each ask that was not delivered
        self.last_error: GLMError | None = None  # why it last had to ask again
        self.head = Head(target.name)
        self.headers: dict[str, str] = {}
        self._messages = check_messages(request.get("messages"))
        self.recall = Recall(self._messages if settings.memory else [], caller.tenant)
        self._request, self._target, self._caller, self._clock = request, target, caller, clock
        self._attempt = Attempt(stream=self.streaming)
        self._asks, self._reasks_left = 0, settings.reasks
        self._met: set[Delta] = set()
        self._delivered: Json = {}

    @property
    def has_answered(self) -> bool:
        """Whether text or a call has gone out, after which no other answer may follow."""
        return self._asks > 0 and self._outlet.has_answered

    @property
    def text_shown(self) -> str:
        return self._outlet.text_shown if self._asks else ""

    @property
    def plain_reply(self) -> bytes | None:
        """The host's last reply as it came, unless it was a stream."""
        return self._decoder.body

    @property
    def heard_all(self) -> bool:
        """Whether the driver should stop reading this reply."""
        return self._fault is not None or self._decoder.done or len(self._refusal) > _LONGEST_REFUSAL

    def next_ask(self) -> Ask | None:
        if self.completion is not None:
            return None
        if self._asks == 0:
            self._prepare()
        body = self._plan.body(self._attempt)
        try:
            self._ask = Ask(body, jsontext.encode(body))
        except (TypeError, ValueError, RecursionError):
            raise InvalidRequest("The request holds a value that cannot be written as JSON.") from None
        self._asks += 1
        self._status, self._refusal, self.headers = 200, b"", {}
        self._fault: GLMError | None = None
        self._decoder = Decoder()
        self._reading = Reading(self._plan, self._met, self._host_error, batch=self.settings.batch_stream)
        self._outlet.begin_ask()
        self._size = 0
        self.resume()
        return self._ask

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._status, self.headers = status, public_headers(headers, self._caller.secrets)

    def resume(self) -> None:
        """Start the wait for the next payload afresh, as after time that was spent waiting for the caller."""
        self._waiting_since = self._clock()

    def feed(self, data: bytes) -> list[Piece]:
        if self.heard_all:
            return []
        if self._status >= 300:
            self._refusal += data
        else:
            try:
                self._reading.take(self._decoder.feed(data))
            except GLMError as error:
                self._fault = error
        size, timeout = self._reading.size, self._caller.timeout
        if size > self._size or (self._decoder.streamed is False and not data.isspace()):
            self._size, self._waiting_since = size, self._clock()
        elif timeout and self._clock() - self._waiting_since > timeout:
            self.interrupt(HostTimeout(f"The host sent nothing but keep-alives for {timeout:g} seconds."))
        return self._live_pieces()

    def interrupt(self, error: GLMError) -> None:
        """The connection failed. That is no loss if the turn had already finished."""
        self._decoder.done = True
        drafts = self._reading.drafts.values()
        if not (drafts and all(draft.finish for draft in drafts)):
            self._fault = self._fault or error

    def conclude(self) -> list[Piece]:
        """The reply has ended: deliver it, prepare to ask again, or raise."""
        pieces: list[Piece] = []
        try:
            self._close_reply()
            turns = self._judge()
            pieces += self._live_pieces(ended=True)
            return pieces + self._deliver(turns)
        except GLMError as error:
            if usage := self._reading.usage:
                self.wasted.append(usage)
            attempt = self._another_attempt(error)
            if attempt is None:
                self._remember(None)
                raise
            self._attempt, self.last_error = attempt, error
            return pieces + self._live_pieces(ended=True)

    def report(self) -> Json:
        reading = self._reading if self._asks else None
        request_id = (reading and reading.extras.get("request_id")) or self.headers.get("x-request-id")
        return {
            "deltas": [delta.kind for delta in DELTAS if delta in self._met] if self._met else [],
            "asks": self._asks,
            "request_changes": list(self._target.changes),
            "memory_hits": self.recall.hits,
            "memory_misses": self.recall.misses,
            "response_id": (reading and reading.head.get("id")) or None,
            "request_id": str(request_id) if request_id else None,
            "headers": self.headers,
            **self._delivered,
        }

    def _prepare(self) -> None:
        messages = self.recall.restored() if self.settings.memory else self._messages
        self._plan = Plan({**self._request, "messages": messages}, self._target)
        preamble = self.settings.preamble
        keep = preamble == "keep" or (preamble == "auto" and self._caller.native_preamble)
        self._outlet = Outlet(self._plan, self.settings, self._met, keep_preamble=keep)

    def _live_pieces(self, *, ended: bool = False) -> list[Piece]:
        draft = self._reading.first
        if not self.streaming or draft is None:
            return []
        pieces = self._outlet.pass_on(draft, ended=ended)
        if pieces:
            self.head.settle(self._reading.head)
        return pieces

    def _host_error(self, error: object) -> HostError:
        suspects = self._plan.suspects(self._ask.body)
        return read_refusal(error, self._status, self.headers, suspects, self._caller.secrets)

    def _close_reply(self) -> None:
        if self._status >= 300:
            raise self._host_error(error_in_body(self._refusal))
        if self._fault:
            raise self._fault
        try:
            self._reading.take(self._decoder.close())
        except StreamAssemblyError as error:
            self.interrupt(error)
            if self._fault:
                raise
        if not self._reading.drafts:
            if self._decoder.streamed:
                raise StreamAssemblyError("The stream ended without a turn.", Delta.STREAM_CUT)
            raise UnsupportedProtocolShape("The reply has no choices.", Delta.REPLY_UNREADABLE)
        for draft in self._reading.drafts.values():
            draft.close()

    def _judge(self) -> dict[int, Turn]:
        wanted, given = self._ask.body.get("n"), len(self._reading.drafts)
        if isinstance(wanted, int) and given < wanted and not self.streaming:
            self._target.cannot("n", f"the host gave {given} of {wanted} choices")
        judge = Judge(
            self._plan,
            self._met,
            streamed=bool(self._decoder.streamed),
            sent_stops="stop" in self._ask.body,
            last_ask=self._reasks_left == 0,
        )
        return {index: judge.verdict(draft) for index, draft in self._reading.drafts.items()}

    def _deliver(self, turns: dict[int, Turn]) -> list[Piece]:
        reading, outlet = self._reading, self._outlet
        first = next(iter(turns.values()))
        pieces = outlet.finish(first) if self.streaming else []
        self.head.settle(reading.head)
        self._delivered = {
            "preamble": (first.text or None) if outlet.hides(first) else None,
            "dropped_calls": [call.as_openai() for call in first.dropped],
        }
        for turn in turns.values():
            self._remember(turn)
        show = self.settings.reasoning == "show"
        self.completion = {
            **self.head.fields,
            **reading.extras,
            "object": "chat.completion",
            "choices": [
                render_choice(at, turn, reading.drafts[index], hide_text=outlet.hides(turn), show_reasoning=show)
                for at, (index, turn) in enumerate(sorted(turns.items()))
            ],
            "usage": reading.usage,
            "provider_specific_fields": {RESPONSE_KEY: self.report()},
        }
        return pieces

    def _remember(self, turn: Turn | None) -> None:
        shown = self._outlet.reasoning_shown if self.streaming or turn is None else turn.reasoning
        mark = mark_key(shown) if shown.strip() and self.settings.reasoning == "show" else ""
        if mark:
            self.memories[mark] = b"1"
        if turn and turn.calls and self.settings.memory:
            reasoning = turn.reasoning if turn.reasoning_to_replay is None else turn.reasoning_to_replay
            calls = {portable(call.id): [call.name, call.arguments] for call in turn.calls}
            record = Record(reasoning, turn.text, calls, mark)
            self.memories |= record.entries(self.recall.keys_for([call.as_openai() for call in turn.calls]))

    def _another_attempt(self, error: GLMError) -> Attempt | None:
        """How to ask again, or None if that cannot help or is not allowed."""
        attempt = replace(self._attempt, again=True)
        if isinstance(error, HostError) and blames_thinking(error) and not self._outlet.has_answered:
            # Outside `reasks`: nothing was generated, and the request differs only once.
            attempt = replace(attempt, always_thinks=True)
            if self._plan.thinking_fields(attempt) == self._plan.thinking_fields(self._attempt):
                return None
            self._met.add(Delta.THINKING_REQUIRED)
            return attempt

        if isinstance(error, BrokenTurn):
            delta, correction = error.delta, error.correction
        elif isinstance(error, HostError) and self._status < 300 and error.failure in _SERVER_FAILURES:
            delta, correction = Delta.SERVER_ERROR, None
        else:
            return None
        self._met.update(filter(None, [delta]))
        draft = self._reading.first
        call_begun = (
            delta in _CALL_BEGUN or self._outlet.calls_only or bool(draft and (draft.calls.calls or draft.blocks))
        )
        if not self._reasks_left or self._outlet.has_shown_calls:
            return None
        if self._outlet.has_answered and not (call_begun and self._plan.choice.mode != "none"):
            return None  # two answers are never joined

        self._reasks_left -= 1
        return replace(
            attempt,
            # Several hosts break calls only in their stream parser.
            stream=attempt.stream and not (call_begun and correction is None),
            correction=correction or attempt.correction,
            narrow_tools=attempt.narrow_tools or delta is Delta.TOOL_CHOICE_IGNORED,
            own_stops=attempt.own_stops or delta in _STOP_MAY_HAVE_CUT,
        )
