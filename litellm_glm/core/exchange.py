"""One request's life, as a state machine without I/O. Every transition is in this file.

A driver supplies `recall` from the store and `listing` from the host, and then repeats until `next_ask` gives None:

    next_ask -> ask.begin -> feed ... [-> ask.interrupt] -> conclude

`feed` and `conclude` return the pieces that a streaming caller gets. `conclude` raises if the request has failed.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.hosts import HOSTS, Host
from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.ask import Ask
from litellm_glm.core.caller import Caller
from litellm_glm.core.credentials import without_secrets
from litellm_glm.core.journal import Journal
from litellm_glm.core.pieces import Leeway, Piece, Progress, Pulse
from litellm_glm.core.reply.draft import SERVER_PARSED, Draft
from litellm_glm.core.reply.judge import Turn
from litellm_glm.core.reply.outlet import Outlet
from litellm_glm.core.reply.rendering import Head, render_choice
from litellm_glm.core.reply.transcript import CharactersLost, RawTextLost
from litellm_glm.core.request.messages import check_messages
from litellm_glm.core.request.plan import Plan, Variation
from litellm_glm.core.request.reshaping import may_refuse_raw_text
from litellm_glm.core.request.weight import weight_of
from litellm_glm.core.servers import Listing, server_at
from litellm_glm.core.usage import Usage
from litellm_glm.errors import BrokenTurn, GLMError, HostError, HostTimeout, redacted
from litellm_glm.memory.recall import Recall
from litellm_glm.memory.records import Record, Stored, mark_key, portable
from litellm_glm.reports import RESPONSE_KEY
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings

_SERVER_FAILURES = (Failure.SERVER, Failure.BAD_GATEWAY, Failure.UNAVAILABLE)
_STOP_MAY_HAVE_CUT = (Delta.STOP_IN_REASONING, Delta.MARKUP_CUT, Delta.ARGUMENTS_INVALID)
_NO_CALL_WAS_MEANT = (Delta.EXAMPLE_RUN, Delta.MARKUP_DOUBTFUL, Delta.MARKUP_FORBIDDEN)  # or so it may be
_LONGEST_SILENCE = 30.0  # seconds that a plain reply may be expected to take
_LONG_HISTORY = 4 * 2**20  # characters, which take about 10 ms to lower
_LARGE_TURN = 32 * 1024  # bytes of request and reply, below which no verdict takes long


class Exchange:
    def __init__(
        self, request: Json, host: Host, settings: Settings, caller: Caller, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`request` is OpenAI's, with the host's name for the model. One that cannot be honoured raises here."""
        self.settings = settings
        self.streaming = bool(request.get("stream"))
        self.journal = Journal(clock)
        self._request, self.caller = request, caller

        # An address that nothing has named is asked what it is. Until it has said, the plan only checks the request.
        self.listing: Listing | None = None
        if host is HOSTS["generic"] and not settings.host and caller.address:
            server = server_at(caller.address)
            self.listing = Listing(server, caller.address) if time.monotonic() >= server.listing_due else None
            host = server.host_for(str(request.get("model")), caller.address) or host
        self._plan = Plan(request, host, settings, caller, Journal(clock) if self.listing else self.journal)
        self._messages = check_messages(request.get("messages"))

        # What is known of earlier turns, and what is to be stored before the caller sees how the request ended.
        self.recall = Recall(self._messages if settings.memory else [], caller.tenant, caller.address)
        self.memories: dict[str, Stored] = {}

        # The asks so far, how the next one is to differ, and how many more a broken turn may cost.
        self.asks: list[Ask] = []
        self._variation = Variation()
        self._reasks_left = settings.reasks

        # What has gone out to the caller, whichever ask it came from.
        self.head = Head(self._plan.target.name)
        self.outlet = Outlet(self._plan)
        self._silent_since = clock()
        self.completion: Json | None = None  # the delivered turn, as a plain OpenAI response
        self.matched_stop: str | None = None  # the stop string that ended it, if the host left that to us
        self._kept_back: Json = {}  # the report's fields for what the delivered turn had and the caller did not get

    @property
    def host(self) -> Host:
        """Who serves the request, which may be known better once it has been asked."""
        return self._plan.target.host

    @property
    def headers(self) -> dict[str, str]:
        """The host's, for the last ask."""
        return self.asks[-1].headers if self.asks else {}

    @property
    def wasted(self) -> list[Usage]:
        """What each ask used that was not delivered. One that is still being read counts, as far as it has come."""
        return [usage for ask in (self.asks[:-1] if self.completion else self.asks) if (usage := ask.usage)]

    @property
    def has_large_request(self) -> bool:
        """Whether `recall` and `next_ask` may take too long for an event loop."""
        return self._plan.has_large_schemas or weight_of(self._messages) > _LONG_HISTORY

    @property
    def has_large_turn(self) -> bool:
        """The same for `conclude`, which holds the reply against the request's schemas and history."""
        return self.asks[-1].size > _LARGE_TURN

    @property
    def leeway(self) -> Leeway:
        """How late the next bytes may be read, so long as the host goes on writing."""
        ask = self.asks[-1]
        draft = ask.reading.first
        if draft is None or not (draft.size and self.settings.batch_stream) or ask.is_finished:
            return Leeway.NONE
        leeway = self.outlet.leeway(draft) if self.streaming else Leeway.LONG
        return Leeway.SHORT if leeway is Leeway.LONG and ask.is_near_timeout else leeway

    @property
    def progress(self) -> Progress:
        draft = self.asks[-1].reading.first
        return Progress(draft.bytes_written, self.outlet.room(draft)) if draft and self.streaming else Progress()

    def next_ask(self) -> Ask | None:
        if self.completion is not None:
            return None
        if not self.asks:
            self._prepare()
        self.outlet.begin_ask(self.asks[-1].tools_begun if self.asks else frozenset())
        self.asks.append(Ask(self._plan, self._variation))
        return self.asks[-1]

    def feed(self, data: bytes) -> list[Piece]:
        ask = self.asks[-1]
        if ask.heard_all:
            return []
        host_is_writing = ask.feed(data)
        pieces = self._live_pieces(ask)
        if (pulse := self.caller.pulse) and self.streaming and host_is_writing:
            now = self.journal.now()
            if not pieces and now - self._silent_since >= pulse:
                self.head.settle(ask.reading.head)
                pieces = [Pulse()]
            if pieces:
                self._silent_since = now
        return pieces

    def conclude(self) -> list[Piece]:
        """The reply has ended: deliver it, prepare to ask again, or raise."""
        ask = self.asks[-1]
        pieces: list[Piece] = []
        try:
            turns = ask.verdict(last=not self._may_ask_again(ask), text_shown=self.outlet.has_answered)
            pieces += self._live_pieces(ask, ended=True)
            return pieces + self._deliver(ask, turns)
        except GLMError as error:
            error.fragment = without_secrets(error.fragment, self.caller.secrets)
            ask.error = error
            variation = self._next_variation(ask, error)
            if variation is None:
                self._remember(None)
                raise
            self._variation = variation
            return pieces + self._live_pieces(ask, ended=True)

    def report(self) -> Json:
        reading = self.asks[-1].reading if self.asks else None
        response_id, secrets = reading and reading.head.get("id"), self.caller.secrets
        request_id = (reading and reading.extras.get("request_id")) or self.headers.get("x-request-id")
        return {
            "deltas": self.journal.deltas,
            "asks": len(self.asks),
            "request_changes": self.journal.changes,
            "memory_hits": self.recall.hits,
            "memory_misses": self.recall.misses,
            "response_id": redacted(response_id, secrets) if response_id else None,
            "request_id": redacted(str(request_id), secrets) if request_id else None,
            "headers": self.headers,
            **self._kept_back,
        }

    def _prepare(self) -> None:
        caller = self.caller
        if self.listing:
            host = server_at(caller.address).host_for(self._plan.target.name, caller.address) or HOSTS["generic"]
            self._plan = Plan(self._request, host, self.settings, caller, self.journal)
            self.outlet = Outlet(self._plan)
        plan = self._plan
        plan.take_history(self.recall.restored() if self.settings.memory else self._messages)
        raw_text = plan.server.gives_raw_text
        if not raw_text and self.settings.raw_text:
            self.journal.changed(SERVER_PARSED)
        stream = self.streaming or (plan.server.streams and plan.is_safer_streamed)
        self._variation = Variation(stream=stream, own_stops=caller.names_stop, raw_text=raw_text)

    def _live_pieces(self, ask: Ask, *, ended: bool = False) -> list[Piece]:
        draft = ask.reading.first
        if not self.streaming or draft is None:
            return []
        pieces = self.outlet.pass_on(draft, ended=ended)
        if pieces:
            self.head.settle(ask.reading.head)
        return pieces

    def _deliver(self, ask: Ask, turns: dict[int, Turn]) -> list[Piece]:
        reading, outlet = ask.reading, self.outlet
        first, first_draft = next(iter(turns.values())), next(iter(reading.drafts.values()))
        pieces = outlet.finish(first) if self.streaming else []
        self.head.settle(reading.head)
        self.matched_stop = first_draft.words.stop
        self._kept_back = {
            "preamble": (first.text or None) if outlet.hides(first) else None,
            "dropped_calls": [call.as_openai() for call in first.dropped],
        }
        for turn in turns.values():
            self._remember(turn)
        self._learn(ask, first_draft, first)
        show = self.settings.reasoning == "show"
        self.completion = {
            **self.head.fields,
            **reading.extras,
            "object": "chat.completion",
            "choices": [
                render_choice(at, turn, reading.drafts[index], hide_text=outlet.hides(turn), show_reasoning=show)
                for at, (index, turn) in enumerate(sorted(turns.items()))
            ],
            "usage": usage.tokens if (usage := ask.usage if first_draft.bytes_past_stop else reading.usage) else None,
            "provider_specific_fields": {RESPONSE_KEY: self.report()},
        }
        return pieces

    def _remember(self, turn: Turn | None) -> None:
        shown = self.outlet.reasoning_shown if self.streaming or turn is None else turn.reasoning
        mark = mark_key(shown) if shown.strip() and self.settings.reasoning == "show" else ""
        if mark:
            self.memories[mark] = b"1"
        if turn and turn.calls and self.settings.memory:
            reasoning = turn.reasoning if turn.reasoning_to_replay is None else turn.reasoning_to_replay
            calls = {portable(call.id): [call.name, call.arguments] for call in turn.calls}
            record = Record(reasoning, turn.text, calls, mark)
            self.memories |= self.recall.entries_for(record, [call.as_openai() for call in turn.calls])

    def _learn(self, ask: Ask, draft: Draft, turn: Turn) -> None:
        """Keep what a delivered turn has shown of its server, for later requests."""
        server = self._plan.server
        if self.listing:
            self.listing.key_was_good()
        # A refusal was of our additions only if the same request has now passed without them.
        server.gives_raw_text &= ask.variation.raw_text or not any(
            each.error and may_refuse_raw_text(each.error) for each in self.asks
        )
        server.streams &= self.streaming or ask.variation.stream or not self.asks[0].variation.stream
        if draft.skipped_thinking and turn.finish != "length":
            server.answers_without_thinking = not turn.reasoning

    def _next_variation(self, ask: Ask, error: GLMError) -> Variation | None:
        """How to ask again, or None if that cannot help or is not allowed."""
        variation, outlet = replace(ask.variation, again=True), self.outlet
        if not outlet.has_answered and (shape := self._plan.thinking_after(error, variation)):
            return replace(variation, thinking=shape)  # outside `reasks`: nothing was generated

        overflowed = isinstance(error, HostError) and error.failure is Failure.CONTEXT_OVERFLOW
        if overflowed and not (variation.without_memory or outlet.has_answered) and self.recall.has_added:
            # Outside `reasks` too: what we add must not make a request fail.
            self._plan.take_history(self._messages)
            self.journal.changed("messages: remembered turns left out, to fit the context")
            return replace(variation, without_memory=True)

        asked_for_raw = ask.reading.raw is not None or variation.witnessed or (variation.stream and not self.streaming)
        if asked_for_raw and (isinstance(error, RawTextLost) or may_refuse_raw_text(error)):
            self._plan.server.gives_raw_text &= not (isinstance(error, RawTextLost) and error.lasting)
            self.journal.changed(SERVER_PARSED)
            # The stream is given up last, as the plain parsers do the most damage.
            stream = self.streaming or (variation.stream and ask.reading.raw is not None)
            variation = replace(variation, raw_text=False, stream=stream, witnessed=isinstance(error, CharactersLost))
            return None if outlet.has_answered else variation

        if isinstance(error, HostTimeout) and self.streaming and not variation.stream:
            return replace(variation, stream=True)  # the silence was our own choice

        if isinstance(error, BrokenTurn):
            delta, correction = error.delta, error.correction
        elif isinstance(error, HostError) and ask.status < 300 and error.failure in _SERVER_FAILURES:
            delta, correction = Delta.SERVER_ERROR, None
        else:
            return None
        self.journal.met(delta)
        if not self._may_ask_again(ask) or (outlet.has_answered and delta in _NO_CALL_WAS_MEANT):
            return None

        self._reasks_left -= 1
        parser_suspected = correction is None and (delta is Delta.CALLS_MISSING or ask.has_calls)
        return replace(
            variation,
            stream=variation.stream and not (parser_suspected and self._plain_is_safe(ask)),
            correction=correction or variation.correction,
            narrow_tools=variation.narrow_tools or delta in (Delta.TOOL_CHOICE_IGNORED, Delta.MARKUP_FORBIDDEN),
            native_choice=variation.native_choice and delta is not Delta.CALL_FLOOD,  # it is the reported trigger
            own_stops=variation.own_stops or delta in _STOP_MAY_HAVE_CUT,
        )

    def _may_ask_again(self, ask: Ask) -> bool:
        """Two answers are never joined, so after text another ask can only supply the calls that had begun."""
        outlet = self.outlet
        if not self._reasks_left or outlet.has_shown_calls:
            return False
        return not outlet.has_answered or bool(outlet.begun or ask.tools_begun)

    def _plain_is_safe(self, ask: Ask) -> bool:
        """Z.ai is reported to break some calls only in its stream parser, and a plain reply gets round that.

        Elsewhere it is worse than a stream: the plain parsers of vLLM and SGLang drop what they cannot read. It is also
        silent until it is whole, so it suits only a turn that was quick.
        """
        timeout = self.caller.timeout or math.inf
        return self._plan.target.host.vendor and ask.duration < min(timeout / 2, _LONGEST_SILENCE)
