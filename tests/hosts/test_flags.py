"""`doctor` on each server, and what happens on one that was started without its flags."""

import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from litellm_glm.cli import app
from litellm_glm.testing import Player
from litellm_glm.testing.prompts import native_markup
from tests.hosts.cases import CASES, says
from tests.hosts.relay import Relay
from tests.hosts.ways import Way

_VLLM_TOOLS, _REASONING = "--enable-auto-tool-choice --tool-call-parser glm47", "--reasoning-parser glm45"
_VLLM_CACHE = "--enable-prompt-tokens-details"
_RAW_FAULTS = {"vllm": {"cut_call"}, "sglang": set(), "llamacpp": {"white_space"}, "ollama": {"white_space"}}
# The server, the flags that it has, and those that it lacks.
_LACKING = [
    ("vllm", "", [_VLLM_TOOLS, _REASONING]),
    ("vllm", _VLLM_TOOLS, [_REASONING, _VLLM_CACHE]),
    ("sglang", "", ["--tool-call-parser glm47", _REASONING, "--enable-cache-report"]),
    ("llamacpp", "--reasoning-format none --no-cache-prompt", ["--reasoning-format deepseek", "--cache-prompt"]),
]


def diagnosis(relay):
    def obliging(body):
        """The stand-in model. Like a real one, it never sees `tool_choice: none`."""
        if "Travel desk" in str(body["messages"][0]):
            return says("Sunny.")  # the same for both turns: llama.cpp starts again, and cold, for a new script
        turn = Player()(body | {"tool_choice": None} if body.get("tool_choice") == "none" else body)
        answer = turn.text + native_markup(turn.calls)
        thinks = body.get("reasoning_effort") != "none" and body.get("chat_template_kwargs") != {
            "enable_thinking": False
        }
        # Ollama gives up on a run of equal characters, and a chain of weights has few tokens for one.
        answer = answer.replace("x" * 4000, " ".join(map(str, range(1200))))
        return says(answer) if thinks else answer

    relay.script(obliging)
    result = CliRunner().invoke(app, ["doctor", "--json", "--api-base", relay.url, "--model", relay.server.model])
    return json.loads(result.stdout)


def failed(report, side):
    return {name for name, sides in report["checks"].items() if sides[side]["verdict"] not in ("ok", "no")}


def test_the_doctor_finds_the_parsers_damage_and_nothing_else(server, relay):
    report = diagnosis(relay)
    assert (report["host"], report["missing_flags"]) == (server.name, [])
    assert failed(report, "normalized") == set()
    assert failed(report, "raw") & {"cut_call", "white_space"} == _RAW_FAULTS[server.name]


@pytest.fixture(scope="module", params=_LACKING, ids=lambda row: f"{row[0]} {row[1]}")
def lacking(request, start):
    name, flags, missing = request.param
    with closing(start(name, flags)) as server, Relay(server) as relay:
        server.start()
        yield relay, missing


def test_the_doctor_names_the_missing_flags(lacking):
    relay, missing = lacking
    assert [each["flag"] for each in diagnosis(relay)["missing_flags"]] == missing


@pytest.mark.parametrize("way", ["named-sync", "unnamed-async-stream"])
@pytest.mark.parametrize("name", ["answer_without_tools", "split_characters", "white_space", "cut_call", "fenced_call"])
def test_turns_are_right_without_them(lacking, run, name, way, request):
    (relay, missing), case = lacking, CASES[name]
    if (relay.server.name, name) == ("llamacpp", "answer_without_tools") and way.endswith("stream"):
        request.applymarker(pytest.mark.xfail(strict=True, reason="the reasoning goes out as text"))
    fields = case.fields(relay.server.tokens_of)
    outcome = Way(way, relay, relay.server.model, run).ask(*case.scripts, **fields)
    if fields["tools"] and _VLLM_TOOLS in missing:
        assert "--enable-auto-tool-choice" in str(outcome.error)
    else:
        case.check(outcome)
