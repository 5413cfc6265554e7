"""One request on any of the three APIs, through a proxy, a Router or the bare SDK."""

import json
from dataclasses import dataclass

import httpx
import litellm
import openai
import pytest

from litellm_glm.testing import Call, Turn, Usage
from tests.plugin.answers import Answer, read_chat, read_messages, read_responses
from tests.support.doors import deployment, sdk_target
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY, MESSAGES, TOOLS

USAGE = Usage(1000, 100, cached=800, reasoning=60)
COST = (200 * 1.40 + 800 * 0.26 + 100 * 4.40) / 1e6  # of USAGE on glm-5.2
PEER_COST = 30 * 1e-3 + 10 * 2e-3
SOUND = Turn("It builds.", reasoning="Easy.", usage=USAGE)
BROKEN = Turn(reasoning="Write it.", calls=[Call("write_file", '{"path": "a.py", "text": "def f(')], usage=USAGE)

every_route = pytest.mark.parametrize("route", ["chat", "messages", "responses"])
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])

_CLIENT = httpx.Client()
_FUNCTIONS = [tool["function"] for tool in TOOLS]
_ANTHROPIC_TOOLS = [{"name": each["name"], "input_schema": each["parameters"]} for each in _FUNCTIONS]
_ROUTES = {  # path, the SDK's function, its reader, the history's field, other fields
    "chat": ("chat/completions", "completion", read_chat, "messages", {"tools": TOOLS}),
    "messages": ("messages", "anthropic_messages", read_messages, "messages", {"tools": _ANTHROPIC_TOOLS}),
    "responses": (
        "responses",
        "responses",
        read_responses,
        "input",
        {"tools": [{"type": "function", **each} for each in _FUNCTIONS]},
    ),
}


def through(*kinds):
    return pytest.mark.parametrize("gateway", kinds, indirect=True)


def group_config(host, gpt, claude):
    """The deployments and the Router's settings. A group's name says what follows a failure of GLM."""
    prices = {"input_cost_per_token": 1e-3, "output_cost_per_token": 2e-3}
    models = [deployment(host, name=name) for name in ("alone", "then-gpt", "then-claude", "then-glm", "by-kind")]
    models += [
        deployment(host, name="retried", num_retries=1),
        deployment(host, name="own-price", cache_read_input_token_cost=0.0, **prices),
        deployment(host, settings={"stream_arguments": True}, name="previews"),
        deployment(host, settings={"host": "together"}, name="no-search"),
        deployment(host, "*", name="glm/*"),
        {"model_name": "zai", "litellm_params": {"model": "zai/glm-5.2", "api_base": host.url, "api_key": KEY}},
        gpt.deployment("gpt", **prices),
        claude.deployment("claude", **prices),
    ]
    fallbacks = {"then-gpt": "gpt", "then-claude": "claude", "then-glm": "alone", "previews": "gpt", "by-kind": "alone"}
    settings = {
        "num_retries": 0,
        "disable_cooldowns": True,
        "fallbacks": [{group: [backup]} for group, backup in fallbacks.items()],
        "context_window_fallbacks": [{"by-kind": ["gpt"]}],
        "content_policy_fallbacks": [{"by-kind": ["claude"]}],
    }
    return models, settings


@dataclass
class Gateway:
    kind: str
    host: object
    run: object
    server: object  # the proxy or the Router

    def ask(self, route, *replies, stream, model="alone", history=MESSAGES[1:], agent="python", **fields):
        if replies:
            self.host.script(*replies)
        path, function, read, history_field, defaults = _ROUTES[route]
        request = {"model": model, "stream": stream, history_field: history, **defaults, **fields}
        if route == "messages":
            request.setdefault("max_tokens", 60_000)
        elif route == "chat" and stream:
            request["stream_options"] = {"include_usage": True}
        return self._post(path, request, read, agent) if self.kind == "proxy" else self._call(function, request, read)

    def _post(self, path, request, read, agent):
        headers = {"authorization": f"Bearer {MASTER_KEY}", "user-agent": agent}
        response = _CLIENT.post(f"{self.server.url}/v1/{path}", json=request, headers=headers, timeout=60)
        if response.is_error:
            answer = Answer(error=response.json()["error"]["message"])
        else:
            answer = read(_data_of(response.text) if request["stream"] else [response.json()])
        answer.status, answer.headers, answer.body = response.status_code, response.headers, response.text
        return answer

    def _call(self, function, request, read):
        received = []
        try:
            if self.kind == "sync":
                sync = litellm.anthropic.create if function == "anthropic_messages" else getattr(litellm, function)
                response = sync(**request | sdk_target(self.host))
                received.extend(response if request["stream"] else [response])
            else:
                self.run(self._acall(function, request, received))
        except openai.OpenAIError as error:
            answer = read(_bodies(received)) if received else Answer(status=error.status_code)
            answer.error = str(error)
            return answer
        return read(_bodies(received))

    async def _acall(self, function, request, received):
        if self.kind == "router":
            response = await getattr(self.server, f"a{function}")(**request)
        else:
            call = getattr(litellm, function if function == "anthropic_messages" else f"a{function}")
            response = await call(**request | sdk_target(self.host))
        if request["stream"]:
            async for item in response:
                received.append(item)
        else:
            received.append(response)


def _bodies(received):
    if isinstance(received[0], bytes):
        return _data_of(b"".join(received).decode())
    return [item if isinstance(item, dict) else item.model_dump(mode="json", warnings=False) for item in received]


def _data_of(text):
    return [json.loads(line.removeprefix("data: ")) for line in text.split("\n") if line.startswith("data: {")]
