"""One request to the host, and its reply while that is read. It knows nothing of other asks."""

from collections.abc import Mapping

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.credentials import public_headers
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


class Ask:
    def __init__(self, plan: Plan, variation: Variation) -> None:
        self.variation = variation
        self.body = plan.body(variation)
        try:
            self.content = jsontext.encode(self.body)
        except (TypeError, ValueError, RecursionError):
            raise InvalidRequest("The request holds a value that cannot be written as JSON.") from None
        self.status = 200
        self.headers: dict[str, str] = {}  # of the reply, without secrets
        self.reading = Reading(plan, self._host_error)
        self.error: GLMError | None = None  # why its reply cannot be delivered
        self._plan, self._caller = plan, plan.caller
        self._decoder = Decoder()
        self._refusal = b""  # the body of a reply whose status is an error
        self._waiting_since = plan.journal.now()  # for the next payload

    @property
    def heard_all(self) -> bool:
        """Whether the driver should stop reading."""
        return self.error is not None or self._decoder.done or len(self._refusal) > _LONGEST_REFUSAL

    @property
    def plain_reply(self) -> bytes | None:
        """The reply as it came, unless it was a stream."""
        return self._refusal or self._decoder.body

    @property
    def usage(self) -> Usage | None:
        """None if the host neither wrote anything nor counted."""
        if self.reading.usage or not self.reading.size:
            return self.reading.usage
        return estimated_usage(len(self.content), sum(draft.bytes_written for draft in self.reading.drafts.values()))

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.status, self.headers = status, public_headers(headers, self._caller.secrets)

    def resume(self) -> None:
        """Start the wait for the next payload afresh, as after time that was spent waiting for the caller."""
        self._waiting_since = self._plan.journal.now()

    def feed(self, data: bytes) -> bool:
        """Returns whether these bytes held payload, and not just a keep-alive."""
        size = self.reading.size
        if self.status >= 300:
            self._refusal += data
        else:
            try:
                self.reading.take(self._decoder.feed(data))
            except GLMError as error:
                self.error = error
        if self.reading.size > size or (self._decoder.streamed is False and not data.isspace()):
            self.resume()
            return True
        if (timeout := self._caller.timeout) and self._plan.journal.now() - self._waiting_since > timeout:
            self.interrupt(HostTimeout(f"The host sent nothing but keep-alives for {timeout:g} seconds."))
        return False

    def interrupt(self, error: GLMError) -> None:
        """The connection failed. That is no loss if the turn had already finished."""
        self._decoder.done = True
        drafts = self.reading.drafts.values()
        if not (drafts and all(draft.finish for draft in drafts)):
            self.error = self.error or error

    def verdict(self, *, last: bool) -> dict[int, Turn]:
        """The turn of each choice, once the reply has ended. `last` says that no other ask may follow."""
        self._close()
        wanted, drafts = self.body.get("n"), self.reading.drafts
        if isinstance(wanted, int) and len(drafts) < wanted and not self.variation.stream:
            self._plan.target.cannot("n", f"the host gave {len(drafts)} of {wanted} choices")
        judge = Judge(self._plan, streamed=bool(self._decoder.streamed), sent_stops="stop" in self.body, last_ask=last)
        return {index: judge.verdict(draft) for index, draft in drafts.items()}

    def _close(self) -> None:
        if self.status >= 300:
            raise self._host_error(error_in_body(self._refusal))
        if not self.error:
            try:
                self.reading.take(self._decoder.close())
            except StreamAssemblyError as error:
                self.interrupt(error)
        if self.error:
            raise self.error
        if not self.reading.drafts:
            if self._decoder.streamed:
                raise StreamAssemblyError("The stream ended without a turn.", Delta.STREAM_CUT)
            raise UnsupportedProtocolShape("The reply has no choices.", Delta.REPLY_UNREADABLE)
        for draft in self.reading.drafts.values():
            draft.close()

    def _host_error(self, error: object) -> HostError:
        return read_refusal(error, self.status, self.headers, self._plan.suspects(self.body), self._caller.secrets)
