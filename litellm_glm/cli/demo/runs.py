"""Runs the agent loop through LiteLLM, and records what happened."""

import warnings
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from functools import partial
from typing import Any

import litellm
import openai

import litellm_glm
from litellm_glm.cli.demo.agent import agent_loop
from litellm_glm.cli.demo.script import Script
from litellm_glm.cli.demo.workspace import Workspace
from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.tokens import Tokens
from litellm_glm.errors import BrokenTurn, GLMError
from litellm_glm.testing import SimulatedHost

_TIMEOUT = 120


@dataclass(frozen=True)
class SeenCall:
    name: str
    arguments: str
    result: str


@dataclass(frozen=True)
class SeenTurn:
    step: int
    text: str | None
    calls: list[SeenCall]
    deltas: list[str]
    asks: int
    cut: bool


@dataclass
class Run:
    model: str
    turns: list[SeenTurn] = field(default_factory=list)
    error: str | None = None
    refused: bool = False  # the error is not about a turn: the host said no, or was not reached
    task_done: bool = False
    requests: int = 0
    tokens: Tokens = field(default_factory=Tokens)
    cost: float | None = None  # as LiteLLM logs it

    @property
    def succeeded(self) -> bool:
        return self.task_done and not self.error


def simulated_run(provider: str, model: str) -> Run:
    """Each run has a host of its own, with the same script and an empty cache."""
    script = Script()
    with SimulatedHost(script) as host:
        run = _run(f"{provider}/{model}", {"host": "zai"}, host.url, "simulated-key", lambda _: script.step)
    # The host's own count, because a response's usage leaves out an ask that was thrown away.
    run.requests, run.tokens = host.request_count, Tokens.total(Tokens(*astuple(usage)) for usage in host.usages)
    return run


def live_run(deployment: Deployment) -> Run:
    endpoint = deployment.endpoint
    return _run(f"glm/{deployment.model}", deployment.settings, endpoint.url, endpoint.key, lambda run: len(run.turns))


def _run(model: str, settings: dict[str, str], address: str, key: str | None, step: Callable[[Run], int]) -> Run:
    litellm.suppress_debug_info, litellm.telemetry = True, False
    litellm_glm.register()
    warnings.filterwarnings("ignore", "Pydantic serializer warnings")  # zai/ warns of object arguments, then mends them
    options = {"api_base": address, "api_key": key, "timeout": _TIMEOUT, "model_info": {"glm": settings}}
    run, workspace = Run(model), Workspace()
    try:
        for response, results in agent_loop(partial(litellm.completion, model, **options), workspace):
            _record(run, step(run), response, results)
    except openai.OpenAIError as error:  # the base of LiteLLM's exceptions
        ours = error.__cause__ if isinstance(error.__cause__, GLMError) else None
        run.error = f"{type(ours or error).__name__}: {ours or error}"
        run.refused = not isinstance(ours, BrokenTurn)
        run.requests += report.asks if (report := litellm_glm.report(error)) else 1
    run.task_done = workspace.healthy
    return run


def _record(run: Run, step: int, response: Any, results: list[str]) -> None:
    message, report = response.choices[0].message, litellm_glm.report(response) or litellm_glm.Report(asks=1)
    calls = [
        SeenCall(call.function.name, call.function.arguments, result)
        for call, result in zip(message.tool_calls or [], results, strict=True)
    ]
    cut = response.choices[0].finish_reason == "length"
    run.turns.append(SeenTurn(step, message.content, calls, report.deltas, report.asks, cut))
    run.requests += report.asks
    run.tokens = Tokens.total([run.tokens, Tokens.from_usage(response.usage.model_dump())])
    if (cost := response._hidden_params.get("response_cost")) is not None:
        run.cost = (run.cost or 0) + cost
