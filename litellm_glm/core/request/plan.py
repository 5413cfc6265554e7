"""A whole request, lowered once: the body for each ask, and what the reply will be held to."""

import uuid
from dataclasses import dataclass, replace

from litellm_glm.catalog.hosts import Host, RawText
from litellm_glm.catalog.models import model_for
from litellm_glm.core.caller import Caller
from litellm_glm.core.journal import Journal
from litellm_glm.core.request.constraints import FORMAT_TYPES, read_choice, read_format
from litellm_glm.core.request.messages import lower_messages, with_closing_instruction, with_standing_instruction
from litellm_glm.core.request.parameters import lower_parameters, read_stops
from litellm_glm.core.request.reshaping import Shape
from litellm_glm.core.request.target import Target
from litellm_glm.core.request.thinking import read_wish, with_effort_named
from litellm_glm.core.request.tools import lower_tools, settle_schemas
from litellm_glm.core.servers import Server, server_at
from litellm_glm.errors import GLMError, InvalidRequest, quoted
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json
from litellm_glm.settings import Settings

# What becomes of OpenAI's own fields inside `extra_body`. Any other is just sent.
_LOWERED = ("tools", "stop", "thinking", "reasoning_effort", "drop_params")
_SENT_AND_CHECKED = ("tool_choice", "parallel_tool_calls", "response_format")
_NOT_REPLACEABLE = ("model", "messages", "stream")
_LARGE_SCHEMAS = 64 * 1024  # bytes, which take about 20 ms to compile and inline
_BEYOND_SUSPICION = frozenset({"model", "messages", "stream", "stream_options", "tools"})


@dataclass(frozen=True)
class Variation:
    """How one ask differs from the plain request."""

    stream: bool = False
    again: bool = False
    correction: str | None = None  # what the model is told of its last try
    narrow_tools: bool = False
    own_stops: bool = False  # the host is not told of the stop strings
    thinking: Shape = Shape()  # noqa: RUF009 (frozen)
    native_choice: bool = True  # the host is sent `tool_choice`, if it takes it
    raw_text: bool = True  # the model's own words are asked for, if the host has a way
    witnessed: bool = False  # or only the tokens, as a check on the server's parser
    without_memory: bool = False  # what we put back did not fit the context


class Plan:
    def __init__(self, request: Json, host: Host, settings: Settings, caller: Caller, journal: Journal) -> None:
        if not isinstance(name := request.get("model"), str):
            raise InvalidRequest("model must be a string.", fragment=name)
        self.settings, self.caller, self.journal = settings, caller, journal
        self.server = server_at(caller.address).current() if host.raw_text and caller.address else Server()
        request, self._extra = _split_extra_body(request, journal)
        request = with_effort_named(request, host)
        drop_params = caller.drop_params or request.get("drop_params") is True
        model = replace(model_for(name), max_output=caller.max_output) if caller.max_output else model_for(name)
        self.target = target = Target(name, model, host, journal, drop_params, settings.stop_loops)

        self.tools = lower_tools(request.get("tools"), target)
        self.choice = read_choice(request, self.tools)
        self.format = read_format(request.get("response_format"))
        self.stops = read_stops(request.get("stop"))
        self._wish = read_wish(request.get("thinking"), request.get("reasoning_effort"))
        if settings.keep_thinking and self._wish.clear is None:
            self._wish = replace(self._wish, clear=False)
        self._parameters = lower_parameters(request, target)
        self.messages: list[Json] = []  # given later, as memory has to be read for them

        # Work on large schemas waits for `take_history` too, which a driver can keep off its event loop.
        size = sum(len(tool.source) for tool, _ in self.tools.intricate)
        size += len(self.format.schema.source) if self.format and self.format.schema else 0
        self.has_large_schemas = size > _LARGE_SCHEMAS
        if not self.has_large_schemas:
            self._settle_schemas()

    def take_history(self, messages: list[Json]) -> None:
        """`messages` have been through `check_messages`."""
        if self.has_large_schemas:
            self._settle_schemas()
        lenient = self.caller.never_refuses_history
        self.messages = lower_messages(messages, replace(self.target, drop_params=True) if lenient else self.target)

    @property
    def may_call(self) -> bool:
        return bool(self.tools.by_name) and self.choice.mode != "none"

    @property
    def thinks(self) -> bool:
        kind = self.target.model.thinking
        if kind != "switchable":
            return kind == "always"
        switches = (self._parameters | self._extra).get("chat_template_kwargs")
        on = switches.get("enable_thinking", self._wish.on) if isinstance(switches, dict) else self._wish.on
        return self.target.host.thinks_by_default or bool(self._wish.effort) if on is None else bool(on)

    @property
    def thinking_is_off(self) -> bool:
        return self._wish.on is False and not self.thinks

    @property
    def wants_logprobs(self) -> bool:
        return bool(self._parameters.get("logprobs") or self._extra.get("logprobs"))

    @property
    def is_safer_streamed(self) -> bool:
        """Plain parsers hide a cut and drop what they cannot read. But llama.cpp streams no logprobs beside tools."""
        has_one_choice = "n" not in self._parameters and "n" not in self._extra
        return bool(self.settings.raw_text and self.target.host.raw_text) and has_one_choice and not self.wants_logprobs

    def raw_text(self, variation: Variation) -> RawText | None:
        """How this ask gets the model's own words, if it does."""
        way = self.target.host.raw_text if self.settings.raw_text and variation.raw_text else None
        if way == "tool_choice":
            return way if self.may_call and "tool_choice" not in self._extra else None
        # A server that enforces a call does so by a grammar of its own, whose output only its parser knows.
        forced = self.choice.mode == "required" and (self.choice.native(self.target) or "tool_choice" in self._extra)
        return None if forced and variation.native_choice else way

    def body(self, variation: Variation) -> Json:
        target = self.target
        body = {"model": target.name, "messages": self._instructed(variation), **self._tool_fields(variation)}
        # A host that holds the output to a JSON grammar could not call a tool.
        if self.format and not self.may_call:
            body |= self.format.native(target)
        # The servers' parsers lose a call to a stop string, and vLLM's even to one that never comes.
        # Ollama leaves a stop string's tokens out of its logprobs.
        spoils = target.host.raw_text and ("tools" in body or self.raw_text(variation))
        if self.stops and not (variation.own_stops or spoils):
            body["stop"] = list(self.stops[: target.host.max_stops])
            if len(self.stops) > target.host.max_stops:
                target.journal.changed(f"stop: {target.host.max_stops} sent, the rest applied to the reply")
        if variation.stream:
            body["stream"] = True
            if not target.host.vendor:
                body["stream_options"] = {"include_usage": True}
            elif "tools" in body and target.model.tool_stream:
                body["tool_stream"] = True  # without it a long call is a long silence

        thinking = variation.thinking.fields(self._wish, target)
        for fields in (thinking, self._parameters, self._extra):
            for name, value in fields.items():
                both_objects = name in thinking and isinstance(value, dict) and isinstance(body.get(name), dict)
                body[name] = body[name] | value if both_objects else value
        if not variation.stream:
            body.pop("tool_stream", None)
            body.pop("stream_options", None)
        if "tools" not in body or not variation.native_choice:
            body.pop("tool_choice", None)
        if (raw := self.raw_text(variation)) or variation.witnessed:
            body |= {"tool_choice": "none"} if raw == "tool_choice" else {"logprobs": True}
        if variation.again and "request_id" in body:
            body["request_id"] = f"{str(body['request_id'])[:55]}-{uuid.uuid4().hex[:8]}"
        return body

    def thinking_after(self, error: GLMError, variation: Variation) -> Shape | None:
        return variation.thinking.after(error, self._wish, self.target)

    def suspects(self, body: Json) -> list[str]:
        """The parts of a body that a host's bare "bad parameter" may mean, the likeliest first."""
        found = [quoted(name)[1:-1] for name in self._extra if name in body]
        if any(isinstance(message["content"], list) for message in self.messages):
            found.append("an image or file in messages")
        tools = body.get("tools", ())
        found += [f"the {quoted(tool['type'])[1:-1]} tool" for tool in tools if tool["type"] != "function"]
        if intricate := [tool["function"]["name"] for tool in tools if _is_intricate(tool)]:
            found.append(f"oneOf or $ref in the schema of {quoted(', '.join(intricate), 200)[1:-1]}")
        found += [quoted(name)[1:-1] for name in body if name not in _BEYOND_SUSPICION]
        return list(dict.fromkeys([*found, *(["tools"] if "tools" in body else []), "messages"]))

    def _settle_schemas(self) -> None:
        settle_schemas(self.tools, self.target)
        if self.format and self.format.schema:
            self.format.schema.require_usable("response_format", self.target.budget)

    def _tool_fields(self, variation: Variation) -> Json:
        tools = self.tools.wire
        if self.choice.mode == "none" or self.choice.only:
            # The host runs its built-in tools itself, so no check of the reply could stop them.
            tools = [tool for tool in tools if tool["type"] == "function"]
            if len(tools) < len(self.tools.wire):
                self.journal.changed("tools: built-in tools left out for tool_choice")
            # Any change to the tools empties the host's cache, so they are narrowed only once the model has disobeyed.
            if variation.narrow_tools:
                tools = [tool for tool in tools if self.choice.allows(self.tools.by_name[tool["function"]["name"]])]
        if not tools:
            return {}
        fields = {"tools": tools, **self.choice.native(self.target)}
        if self.choice.single and "parallel_tool_calls" in self.target.host.fields:
            fields["parallel_tool_calls"] = False
        return fields

    def _instructed(self, variation: Variation) -> list[Json]:
        messages, note = self.messages, self.journal.changed
        if self.choice.single:
            messages = with_standing_instruction(messages, "Call at most one tool in each turn.")
            note("parallel_tool_calls: instruction added")
        if self.format:
            messages = with_standing_instruction(messages, self.format.instruction(with_tools=bool(self.tools.by_name)))
            note("response_format: instruction added")
        closing = [variation.correction] if variation.correction else []
        tempted = self.tools.wire and not self.choice.enforced_by(self.target)
        if self.choice.instruction and (variation.correction or tempted):
            closing.append(self.choice.instruction)
            note("tool_choice: instruction added")
        return with_closing_instruction(messages, " ".join(closing)) if closing else messages


def _split_extra_body(request: Json, journal: Journal) -> tuple[Json, Json]:
    """The request with the parameters that `extra_body` held, and the fields to send as they are."""
    extra = request.get("extra_body") or {}
    if not isinstance(extra, dict):
        raise InvalidRequest("extra_body must be an object.", fragment=extra)
    read = {name: extra[name] for name in (*_LOWERED, *_SENT_AND_CHECKED) if name in extra}
    if isinstance(format := read.get("response_format"), dict) and format.get("type") not in FORMAT_TYPES:
        del read["response_format"]  # a host's own kind, such as a grammar
    for name in _NOT_REPLACEABLE:
        if name in extra:
            journal.changed(f"extra_body: {name} dropped")
    return request | read, {name: value for name, value in extra.items() if name not in _LOWERED + _NOT_REPLACEABLE}


def _is_intricate(tool: Json) -> bool:
    schema = jsontext.encode(tool["function"]["parameters"]) if tool["type"] == "function" else b""
    return b'"oneOf"' in schema or b'"$ref"' in schema
