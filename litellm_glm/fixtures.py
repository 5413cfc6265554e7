"""A saved exchange: how it is written, read, and played again through the core."""

import json
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from litellm_glm.catalog.deltas import Delta
from litellm_glm.core.caller import Caller
from litellm_glm.errors import GLMError, HostTimeout, StreamAssemblyError
from litellm_glm.library import offline_exchange
from litellm_glm.reports import RESPONSE_KEY, Report
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import read_settings


class SavedReply(BaseModel):
    """What the host sent for one ask. A string stands for text that is not JSON, such as `[DONE]`."""

    model_config = ConfigDict(strict=True)

    status: int = Field(default=200, ge=100, le=599)
    body: object = None
    events: list[object] | None = None
    ending: Literal["cut", "timeout"] | None = None  # if the connection failed

    @model_validator(mode="after")
    def _has_content(self) -> SavedReply:
        if (self.body is None) == (self.events is None):
            raise ValueError("a reply has either body or events")
        return self

    @classmethod
    def from_wire(cls, status: int, content: bytes, interruption: GLMError | None = None) -> SavedReply:
        if interruption:
            whole = content[: content.rfind(b"\n") + 1] if status < 300 else content
            ending = "timeout" if isinstance(interruption, HostTimeout) else "cut"
            return cls.from_wire(status, whole).model_copy(update={"ending": ending})
        lines = [line.strip() for line in content.splitlines()]
        data = [line.removeprefix(b"data:").strip() for line in lines if line.startswith((b"data:", b"{"))]
        if status >= 300 or not any(line.startswith(b"data:") for line in lines):
            return cls(status=status, body=_value_or_text(content))
        return cls(status=status, events=[_value_or_text(each) for each in data])

    @property
    def content(self) -> bytes:
        if self.events is None:
            return _as_bytes(self.body)
        return b"".join(b"data: %b\n\n" % _as_bytes(event) for event in self.events)


@dataclass(frozen=True)
class Outcome:
    """A turn or an error, and what was met on the way."""

    report: Report
    completion: Json | None = None
    error: GLMError | None = None

    @property
    def expected(self) -> Json:
        if self.completion is None:
            return {"deltas": self.report.deltas, "error": type(self.error).__name__}
        choice = self.completion["choices"][0]
        return {"deltas": self.report.deltas, "message": choice["message"], "finish_reason": choice["finish_reason"]}


class SavedCaller(BaseModel):
    """What Messages and Responses change in how a turn is read."""

    native_preamble: bool = False
    names_stop: bool = False
    never_refuses_history: bool = False
    raw_input_tools: dict[str, str] = {}


class Fixture(BaseModel):
    about: str = ""
    origin: str = ""
    settings: Json = {}
    caller: SavedCaller | None = None
    request: Json
    replies: list[SavedReply] = Field(min_length=1)

    def play(self) -> Outcome:
        """The pure functions know one reply without its status, so this drives an exchange itself."""
        caller = Caller(drop_params=True, **dict(self.caller or ()))
        exchange = offline_exchange(self.request, read_settings(self.settings), caller)
        replies = iter(self.replies)
        while ask := exchange.next_ask():
            reply = next(replies, self.replies[-1])
            ask.begin(reply.status, {})
            exchange.feed(reply.content)
            if reply.ending == "timeout":
                ask.interrupt(HostTimeout("The host fell silent."))
            elif reply.ending:
                ask.interrupt(StreamAssemblyError("The connection broke.", Delta.STREAM_CUT))
            try:
                exchange.conclude()
            except GLMError as error:
                return Outcome(Report(**exchange.report()), error=error)
        completion = dict(exchange.completion or {})
        return Outcome(Report(**completion.pop("provider_specific_fields")[RESPONSE_KEY]), completion)

    def as_text(self) -> str:
        replies = [reply.model_dump(exclude_defaults=True) for reply in self.replies]
        fields = self.model_dump(exclude=None if self.caller else {"caller"})
        return json.dumps(fields | {"replies": replies, "expected": self.play().expected}, indent=2) + "\n"


def _value_or_text(content: bytes) -> object:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        value = jsontext.parse(text)
    except ValueError, GLMError:
        return text
    return value if isinstance(value, dict) else text


def _as_bytes(value: object) -> bytes:
    # `spell` keeps numbers as they were written, which matters where arguments are an object.
    return (value if isinstance(value, str) else jsontext.spell(value)).encode(errors="backslashreplace")
