"""Plays a host's bytes to an `Exchange` without I/O, and reads the result as a client would."""

import json
from dataclasses import dataclass, field
from itertools import count

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.core.caller import Caller
from litellm_glm.core.exchange import Exchange
from litellm_glm.drive.batching import Batcher
from litellm_glm.errors import GLMError, StreamAssemblyError
from litellm_glm.settings import Settings
from litellm_glm.testing import DROP, chunk, completion
from tests.support.samples import MESSAGES, TOOLS

DONE = b"data: [DONE]\n\n"
_addresses = count()


def call(name, arguments="{}", id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def fragment(arguments, name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def markup(name, gap="", /, **arguments):
    """GLM 4.5 and 4.6 put a line break in each gap."""
    pairs = [f"<arg_key>{key}</arg_key>{gap}<arg_value>{value}</arg_value>{gap}" for key, value in arguments.items()]
    return f"<tool_call>{name}{gap}{''.join(pairs)}</tool_call>"


def frames(*events):
    """One read from the network for each event. Bytes go as they are."""
    return [event if isinstance(event, bytes) else b"data: %b\n\n" % json.dumps(event).encode() for event in events]


def stream(*events, finish="tool_calls"):
    return frames(*events, chunk(finish=finish), DONE)


def cut_up(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


@dataclass
class Said:
    """A turn that is laid out plain or streamed, as each ask demands."""

    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)
    finish: str = ""
    usage: object = None
    piece: int = 3

    def __call__(self, body):
        finish = self.finish or ("tool_calls" if self.calls else "stop")
        if not body.get("stream"):
            message = {"content": self.text, "reasoning_content": self.reasoning, "tool_calls": self.calls}
            return [json.dumps(completion(finish=finish, usage=self.usage, **message)).encode()]
        events = [chunk(reasoning_content=piece) for piece in cut_up(self.reasoning, self.piece)]
        events += [chunk(content=piece) for piece in cut_up(self.text, self.piece)]
        for index, each in enumerate(self.calls):
            events.append(fragment("", each["function"]["name"], index=index, id=each["id"]))
            events += [fragment(piece, index=index) for piece in cut_up(each["function"]["arguments"], self.piece)]
        return frames(*events, chunk(finish=finish, usage=self.usage), DONE)


@dataclass
class Played:
    exchange: Exchange
    sent: list = field(default_factory=list)  # the body of each ask
    live: list = field(default_factory=list)  # the pieces that went out before a reply had ended
    pieces: list = field(default_factory=list)  # all of them, merged as if they had come in one burst
    error: GLMError | None = None

    def shown(self, kind):
        return "".join([piece.as_openai().get(kind, "") for piece in self.pieces])

    @property
    def shown_calls(self):
        calls = []
        for piece in [entry for each in self.pieces for entry in each.as_openai().get("tool_calls", ())]:
            if "id" in piece:
                calls.append(call(piece["function"]["name"], "", piece["id"]))
            assert piece["index"] == len(calls) - 1
            calls[-1]["function"]["arguments"] += piece["function"]["arguments"]
        return calls

    @property
    def message(self):
        """The delivered message, which a stream must add up to. A failed request raises its error here."""
        if self.error:
            raise self.error
        message = self.exchange.completion["choices"][0]["message"]
        if self.exchange.streaming:
            assert self.shown("content") == (message["content"] or "")
            assert self.shown_calls == message.get("tool_calls", [])
        return message

    @property
    def calls(self):
        functions = [each["function"] for each in self.message.get("tool_calls", ())]
        return [(function["name"], json.loads(function["arguments"])) for function in functions]

    @property
    def text(self):
        return self.message["content"]

    @property
    def finish(self):
        return self.exchange.completion["choices"][0]["finish_reason"]

    @property
    def deltas(self):
        return self.exchange.report()["deltas"]

    @property
    def gist(self):
        """What must not depend on how the reply was cut up. Ids are left out, as new ones are random."""
        if self.error:
            return type(self.error)
        functions = [each["function"] for each in self.message.get("tool_calls", ())]
        return self.text, self.message.get("reasoning_content"), functions, self.finish


def begin(*, model="glm-5.2", host="zai", settings=None, timeout=None, clock=lambda: 0, caller=None, **request):
    request = {"model": model, "messages": MESSAGES, "tools": TOOLS, **request}
    return Exchange(request, HOSTS[host], Settings(**settings or {}), caller or Caller(timeout=timeout), clock)


def new_server():
    """A caller of an address that no request has met, so that nothing is known of it from earlier ones."""
    return Caller(address=f"http://server-{next(_addresses)}.invalid/v1")


def play(*replies, **request):
    """Each reply is a list of reads, which may end in `DROP`, or a `Said`. The last is repeated for further asks."""
    exchange = begin(**request)
    played, batcher = Played(exchange), Batcher(merge=exchange.settings.batch_stream)
    while not played.error and (ask := exchange.next_ask()):
        reply = replies[min(len(played.sent), len(replies) - 1)]
        played.sent.append(ask.body)
        ask.begin(200, {})
        for data in reply(ask.body) if callable(reply) else reply:
            if data is DROP:
                ask.interrupt(StreamAssemblyError("The connection was lost.", Delta.STREAM_CUT))
                break
            pieces = exchange.feed(data)
            played.live += pieces
            batcher.put(pieces)
        try:
            batcher.put(exchange.conclude())
        except GLMError as error:
            played.error = error
    played.pieces = batcher.take(0).pieces
    return played
