"""Where GLM is served, and what each place takes. A new host is a new row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

type Switch = Literal[
    "vendor",
    "plan",
    "template",
    "template args",
    "flag",
    "effort",
    "least effort",
    "ollama",
    "openrouter",
    "together",
    "fireworks",
    "cerebras",
    "as given",
]

type RawText = Literal["logprobs", "tool_choice"]

_SAMPLING = frozenset({"seed", "frequency_penalty", "presence_penalty"})
_LOGPROBS = frozenset({"logprobs", "top_logprobs"})
_OPEN_SERVER = _SAMPLING | _LOGPROBS | {"n", "logit_bias", "user", "parallel_tool_calls"}
_VENDOR_TOOLS = frozenset({"web_search", "retrieval"})
_CACHE_ROUTING = frozenset({"prompt_cache_key", "service_tier"})
_ALL_CHOICES = frozenset({"none", "required", "named"})


@dataclass(frozen=True)
class Host:
    name: str
    address: str | None = None  # None where it is not the same for every account
    domains: tuple[str, ...] = ()  # where it is found, besides the domain of `address`; `*` is any text
    vendor: bool = False  # Z.ai's own API, with its value ranges, business codes and `tool_stream`
    may_lead_to_vendor: bool = False  # it may hand the request to Z.ai as it is, so Z.ai's refusals are avoided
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
    tool_types: frozenset[str] | None = frozenset()  # built-in tools; None if it may have any
    owned_by: str | None = None  # what it calls itself in its list of models
    raw_text: RawText | None = None  # how to get past a parser that damages what the model wrote
    trims_history: bool = False  # it cuts a conversation that does not fit, and says nothing
    takes_last_turn: bool = True  # an assistant message that ends the history stays a finished turn
    max_stops: int = 4
    max_tools: int | None = None
    reroutes: Mapping[str, str] = field(default_factory=dict, compare=False)  # model asked for: model that answers

    @property
    def has_vendor_limits(self) -> bool:
        return self.vendor or self.may_lead_to_vendor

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
    tool_types=_VENDOR_TOOLS,
    max_stops=1,  # its documents say both one and four
    max_tools=128,
)
_BIGMODEL = replace(
    _ZAI,
    name="bigmodel",
    address="https://open.bigmodel.cn/api/paas/v4",
    listed_as="bigmodel",
    tool_types=_VENDOR_TOOLS | {"mcp"},
)
_PLAN_REROUTES = {
    "glm-5.1": "glm-5.3",
    "glm-5.2": "glm-5.3",
    "glm-4.7": "glm-5.3-flash",
    "glm-5-turbo": "glm-5.3-flash",
}
_LOCAL = Host("local", needs_key=False, own_hardware=True, fields=_OPEN_SERVER, open_ended=True, json_schema=True)
_NATIVE = Host("native", tool_choices=_ALL_CHOICES, enforces_choice=True, json_schema=True)
# Nothing is known of how these treat a demand, so they get OpenAI's fields and the model is told as well.
_HOSTED = Host("hosted", fields=_OPEN_SERVER, open_ended=True, tool_choices=_ALL_CHOICES)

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
            fields=_SAMPLING | _LOGPROBS | _CACHE_ROUTING | {"user", "reasoning"},
            open_ended=True,
            switch="openrouter",
            json_schema=True,
        ),
        # Its builds disagree on the name of past reasoning. No request field gets past its parser.
        replace(
            _LOCAL,
            name="vllm",
            address="http://localhost:8000/v1",
            owned_by="vllm",
            raw_text="logprobs",
            reasoning_fields=("reasoning", "reasoning_content"),
            tool_choices=_ALL_CHOICES,
            enforces_choice=True,
        ),
        # `required` has run on without end here.
        replace(
            _LOCAL,
            name="sglang",
            address="http://localhost:30000/v1",
            owned_by="sglang",
            raw_text="logprobs",
            takes_last_turn=False,  # it makes it the user's
            tool_choices=_ALL_CHOICES - {"required"},
            enforces_choice=True,
        ),
        replace(
            _LOCAL,
            name="ollama",
            address="http://localhost:11434/v1",
            owned_by="library",
            raw_text="logprobs",
            trims_history=True,
            fields=_SAMPLING | _LOGPROBS,
            switch="ollama",
            reasoning_fields=("reasoning",),
        ),
        # A named choice silently becomes `auto`, and `required` is not always enforced.
        replace(
            _LOCAL,
            name="llamacpp",
            address="http://localhost:8080/v1",
            owned_by="llamacpp",
            raw_text="tool_choice",  # `none` keeps the tools in its prompt, and switches their parser off
            takes_last_turn=False,  # it goes on writing it
            fields=_OPEN_SERVER - {"n"},
            tool_choices=_ALL_CHOICES - {"named"},
        ),
        replace(
            _NATIVE,
            name="together",
            address="https://api.together.xyz/v1",
            domains=("api.together.ai",),
            listed_as="together_ai",
            fields=_SAMPLING | {"n", "top_k", "min_p", "repetition_penalty", "reasoning", "chat_template_kwargs"},
            switch="together",
        ),
        replace(
            _NATIVE,
            name="fireworks",
            address="https://api.fireworks.ai/inference/v1",
            listed_as="fireworks_ai",
            fields=_SAMPLING
            | _LOGPROBS
            | _CACHE_ROUTING
            | {"n", "user", "top_k", "min_p", "repetition_penalty", "reasoning_history"},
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
        # Its address names a region. It refuses the effort `none`.
        replace(
            _HOSTED,
            name="bedrock",
            domains=("bedrock-runtime.*.amazonaws.com",),
            listed_as="bedrock",
            switch="least effort",
        ),
        # No switch is known here, so the caller's own is passed on.
        replace(
            _HOSTED,
            name="bedrock-mantle",
            domains=("bedrock-mantle.*.api.aws",),
            listed_as="bedrock_mantle",
            switch="as given",
        ),
        replace(
            _HOSTED,
            name="deepinfra",
            address="https://api.deepinfra.com/v1/openai",
            listed_as="deepinfra",
            switch="effort",
        ),
        replace(
            _HOSTED,
            name="baseten",
            address="https://inference.baseten.co/v1",
            listed_as="baseten",
            switch="template args",
            thinks_by_default=False,
        ),
        replace(_HOSTED, name="novita", address="https://api.novita.ai/openai/v1", listed_as="novita", switch="flag"),
        replace(
            _HOSTED,
            name="siliconflow",
            address="https://api.siliconflow.com/v1",
            domains=("api.siliconflow.cn",),
            switch="flag",
        ),
        replace(
            _HOSTED,
            name="alibaba",
            address="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
            domains=("dashscope*.aliyuncs.com",),
            listed_as="dashscope",
            switch="flag",
        ),
        # Its address names an account.
        replace(_HOSTED, name="cloudflare", domains=("api.cloudflare.com",), listed_as="cloudflare", switch="template"),
        # It refuses fields that it does not know, `thinking` and a message's `reasoning_content` among them.
        replace(
            _HOSTED,
            name="mistral",
            address="https://api.mistral.ai/v1",
            listed_as="mistral",
            fields=frozenset({"frequency_penalty", "presence_penalty", "n", "parallel_tool_calls"}),
            open_ended=False,
            reasoning_fields=(),
            switch="effort",
        ),
        # It may be a reseller in front of Z.ai, so it gets standard fields and is trusted with nothing.
        replace(
            _LOCAL,
            name="generic",
            may_lead_to_vendor=True,
            own_hardware=False,
            fields=_OPEN_SERVER | {"reasoning"},
            switch="as given",
            tool_choices=_ALL_CHOICES,
            json_schema=False,
            tool_types=None,
        ),
    )
}

_OLLAMA_PORT = 11434
_BY_DOMAIN = {
    **{
        urlsplit(host.address).netloc: host
        for host in HOSTS.values()
        if host.address and host.needs_key and host.switch != "plan"
    },
    **{domain: host for host in HOSTS.values() for domain in host.domains},
    "ollama.com": replace(HOSTS["ollama"], own_hardware=False, raw_text=None, trims_history=False),
}


@lru_cache(maxsize=256)
def _host_of(domain: str) -> Host | None:
    return next((host for pattern, host in _BY_DOMAIN.items() if fnmatchcase(domain, pattern)), None)


def host_at(address: str) -> Host:
    """The host that an address belongs to, or `generic`."""
    parts = urlsplit(address)
    host = _host_of(parts.hostname or "")
    if host is None:
        return HOSTS["ollama" if parts.port == _OLLAMA_PORT else "generic"]
    return HOSTS[f"{host.name}-coding"] if host.vendor and "/coding/" in parts.path else host
