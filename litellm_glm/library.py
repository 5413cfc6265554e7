"""The core as pure functions, for programs that make their own HTTP requests."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.core.caller import Caller
from litellm_glm.core.exchange import Exchange
from litellm_glm.core.request.parameters import with_extra_body
from litellm_glm.errors import GLMError, InvalidRequest, LimitExceeded, UnsupportedProtocolShape
from litellm_glm.reports import Report
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings, read_settings

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion

type Event = Mapping[str, Any] | BaseModel
type Reply = Event | Iterable[Event] | bytes | str
type Request = Mapping[str, Any]
type GivenSettings = Settings | Mapping[str, Any] | None

_AS_SENT = {"reasks": 0, "raw_text": False}  # the caller makes the request, and reads the reply as it likes
_ANY_CONVERSATION = [{"role": "user", "content": ""}]


@dataclass(frozen=True)
class Normalized:
    """A turn that is right by OpenAI's rules."""

    glm_report: Report
    _body: bytes = field(repr=False)

    @property
    def deltas_applied(self) -> list[Delta]:
        return [Delta(kind) for kind in self.glm_report.deltas]

    @cached_property
    def completion(self) -> ChatCompletion:
        from openai.types.chat import ChatCompletion  # the import takes longer than any reply

        return ChatCompletion.construct(**self.as_openai_dict())

    def as_openai_dict(self) -> Json:
        body: Json = json.loads(self._body)
        return body


def normalize_response(reply: Reply, request: Request | None = None, *, settings: GivenSettings = None) -> Normalized:
    """A body, a list of chunks, or the bytes of either, as a sound turn. A broken one raises.

    With the OpenAI `request`, its tools guide the repairs and its constraints are checked.
    """
    exchange = _fed(reply, request, settings)
    try:
        exchange.conclude()
        if refusal := exchange.asks[-1].error:  # some are asked again outside `reasks`
            raise refusal
    except GLMError as error:
        error.fragment = reply if error.fragment is None else error.fragment
        raise
    assert exchange.completion
    left_out = {"provider_specific_fields"} if exchange.completion["usage"] else {"provider_specific_fields", "usage"}
    body = {name: value for name, value in exchange.completion.items() if name not in left_out}
    return Normalized(Report(**exchange.report()), jsontext.encode(body))


def assemble_stream(chunks: Iterable[Event], request: Request | None = None, *, settings: GivenSettings = None) -> Json:
    """The chunks of a stream as one sound response body."""
    return normalize_response(chunks, request, settings=settings).as_openai_dict()


def deltas_present(reply: Reply, request: Request | None = None, *, settings: GivenSettings = None) -> list[Delta]:
    """The faults of a reply, whether or not it can be repaired."""
    try:
        exchange = _fed(reply, request, settings)
    except UnsupportedProtocolShape, LimitExceeded:
        return [Delta.REPLY_UNREADABLE]
    with suppress(GLMError):
        exchange.conclude()
    return [Delta(kind) for kind in exchange.report()["deltas"]]


def denormalize_request(request: Request, *, settings: GivenSettings = None) -> Json:
    """An OpenAI request as the JSON body to send to GLM."""
    ask = _exchange(_plain_request(request), settings, Caller()).next_ask()
    assert ask
    body: Json = json.loads(ask.content)
    return body


def _fed(reply: Reply, request: Request | None, settings: GivenSettings) -> Exchange:
    events = reply if isinstance(reply, bytes | str | Mapping | BaseModel) else _listed(reply)
    asked = {} if request is None else _plain_request(request)
    known = bool(asked.get("messages") or asked.get("tools"))
    model = asked.get("model") or model_in(events) or "glm"
    asked |= {"model": model, "messages": asked.get("messages") or _ANY_CONVERSATION, "stream": False}
    # The request has been sent already, so nothing in it is refused now.
    exchange = _exchange(asked, settings, Caller(drop_params=True, request_known=known))
    exchange.next_ask()
    if isinstance(events, list):
        for event in events:
            exchange.feed(b"data: %b\n\n" % _encoded(event))
        exchange.feed(b"data: [DONE]\n\n")
    elif isinstance(events, str):
        exchange.feed(events.encode(errors="backslashreplace"))
    else:
        exchange.feed(events if isinstance(events, bytes) else _encoded(events))
    return exchange


def offline_exchange(request: Json, settings: Settings, caller: Caller) -> Exchange:
    """An exchange for a caller with neither an address nor a store."""
    if isinstance(model := request.get("model"), str):
        request = request | {"model": model.removeprefix("glm/")}
    host, settings = HOSTS[settings.host or "zai"], settings.model_copy(update={"memory": False})
    return Exchange(with_extra_body(request), host, settings, caller)


def _exchange(request: Json, given: GivenSettings, caller: Caller) -> Exchange:
    return offline_exchange(request, read_settings(given).model_copy(update=_AS_SENT), caller)


def _plain_request(request: object) -> Json:
    if not isinstance(request, Mapping):
        raise InvalidRequest("The request must be a mapping.", fragment=request)
    messages = request.get("messages")
    return {**request, "messages": [_plain(item) for item in messages] if isinstance(messages, list) else messages}


def _listed(chunks: object) -> list[object]:
    if not isinstance(chunks, Iterable):
        message = "The reply is neither a body nor a list of chunks."
        raise UnsupportedProtocolShape(message, Delta.REPLY_UNREADABLE, fragment=chunks)
    return list(chunks)


def model_in(events: object) -> str | None:
    """The model that a body or the first of some chunks names."""
    first = _plain(events[0] if isinstance(events, list) and events else events)
    return model if isinstance(first, dict) and isinstance(model := first.get("model"), str) else None


def _plain(value: object) -> object:
    # A host's fault may have put a value of the wrong type into the SDK's model.
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True, warnings=False)
    return dict(value) if isinstance(value, Mapping) else value


def _encoded(event: object) -> bytes:
    if not isinstance(event, Mapping | BaseModel):
        raise UnsupportedProtocolShape("A chunk is not an object.", Delta.REPLY_UNREADABLE, fragment=event)
    try:
        return jsontext.encode(_plain(event))
    except RecursionError:
        raise LimitExceeded("The reply is nested too deeply to be read.", fragment=event) from None
    except TypeError, ValueError:
        message = "The reply holds a value that is not JSON."
        raise UnsupportedProtocolShape(message, Delta.REPLY_UNREADABLE, fragment=event) from None
