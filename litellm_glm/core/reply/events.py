"""Bytes to events. A plain reply is a stream of one event, and the bytes say which of the two has come."""

import codecs
import re
from collections.abc import Iterable, Iterator

from pydantic_core import from_json

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.limits import MAX_EVENT_BYTES
from litellm_glm.errors import LimitExceeded, StreamAssemblyError, UnsupportedProtocolShape
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_FIELD = re.compile(rb"[\w-]*(:|$)")
_STREAM_OPENING = re.compile(rb"(data|event|id|retry)?:")
_SNIFFED_BYTES = len(b"retry:")
_OBJECT_ARGUMENTS = re.compile(rb'"arguments"\s*:\s*\{')  # these get written out again, numbers and all
_PAYLOAD_EVENTS = (b"", b"message", b"error")


class Decoder:
    def __init__(self) -> None:
        self.streamed: bool | None = None  # unknown until the first bytes
        self.done = False
        self.body: bytes | None = None  # a plain reply, once it is whole
        self._buffer = bytearray()  # an unfinished line, or the plain body so far
        self._after_return = False
        self._event_name = b""
        self._data = bytearray()  # the lines of an event that did not parse from its first

    @property
    def unread(self) -> int:
        return len(self._buffer) + len(self._data)

    def feed(self, data: bytes) -> Iterable[Json]:
        if self.streamed is None:
            data = self._sniff(data)
        if self.done or not data:
            return ()
        if self.streamed:
            lines = self._whole_lines(data)
        else:
            lines = []
            self._buffer += data
        if len(self._buffer) > MAX_EVENT_BYTES:
            raise _too_large()
        return self._events(lines)

    def close(self) -> Iterator[Json]:
        """What is left once the host has sent its last byte."""
        rest = bytes(self._buffer)
        if self.done:
            return
        if self.streamed:
            try:
                yield from self._events([rest, b""])
            except StreamAssemblyError:
                raise StreamAssemblyError(
                    "The stream ended inside an event.", Delta.STREAM_CUT, fragment=rest
                ) from None
        elif (body := _parse(rest)) is not None:
            self.body = rest
            yield body
        else:
            what = "is not a JSON object" if rest else "is empty"
            raise UnsupportedProtocolShape(f"The reply {what}. Check api_base.", Delta.REPLY_UNREADABLE, fragment=rest)

    def _sniff(self, data: bytes) -> bytes:
        opening = (bytes(self._buffer) + data).lstrip(codecs.BOM_UTF8 + b" \t\r\n")
        self._buffer.clear()
        if len(opening) < _SNIFFED_BYTES:
            self._buffer += opening
            return b""
        self.streamed = bool(_STREAM_OPENING.match(opening))
        return opening

    def _whole_lines(self, data: bytes) -> list[bytes]:
        if data.endswith(b"\n") and not (self._buffer or self._after_return):
            return data.splitlines()
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        lines = data.splitlines()  # bytes split on CR and LF alone, unlike text
        unfinished = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines and self._buffer:
            lines[0] = bytes(self._buffer) + lines[0]
            self._buffer.clear()
        self._buffer += unfinished
        return lines

    def _events(self, lines: list[bytes]) -> Iterator[Json]:
        for line in lines:
            if not line:
                if self._data and (event := self._end_of_event()) is not None:
                    yield event
                self._event_name = b""
                continue
            if line.startswith(b"data:"):
                data = line[5:]
            elif line.startswith(b"{"):  # a gateway's error, written into the stream as it is
                data = line
            else:
                self._other_field(line)
                continue
            # Not waiting for the blank line: some hosts send none.
            if not self._data and (event := _parse(data)) is not None:
                yield {"error": event.get("error") or event} if self._event_name == b"error" else event
            elif not self._data and data.strip() == b"[DONE]":
                self.done = True
                return
            elif data.strip():
                self._data += data + b"\n"
                if len(self._data) > MAX_EVENT_BYTES:
                    raise _too_large()

    def _other_field(self, line: bytes) -> None:
        # Unknown fields are to be ignored, but one with a chunk in it is a data line that lost its beginning.
        if not _FIELD.match(line.strip()) or (b'"choices"' in line and not line.startswith(b":")):
            raise _torn(line)
        if line.startswith(b"event:"):
            self._event_name = line[6:].strip()

    def _end_of_event(self) -> Json | None:
        data = bytes(self._data)
        self._data.clear()
        event = _parse(data)
        if self._event_name == b"error":
            return {"error": (event or {}).get("error") or event or data.decode(errors="replace").strip()}
        if event is None and self._event_name in _PAYLOAD_EVENTS:
            raise _torn(data)
        return event


def _parse(data: bytes) -> Json | None:
    if len(data) > MAX_EVENT_BYTES:
        raise _too_large()
    try:
        event = from_json(data)
        # `find` takes half as long as `in`, and this runs for every event.
        exact = data.find(b'"arguments"') >= 0 and _OBJECT_ARGUMENTS.search(data) is not None
    except ValueError:
        exact = True  # the fast parser also refuses half a surrogate pair, and some hosts split pairs across events
    if exact:
        try:
            event = jsontext.parse(data.decode(), exact=True)
        except ValueError:
            return None
    return event if isinstance(event, dict) else None


def _torn(fragment: bytes) -> StreamAssemblyError:
    return StreamAssemblyError(
        "An event of the stream is torn or is not JSON.", Delta.STREAM_SPLICED, fragment=fragment
    )


def _too_large() -> LimitExceeded:
    return LimitExceeded(f"One event or reply is larger than {MAX_EVENT_BYTES // 2**20} MiB.")
