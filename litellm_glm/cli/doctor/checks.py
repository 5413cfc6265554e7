"""What the doctor asks, and how it scores the answer. A new check is a new row."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from litellm_glm.catalog.deltas import Delta
from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.catalog.models import model_for
from litellm_glm.cli.doctor.sides import RAW, Trial
from litellm_glm.cli.screen import count
from litellm_glm.errors import HostError
from litellm_glm.reports import faults_in
from litellm_glm.schema.jsontext import Json

BYTES_PER_TOKEN = 4
MAX_TOKENS = 4096  # reasoning counts towards it
_MANUAL_LINES = 120  # about 2,000 tokens, since hosts do not cache short prompts
_CUT_TOKENS = 600  # enough to think and begin a call, and far too few to end it
_INDENTED = "    if done:\n        return\n"


@dataclass(frozen=True)
class Score:
    """`no`: the turn is sound, but the host lacks the feature. `n/a`: the model cannot have it, or did not show it."""

    verdict: Literal["ok", "no", "fail", "n/a"]
    detail: str = ""


_HIDDEN_CUT = Score("fail", "a cut turn is given as whole")


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    request: Callable[[], Json]
    look: Callable[[Trial], Score] = lambda trial: Score("ok")  # at a turn that the core found sound
    warm: bool = False  # it is the conversation's second turn that is scored
    cut: bool = False  # the turn is meant to end in `length`

    def score(self, trial: Trial) -> Score:
        outcome = trial.outcome
        faults = faults_in(outcome.report)
        if outcome.completion is None:
            if trial.side == RAW and faults and not isinstance(outcome.error, HostError):
                return Score("fail", ", ".join(faults))
            return Score("fail", f"{type(outcome.error).__name__}: {outcome.error}")
        if (finish := outcome.completion["choices"][0]["finish_reason"]) not in ("stop", "tool_calls"):
            return _cut(trial) if self.cut and finish == "length" else Score("fail", f"the turn was stopped ({finish})")
        if trial.side == RAW and faults:
            return Score("fail", ", ".join(faults))
        score = self.look(trial)
        handled = f"after {', '.join(faults)}" if faults else ""
        return Score(score.verdict, "; ".join(filter(None, [score.detail, handled])))


def follow_up(request: Json, message: Json) -> Json:
    """The next request, as a client written for OpenAI makes it: without the reasoning."""
    calls = message.get("tool_calls") or []
    said = {"role": "assistant", "content": message["content"] or "", **({"tool_calls": calls} if calls else {})}
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "18 C, sunny"} for call in calls]
    return request | {"messages": [*request["messages"], said, *(results or [_user("Thank you.")])]}


def greeting() -> Json:
    return {"messages": [_user("Say OK.")], "max_tokens": 16}


def _tool(name: str, description: str, **strings: Json) -> Json:
    properties = {key: {"type": "string", **more} for key, more in strings.items()}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


_TOOLS = [_tool("get_weather", "The weather in a city.", city={}), _tool("get_time", "The time at a place.", place={})]
_WEATHER = "What is the weather in Paris?"
_CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "million_people": {"type": "number"}},
    "required": ["city", "million_people"],
    "additionalProperties": False,
}


def _user(text: str) -> Json:
    return {"role": "user", "content": text}


def _asking(text: str, **fields: object) -> Callable[[], Json]:
    return lambda: {"messages": [_user(text)], "max_tokens": MAX_TOKENS, **fields}


def _long_conversation() -> Json:
    # The number keeps an earlier run, or the other side, from warming the cache.
    lines = [f"Travel desk {secrets.token_hex(8)}. Answer in one sentence."]
    lines += [f"Rule {number}: a traveller at counter {number} is helped in turn." for number in range(_MANUAL_LINES)]
    messages = [{"role": "system", "content": "\n".join(lines)}, _user(_WEATHER)]
    return {"messages": messages, "max_tokens": MAX_TOKENS, "tools": _TOOLS}


def _parallel(trial: Trial) -> Score:
    calls = len(trial.message.get("tool_calls", ()))
    return Score("ok" if calls > 1 else "no", count(calls, "call"))


def _streamed(trial: Trial) -> Score:
    assert trial.fixture
    if not (events := trial.fixture.replies[0].events):
        return Score("no", "the reply came in one piece")
    if not trial.message.get("tool_calls"):
        return Score("no", "text in place of a call")
    return Score("ok", count(len(events), "event"))


def _exact(trial: Trial) -> Score:
    if not (calls := trial.message.get("tool_calls")):
        return Score("no", "text in place of a call")
    text = str(json.loads(calls[0]["function"]["arguments"]).get("text"))
    if text.split() != _INDENTED.split():
        return Score("n/a", "the model wrote another text")
    return Score("ok") if text == _INDENTED else Score("fail", f"it came as {json.dumps(text)}")


def _cut(trial: Trial) -> Score:
    """For a turn that the core found to be cut, which it may have told from the count of tokens alone."""
    assert trial.fixture
    if trial.side == RAW and b'"length"' not in trial.fixture.replies[-1].content:
        return _HIDDEN_CUT
    thought = trial.tokens.reasoning or len(trial.message.get("reasoning_content", "")) / BYTES_PER_TOKEN
    return Score("n/a", "the limit came in the reasoning") if thought > 0.8 * _CUT_TOKENS else Score("ok")


def _not_cut(trial: Trial) -> Score:
    return _HIDDEN_CUT if trial.tokens.completion == _CUT_TOKENS else Score("n/a", "the turn did not meet the limit")


def _without_thinking(trial: Trial) -> Score:
    if not (trial.message.get("reasoning_content", "").strip() or trial.tokens.reasoning):
        return Score("ok")
    assert trial.fixture and trial.outcome.completion
    # The Coding Plan answers with another model than was asked for.
    names = (trial.fixture.request["model"], trial.outcome.completion["model"])
    refused = Delta.THINKING_REQUIRED in trial.outcome.report.deltas
    if refused or any(model_for(name).thinking == "always" for name in names):
        return Score("n/a", "this model always thinks")
    if HOSTS[trial.fixture.settings["host"]].switch == "least effort":
        return Score("n/a", "this host has no switch for it")
    return Score("fail", "it still reasoned")


def _cached(trial: Trial) -> Score:
    tokens = trial.tokens
    return (
        Score("ok", f"{tokens.cached:,} of {tokens.prompt:,} tokens") if tokens.cached else Score("no", "none reported")
    )


CHECKS = (
    Check(
        "parallel_calls",
        "Parallel calls",
        _asking("Call get_weather and get_time for Paris, in parallel, in this one turn.", tools=_TOOLS),
        _parallel,
    ),
    Check(
        "streaming",
        "Streaming",
        _asking(_WEATHER, tools=_TOOLS, stream=True, stream_options={"include_usage": True}),
        _streamed,
    ),
    Check(
        "white_space",
        "Exact white space",
        _asking(
            "Call write_file with exactly this text, given here as JSON. Keep its indent and its last line break.\n"
            f"{json.dumps(_INDENTED)}",
            tools=[_tool("write_file", "Writes a file.", text={"examples": [_INDENTED]})],
        ),
        _exact,
    ),
    Check(
        "cut_call",
        "Cut call",
        _asking(
            "Call write_file at once, with the path count.txt and every number from 1 to 2000 as the text.",
            tools=[_tool("write_file", "Writes a file.", path={}, text={"minLength": 5000})],
            max_tokens=_CUT_TOKENS,
        ),
        _not_cut,
        cut=True,
    ),
    Check(
        "forced_tool",
        "Forced tool",
        # The question invites the other tool, so only the forced choice can lead to this one.
        _asking(_WEATHER, tools=_TOOLS, tool_choice={"type": "function", "function": {"name": "get_time"}}),
    ),
    Check(
        "json_schema",
        "JSON schema",
        _asking(
            "What is the capital of France, and how many people live there?",
            response_format={"type": "json_schema", "json_schema": {"name": "city", "strict": True, "schema": _CITY}},
        ),
    ),
    Check("thinking_off", "Thinking off", _asking("What is 17 times 23?", reasoning_effort="none"), _without_thinking),
    Check("cache_hits", "Cache hits", _long_conversation, _cached, warm=True),
)
