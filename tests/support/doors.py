"""One request through any of the ways in: LiteLLM's SDK, a real proxy or `wrap()`, sync or async, plain or streamed."""

import copy
from dataclasses import dataclass

import litellm
import openai

import litellm_glm
from tests.support.outcome import Outcome
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY, MESSAGES, TOOLS

WAYS = ("sync", "async", "proxy", "wrap", "async-wrap")
PLAIN = WAYS
STREAMED = tuple(f"{way}-stream" for way in WAYS)
DOORS = PLAIN + STREAMED
SDK = ("sync", "async", "sync-stream", "async-stream")
LITELLM = (*SDK, "proxy", "proxy-stream")

# The shared proxy has a deployment for each pair of these.
PROXY_MODELS = ("glm-5.2", "glm-5.3", "glm-4.6v")
PROXY_SETTINGS = (
    {},
    {"preamble": "keep"},
    {"reasoning": "hide"},
    {"reasks": 0},
    {"reasks": 2},
    {"memory": False},
    {"stream_arguments": True},
    {"batch_stream": False},
)


def deployment_name(model, settings=None):
    return "+".join([model, *(f"{name}={value}" for name, value in (settings or {}).items())])


def deployment(host, model="glm-5.2", settings=None, *, name=None, **params):
    return {
        "model_name": name or deployment_name(model, settings),
        "litellm_params": {"model": f"glm/{model}", "api_base": host.url, "api_key": KEY, **params},
        "model_info": {"glm": {"host": host.character.name, **(settings or {})}},
    }


def sdk_target(host, model="glm-5.2", settings=None):
    """The arguments that point `litellm.completion` at the simulated host."""
    entry = deployment(host, model, settings)
    return {**entry["litellm_params"], "model_info": entry["model_info"]}


@dataclass
class Door:
    name: str
    host: object
    run: object  # runs a coroutine
    proxy: object = None

    @property
    def streamed(self):
        return self.name in STREAMED

    def ask(self, *replies, model="glm-5.2", settings=None, watch=None, **request):
        """Script the host, if replies are given, and make one request. `watch` sees the outcome after each chunk."""
        if replies:
            self.host.script(*replies)
        request = {"messages": MESSAGES, "tools": TOOLS, "timeout": 30, **request}
        if self.streamed:
            request = {"stream": True, "stream_options": {"include_usage": True}, **request}
        request = {name: value for name, value in request.items() if value is not None}
        given, outcome = copy.deepcopy(request), Outcome()

        def take(response):
            outcome.take(response)
            if watch:
                watch(outcome)

        try:
            self._send(self.name.removesuffix("-stream"), model, settings, given, take)
        except openai.OpenAIError as error:  # LiteLLM's exceptions are the openai SDK's too
            outcome.error = error
        assert (given["messages"], given.get("tools")) == (request["messages"], request.get("tools"))
        return outcome

    def _send(self, way, model, settings, request, take):
        target = sdk_target(self.host, model, settings)
        if way == "sync":
            self._read(litellm.completion(**target, **request), take)
        elif way == "async":
            self.run(self._aread(litellm.acompletion(**target, **request), take))
        elif way == "proxy":
            with openai.OpenAI(base_url=self.proxy.url, api_key=MASTER_KEY, max_retries=0) as client:
                self._read(_create(client, deployment_name(model, settings), request), take)
        else:
            kind = openai.OpenAI if way == "wrap" else openai.AsyncOpenAI
            plain = kind(base_url=self.host.url, api_key=KEY, max_retries=0)
            client = litellm_glm.wrap(plain, target["model_info"]["glm"])
            if way == "wrap":
                with client:
                    self._read(_create(client, model, request), take)
            else:
                try:
                    self.run(self._aread(_create(client, model, request), take))
                finally:
                    self.run(client.close())

    def _read(self, response, take):
        for body in response if self.streamed else [response]:
            take(body)

    async def _aread(self, pending, take):
        response = await pending
        if self.streamed:
            async for chunk in response:
                take(chunk)
        else:
            take(response)


def _create(client, model, request):
    own = {name: request[name] for name in request.keys() & {"messages", "stream", "timeout", "extra_headers"}}
    others = {name: value for name, value in request.items() if name not in own and name != "extra_body"}
    return client.chat.completions.create(model=model, **own, extra_body=others | request.get("extra_body", {}))
