"""One request to the host, and its reply while that is read. It knows nothing of other asks."""

import math
from collections.abc import Mapping

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.limits import MAX_KEPT_BYTES
from litellm_glm.core.credentials import public_headers
from litellm_glm.core.reply.calls import names_meant
from litellm_glm.core.reply.counts import check_counts
from litellm_glm.core.reply.events import Decoder
from litellm_glm.core.reply.judge import Judge, Turn
from litellm_glm.core.reply.reading import Reading
from litellm_glm.core.reply.refusal import error_in_body, read_refusal
from litellm_glm.core.request.plan import Plan, Variation
from litellm_glm.core.usage import Usage, estimated_usage
from litellm_glm.errors import (
    GLMError,
    HostError,
    HostTimeout,
    InvalidRequest,
    StreamAssemblyError,
    UnsupportedProtocolShape,
)
from litellm_glm.schema import jsontext

_LONGEST_REFUSAL = 64 * 1024  # bytes
_LARGE_STREAM = 128 * 1024  # characters
_PAST_STOP = 2048  # bytes that are read after a stop string of ours, in the hope of the host's count of tokens
_WAIT_FOR_USAGE, _WAIT_FOR_END = 2.0, 0.25  # seconds, once a turn has finished
_SHORT_TIMEOUT = 1.0  # seconds
_SLACK = 0.05  # of the timeout, by which the HTTP client's own may come late


class Ask:
    def __init__(self, plan: Plan, variation: Variation) -> None:
        self.variation = variation
        self.body = plan.body(variation)
        try:
            self.content = jsontext.encode(self.body)
        except TypeError, ValueError, RecursionError:
            raise InvalidRequest("The request holds a value that cannot be written as JSON.") from None
        self.status = 200
        self.headers: dict[str, str] = {}  # of the reply, without secrets
        self.received = bytearray()  # only if the caller keeps replies, and not far past the limit
        self.reading = Reading(plan, plan.raw_text(variation), witnessed=variation.witnessed)
        self.error: GLMError | None = None  # why its reply cannot be delivered
        self.interruption: GLMError | None = None  # how its connection failed
        self._plan, self._caller = plan, plan.caller
        self._decoder = Decoder()
        self._refusal = b""  # the body of a reply whose status is an error
        self._began = self._waiting_since = plan.journal.now()  # the second is for the next payload
        self._cut_off = False  # we stopped reading before the reply's own end

    @property
    def heard_all(self) -> bool:
        """Whether the driver should stop reading."""
        return self.error is not None or self._decoder.done or self._cut_off

    @property
    def is_finished(self) -> bool:
        """Whether the turn is whole, though its usage and the stream's end may be still to come."""
        first = self.reading.first
        return first is not None and first.ending.reason is not None and self.reading.finished

    @property
    def reached_end(self) -> bool:
        """Whether the stream has said that it is over, so that its connection may serve again."""
        return self._decoder.done

    @property
    def patience(self) -> float | None:
        """Seconds that the next read may take, if the HTTP client's timeout will not do: a keep-alive resets that."""
        timeout, waited = self._caller.timeout, self._plan.journal.now() - self._waiting_since
        if self.is_finished:
            return (_WAIT_FOR_END if self.reading.usage else _WAIT_FOR_USAGE) - waited
        return timeout - waited if timeout and waited > timeout * _SLACK else None

    @property
    def is_near_timeout(self) -> bool:
        """Whether the timeout could pass in a long wait to read."""
        time_left = (self._caller.timeout or math.inf) - (self._plan.journal.now() - self._waiting_since)
        return time_left < _SHORT_TIMEOUT

    @property
    def size(self) -> int:
        """Of the request and the reply so far, about in bytes."""
        return len(self.content) + self.reading.size + self._decoder.unread

    @property
    def has_large_stream(self) -> bool:
        """Whether `feed` may take long: the next bytes can end a large event, or have all before them read again."""
        return bool(self._decoder.streamed) and self.reading.size + self._decoder.unread > _LARGE_STREAM

    @property
    def duration(self) -> float:
        return self._plan.journal.now() - self._began

    @property
    def plain_reply(self) -> bytes | None:
        """The reply as it came, unless it was a stream."""
        return self._refusal or self._decoder.body

    @property
    def usage(self) -> Usage | None:
        """None if the host neither wrote anything nor counted."""
        stated = self.reading.usage
        if not self.reading.size or (stated and stated.tokens["completion_tokens"]):
            return stated
        return estimated_usage(self.content, sum(draft.bytes_written for draft in self.reading.drafts.values()))

    @property
    def has_calls(self) -> bool:
        draft = self.reading.first
        return draft is not None and bool(draft.calls.calls or draft.words.markup.blocks)

    @property
    def tools_begun(self) -> frozenset[str]:
        """The tools that the reply called or began to call, and that may be called."""
        if (draft := self.reading.first) is None or not self.has_calls:
            return frozenset()
        given = {call.name for call in draft.calls.calls} | {block.name for block in draft.words.markup.blocks}
        tools, choice = self._plan.tools.by_name, self._plan.choice
        meant = {name: tools.get(name) for each in given for name in names_meant(each, tools)}
        return frozenset(tool.name if tool else name for name, tool in meant.items() if choice.allows(tool))

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.status, self.headers = status, public_headers(headers, self._caller.secrets)

    def resume(self) -> None:
        """Start the wait for the next payload afresh, as after time that was spent waiting for the caller."""
        self._waiting_since = self._plan.journal.now()

    def feed(self, data: bytes) -> bool:
        """Returns whether these bytes held payload, and not just a keep-alive."""
        size = self.reading.size
        if self._caller.keeps_replies and len(self.received) <= MAX_KEPT_BYTES:
            self.received += data
        if self.status >= 300:
            self._refusal += data
            self._cut_off = len(self._refusal) > _LONGEST_REFUSAL
        else:
            try:
                self.reading.take(self._decoder.feed(data), self._host_error)
            except GLMError as error:
                self.error = error
        if self.reading.size > size or (self._decoder.streamed is False and not data.isspace()):
            self.resume()
            if self._plan.stops and (drafts := self.reading.drafts.values()):
                self._cut_off = all(draft.bytes_past_stop > _PAST_STOP for draft in drafts)
            return True
        if (patience := self.patience) is not None and patience <= 0:
            self.expire()
        return False

    def expire(self) -> None:
        """`patience` has run out."""
        self.interrupt(HostTimeout(f"The host sent nothing but keep-alives for {self._caller.timeout or 0:g} seconds."))

    def interrupt(self, error: GLMError) -> None:
        """The connection failed. That is no loss if the turn had already finished, or a stop string had ended it."""
        self._cut_off = True
        drafts = self.reading.drafts.values()
        if not (self.reading.finished or (drafts and all(draft.words.stop is not None for draft in drafts))):
            self.error = self.error or error
            self.interruption = error if self.error is error else self.interruption

    def verdict(self, *, last: bool, text_shown: bool) -> dict[int, Turn]:
        """The turn of each choice, once the reply has ended. `last` says that no other ask may follow."""
        self._close()
        check_counts(self.reading, self.body, self._plan)
        counts = (self.reading.usage.tokens if self.reading.usage else {}).get("completion_tokens_details", {})
        for draft in self.reading.drafts.values():
            draft.close(counts.get("reasoning_tokens"), text_shown=text_shown)
        wanted, drafts = self.body.get("n"), self.reading.drafts
        if isinstance(wanted, int) and len(drafts) < wanted and not self.variation.stream:
            self._plan.target.cannot("n", f"the host gave {len(drafts)} of {wanted} choices")
        judge = Judge(self._plan, streamed=bool(self._decoder.streamed), sent_stops="stop" in self.body, last_ask=last)
        return {index: judge.verdict(draft) for index, draft in drafts.items()}

    def _close(self) -> None:
        if self.status >= 300:
            raise self._host_error(error_in_body(self._refusal))
        if not self.heard_all:
            try:
                self.reading.take(self._decoder.close(), self._host_error)
            except StreamAssemblyError as error:
                self.interrupt(error)
            # A connection that was dropped can look as if it had been closed.
            if not self._decoder.done and any(draft.ending.repeated for draft in self.reading.drafts.values()):
                self.interrupt(StreamAssemblyError("The stream broke off before its end.", Delta.STREAM_CUT))
        if self.error:
            raise self.error
        if not self.reading.drafts:
            if self._decoder.streamed:
                raise StreamAssemblyError("The stream ended without a turn.", Delta.STREAM_CUT)
            raise UnsupportedProtocolShape("The reply has no choices.", Delta.REPLY_UNREADABLE)

    def _host_error(self, error: object) -> HostError:
        return read_refusal(error, self.status, self.headers, self._plan.suspects(self.body), self._caller.secrets)
