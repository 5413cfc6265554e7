"""The hosts that can be played. A new one is a new row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from litellm_glm.testing.raw import Json
from litellm_glm.testing.software import LLAMACPP, OLLAMA, SGLANG, VLLM, Software

_OPENAI_FIELDS = frozenset(
    {"model", "messages", "temperature", "top_p", "max_tokens", "max_completion_tokens", "stop", "n", "seed", "user"}
    | {"stream", "stream_options", "tools", "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort"}
    | {"frequency_penalty", "presence_penalty", "logprobs", "top_logprobs", "logit_bias"}
)
_OPENAI_MESSAGE_FIELDS = frozenset({"role", "content", "name", "tool_calls", "tool_call_id"})
_THINKING_TYPE = {"thinking.type": "disabled"}
_TEMPLATE = {"chat_template_kwargs.enable_thinking": False}
_FLAG = {"enable_thinking": False}
_NO_EFFORT = {"reasoning_effort": "none"}


@dataclass(frozen=True)
class Character:
    """Mappings go from a dotted path in the request to the value that has the effect."""

    name: str
    path: str = "/v1"
    vendor: bool = False  # Z.ai's own rules, business codes and stream layout
    reroutes: Mapping[str, str] = field(default_factory=dict)  # model asked for -> model that answers
    lenient_thinking: bool = False  # a model that always thinks ignores `disabled` and unknown efforts
    tool_types: tuple[str, ...] = ("function",)
    reasoning_out: tuple[str, ...] = ("reasoning_content",)
    reasoning_in: tuple[str, ...] = ("reasoning_content",)
    thinking_off: Mapping[str, object] = field(default_factory=lambda: _TEMPLATE)
    thinking_on: Mapping[str, object] | None = None  # given where thinking is off unless asked for
    clear_thinking: str = "chat_template_kwargs.clear_thinking"
    keeps_reasoning: bool = False  # its default, where the model allows it
    honours_n: bool = False
    honours_choices: tuple[str, ...] = ("none", "required", "named")
    honours_schema: bool = True
    only_fields: frozenset[str] | None = None  # any other is a 400
    only_message_fields: frozenset[str] | None = None
    refused_values: Mapping[str, object] = field(default_factory=dict)  # each is a 400
    exclusive_fields: tuple[str, ...] = ()  # together they are a 400
    software: Software | None = None  # given for a server that people run themselves

    def answering_model(self, body: Json) -> str:
        asked: str = body["model"]
        return self.reroutes.get(asked.lower(), asked)

    def heeded(self, body: Json) -> Json:
        """The request without the constraints that this host takes and then ignores."""
        choice = body.get("tool_choice")
        heeded = dict(body)
        if ("named" if isinstance(choice, dict) else choice) not in self.honours_choices:
            heeded.pop("tool_choice", None)
        if not self.honours_schema and value_at(body, "response_format.type") == "json_schema":
            del heeded["response_format"]
        return heeded


def value_at(holder: object, path: str) -> object:
    for key in path.split("."):
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder


def stops_in(body: Json) -> list[str]:
    stop = body.get("stop") or []
    return list(filter(None, [stop] if isinstance(stop, str) else stop))


def any_matches(body: Json, switches: Mapping[str, object]) -> bool:
    return any(value_at(body, path) == value for path, value in switches.items())


_ZAI = Character(
    "zai",
    "/api/paas/v4",
    vendor=True,
    tool_types=("function", "web_search", "retrieval"),
    thinking_off=_THINKING_TYPE,
    clear_thinking="thinking.clear_thinking",
    honours_choices=(),
    honours_schema=False,
)
_PLAN = replace(
    _ZAI,
    name="zai-coding",
    path="/api/coding/paas/v4",
    reroutes={"glm-5.1": "glm-5.3", "glm-5.2": "glm-5.3", "glm-4.7": "glm-5.3-flash", "glm-5-turbo": "glm-5.3-flash"},
    lenient_thinking=True,
    keeps_reasoning=True,
)
_UNPROVEN = Character("unproven", honours_n=True, honours_choices=(), honours_schema=False)

CHARACTERS = {
    character.name: character
    for character in (
        _ZAI,
        _PLAN,
        replace(_ZAI, name="bigmodel", tool_types=(*_ZAI.tool_types, "mcp")),
        replace(_PLAN, name="bigmodel-coding", tool_types=(*_ZAI.tool_types, "mcp")),
        Character("vllm", reasoning_out=("reasoning",), reasoning_in=("reasoning",), honours_n=True, software=VLLM),
        Character("sglang", honours_n=True, software=SGLANG),
        Character(
            "ollama",
            reasoning_out=("reasoning",),
            reasoning_in=("reasoning",),
            thinking_off=_NO_EFFORT,
            honours_choices=(),
            software=OLLAMA,
        ),
        Character("llamacpp", honours_choices=(), software=LLAMACPP),  # `none` only switches its parser off
        Character(
            "openrouter",
            "/api/v1",
            reasoning_out=("reasoning", "reasoning_details"),
            reasoning_in=("reasoning_details", "reasoning_content"),
            thinking_off={"reasoning.enabled": False, "reasoning.effort": "none"},
            honours_choices=("none",),
        ),
        Character("together", reasoning_out=("reasoning",), thinking_off={"reasoning.enabled": False}, honours_n=True),
        Character(
            "fireworks",
            "/inference/v1",
            thinking_off={**_NO_EFFORT, **_THINKING_TYPE},
            honours_n=True,
            only_message_fields=_OPENAI_MESSAGE_FIELDS | {"reasoning_content"},
            exclusive_fields=("thinking", "reasoning_effort"),
        ),
        Character(
            "nim",
            thinking_on={"chat_template_kwargs.enable_thinking": True},
            honours_choices=(),
            honours_schema=False,
            only_fields=_OPENAI_FIELDS | {"chat_template_kwargs"},
        ),
        Character(
            "cerebras",
            reasoning_out=("reasoning",),
            reasoning_in=("reasoning",),
            thinking_off=_NO_EFFORT,
            clear_thinking="clear_thinking",
            only_message_fields=_OPENAI_MESSAGE_FIELDS | {"reasoning"},
        ),
        replace(_UNPROVEN, name="bedrock", path="/openai/v1", thinking_off={}, refused_values=_NO_EFFORT),
        replace(_UNPROVEN, name="bedrock-mantle", thinking_off={**_THINKING_TYPE, **_NO_EFFORT}),
        replace(_UNPROVEN, name="deepinfra", path="/v1/openai", thinking_off=_NO_EFFORT),
        replace(_UNPROVEN, name="baseten", thinking_off={}, thinking_on={"chat_template_args.enable_thinking": True}),
        replace(_UNPROVEN, name="novita", path="/openai/v1", thinking_off=_FLAG),
        replace(_UNPROVEN, name="siliconflow", thinking_off=_FLAG),
        replace(_UNPROVEN, name="alibaba", path="/compatible-mode/v1", thinking_off=_FLAG),
        replace(_UNPROVEN, name="cloudflare", path="/client/v4/accounts/simulated/ai/v1"),
        replace(
            _UNPROVEN,
            name="mistral",
            thinking_off=_NO_EFFORT,
            reasoning_in=(),
            only_fields=_OPENAI_FIELDS - {"seed", "user"},
            only_message_fields=_OPENAI_MESSAGE_FIELDS,
        ),
        Character(
            "generic",
            thinking_off={**_THINKING_TYPE, **_NO_EFFORT},
            clear_thinking="thinking.clear_thinking",
            honours_choices=(),
            honours_schema=False,
        ),
    )
}
