"""The main job: a loop written for OpenAI completes through every door."""

from litellm_glm.testing import Call, Turn, Usage
from tests.support.samples import MESSAGES


def test_a_tool_loop_completes(door, host):
    calls = [Call("read_file", '{"path":  "Makefile"}', id="call_-7263702910662343394"), Call("run_tests")]
    first = door.ask(Turn("Let me look.", reasoning=" Read it first.\n", calls=calls, usage=Usage(100, 20, 64, 7)))

    assert first.calls == [("read_file", {"path": "Makefile"}), ("run_tests", {})]
    assert (first.content, first.reasoning, first.finish) == (None, " Read it first.\n", "tool_calls")
    assert first.tool_calls[0]["id"] == "call_-7263702910662343394"
    assert first.tool_calls[0]["function"]["arguments"] == '{"path":  "Makefile"}'
    assert first.usage["prompt_tokens_details"]["cached_tokens"] == 64
    assert first.usage["completion_tokens_details"]["reasoning_tokens"] == 7
    preamble = None if "proxy" in door.name else "Let me look."
    assert (first.report.deltas, first.report.preamble, first.report.asks) == (["preamble"], preamble, 1)

    results = [{"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in first.tool_calls]
    second = door.ask(Turn("It builds now."), messages=[*MESSAGES, first.message, *results])

    assert (second.text, second.finish) == ("It builds now.", "stop")
    replayed = host.bodies[-1]["messages"][2]
    assert (replayed["content"], replayed["reasoning_content"]) == ("Let me look.", " Read it first.\n")


def test_a_broken_turn_is_asked_again(door, host):
    cut = Turn(calls=[Call("write_file", '{"path": "a.py", "text": "def f(')])
    outcome = door.ask(cut, Turn(calls=[Call("write_file", {"path": "a.py", "text": "pass"})]))

    assert outcome.calls == [("write_file", {"path": "a.py", "text": "pass"})]
    assert (outcome.report.asks, outcome.report.deltas) == (2, ["arguments_invalid"])


def test_a_turn_that_stays_broken_is_a_named_error(door, host):
    outcome = door.ask(Turn(calls=[Call("write_file", '{"path": "a.py", "text": "def f(')]))

    assert "MalformedToolArguments" in str(outcome.error)
    assert (outcome.tool_calls, outcome.error.status_code, host.request_count) == ([], 502, 2)
