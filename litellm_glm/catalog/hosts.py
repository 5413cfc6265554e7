"""Where GLM is served, and what each place takes. A new host is a new row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

Switch = Literal["vendor", "plan", "template", "ollama", "openrouter", "together", "fireworks", "cerebras", "as given"]

_SAMPLING = frozenset({"seed", "frequency_penalty", "presence_penalty"})
_LOGPROBS = frozenset({"logprobs", "top_logprobs"})
_OPEN_SERVER = _SAMPLING | _LOGPROBS | {"n", "logit_bias", "user", "parallel_tool_calls"}
_ALL_CHOICES = frozenset({"none", "required", "named"})


@dataclass(frozen=True)
class Host:
    name: str
    address: str | None = None
    vendor: bool = False  # Z.ai's own API, with its value ranges, business codes and `tool_stream`
    needs_key: bool = True
    listed_as: str | None = None  # LiteLLM's price list has its models as `<listed_as>/<model>`
    own_hardware: bool = False  # a server that you run yourself, so tokens cost nothing
    fields: frozenset[str] = frozenset()  # optional request fields that it documents
    open_ended: bool = False  # fields unknown to us are passed on: it has many of its own and ignores the rest
    switch: Switch = "template"  # how thinking is switched: see request/thinking.py
    thinks_by_default: bool = True
    reasoning_fields: tuple[str, ...] = ("reasoning_content",)  # where past reasoning goes
    tool_choices: frozenset[str] = frozenset()  # forms of `tool_choice` that it takes
    enforces_choice: bool = False  # it obeys those forms, so no instruction is needed
    json_schema: bool = False  # it takes `json_schema` and `strict`
    tool_types: frozenset[str] = frozenset()  # built-in tools
    max_stops: int = 4
    max_tools: int | None = None
    reroutes: Mapping[str, str] = field(default_factory=dict, compare=False)  # model asked for: model that answers

    @property
    def headers(self) -> dict[str, str]:
        return {"accept-language": "en-US,en"} if self.vendor else {}  # for errors in English


_ZAI = Host(
    "zai",
    "https://api.z.ai/api/paas/v4",
    vendor=True,
    listed_as="zai",
    fields=frozenset({"do_sample", "request_id", "user_id", "tool_stream"}),
    switch="vendor",
    tool_choices=frozenset({"named"}),  # undocumented, but taken in every public recording
    tool_types=frozenset({"web_search", "retrieval"}),
    max_stops=1,  # its documents say both one and four
    max_tools=128,
)
_BIGMODEL = replace(
    _ZAI,
    name="bigmodel",
    address="https://open.bigmodel.cn/api/paas/v4",
    listed_as="bigmodel",
    tool_types=_ZAI.tool_types | {"mcp"},
)
_PLAN_REROUTES = {
    "glm-5.1": "glm-5.3",
    "glm-5.2": "glm-5.3",
    "glm-4.7": "glm-5.3-flash",
    "glm-5-turbo": "glm-5.3-flash",
}
_LOCAL = Host("local", needs_key=False, own_hardware=True, fields=_OPEN_SERVER, open_ended=True, json_schema=True)
_NATIVE = Host("native", tool_choices=_ALL_CHOICES, enforces_choice=True, json_schema=True)

HOSTS = {
    host.name: host
    for host in (
        _ZAI,
        replace(
            _ZAI,
            name="zai-coding",
            address="https://api.z.ai/api/coding/paas/v4",
            switch="plan",
            reroutes=_PLAN_REROUTES,
        ),
        _BIGMODEL,
        replace(
            _BIGMODEL,
            name="bigmodel-coding",
            address="https://open.bigmodel.cn/api/coding/paas/v4",
            switch="plan",
            reroutes=_PLAN_REROUTES,
        ),
        # A forced choice is a 400 on some of its routes.
        Host(
            "openrouter",
            "https://openrouter.ai/api/v1",
            listed_as="openrouter",
            fields=_SAMPLING | {"user", "reasoning"},
            open_ended=True,
            switch="openrouter",
            json_schema=True,
        ),
        # Its builds disagree on the name of past reasoning.
        replace(
            _LOCAL,
            name="vllm",
            address="http://localhost:8000/v1",
            reasoning_fields=("reasoning", "reasoning_content"),
            tool_choices=_ALL_CHOICES,
            enforces_choice=True,
        ),
        # `required` has run on without end here.
        replace(
            _LOCAL,
            name="sglang",
            address="http://localhost:30000/v1",
            tool_choices=_ALL_CHOICES - {"required"},
            enforces_choice=True,
        ),
        replace(
            _LOCAL,
            name="ollama",
            address="http://localhost:11434/v1",
            fields=_SAMPLING,
            switch="ollama",
            reasoning_fields=("reasoning",),
        ),
        # A named choice silently becomes `auto`, and `required` is not always enforced.
        replace(
            _LOCAL,
            name="llamacpp",
            address="http://localhost:8080/v1",
            fields=_OPEN_SERVER - {"n"},
            tool_choices=_ALL_CHOICES - {"named"},
        ),
        replace(
            _NATIVE,
            name="together",
            address="https://api.together.xyz/v1",
            listed_as="together_ai",
            fields=_SAMPLING | {"n", "top_k", "min_p", "repetition_penalty", "reasoning", "chat_template_kwargs"},
            switch="together",
        ),
        replace(
            _NATIVE,
            name="fireworks",
            address="https://api.fireworks.ai/inference/v1",
            listed_as="fireworks_ai",
            fields=_SAMPLING | _LOGPROBS | {"n", "user", "top_k", "min_p", "repetition_penalty", "reasoning_history"},
            switch="fireworks",
        ),
        Host(
            "nim",
            "https://integrate.api.nvidia.com/v1",
            listed_as="nvidia_nim",
            fields=frozenset({"seed", "chat_template_kwargs"}),
            thinks_by_default=False,
        ),
        replace(
            _NATIVE,
            name="cerebras",
            address="https://api.cerebras.ai/v1",
            listed_as="cerebras",
            fields=_LOGPROBS | {"seed", "user", "parallel_tool_calls", "clear_thinking"},
            switch="cerebras",
            reasoning_fields=("reasoning",),
        ),
        # It may be a reseller in front of Z.ai, so it gets standard fields and is trusted with nothing.
        replace(
            _LOCAL,
            name="generic",
            own_hardware=False,
            fields=_OPEN_SERVER | {"reasoning"},
            switch="as given",
            tool_choices=_ALL_CHOICES,
            json_schema=False,
        ),
    )
}

_OLLAMA_PORT = 11434
_BY_DOMAIN = {
    **{
        urlsplit(host.address).hostname: host
        for host in HOSTS.values()
        if host.address and host.needs_key and host.switch != "plan"
    },
    "api.together.ai": HOSTS["together"],
    "ollama.com": replace(HOSTS["ollama"], own_hardware=False),
}


def host_at(address: str) -> Host:
    """The host that an address belongs to, or `generic`."""
    parts = urlsplit(address)
    host = _BY_DOMAIN.get(parts.hostname)
    if host is None:
        return HOSTS["ollama" if parts.port == _OLLAMA_PORT else "generic"]
    return HOSTS[f"{host.name}-coding"] if host.vendor and "/coding/" in parts.path else host
