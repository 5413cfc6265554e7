"""`/v1/messages` and `/v1/responses` keep the promise that chat completions keep."""

import openai
import pytest

from litellm_glm.testing import DONE, DROP, Call, Events, Refusal, Turn
from tests.plugin.routes import BROKEN, SOUND, USAGE, both_ways, through
from tests.support.processes import MASTER_KEY
from tests.support.samples import MESSAGES

pytestmark = both_ways
bridged = pytest.mark.parametrize("route", ["messages", "responses"])
THOUGHT, PREAMBLE = "\nRead it first. ", "Let me look."


def sent_back(route, answer):
    ids = [call_id for call_id, _, _ in answer.calls]
    if route == "responses":
        return [*answer.output, *({"type": "function_call_output", "call_id": each, "output": "ok"} for each in ids)]
    results = [{"type": "tool_result", "tool_use_id": each, "content": "ok"} for each in ids]
    return [{"role": "assistant", "content": answer.output}, {"role": "user", "content": results}]


@bridged
@through("proxy", "router", "sdk", "sync")
def test_a_tool_loop_completes(gateway, host, route, stream):
    calls = [Call("read_file", '{"path":  "Makefile", "line": "7"}'), Call("run_tests")]
    first = gateway.ask(route, Turn(PREAMBLE, reasoning=THOUGHT, calls=calls, usage=USAGE), stream=stream)

    assert [call[1:] for call in first.calls] == [("read_file", {"path": "Makefile", "line": 7}), ("run_tests", {})]
    assert (first.reasoning, first.finish, first.tokens) == ([THOUGHT], "tool_calls", (1000, 800, 100))
    assert first.text == PREAMBLE

    second = gateway.ask(route, SOUND, stream=stream, history=[MESSAGES[1], *sent_back(route, first)])

    assert (second.text, second.reasoning, second.finish) == ("It builds.", ["Easy."], "stop")
    _, replayed, *results = host.bodies[-1]["messages"]
    assert (replayed["reasoning_content"], replayed["content"]) == (THOUGHT, PREAMBLE)
    assert [result["tool_call_id"] for result in results] == [call[0] for call in first.calls]


@bridged
def test_a_broken_turn_is_asked_again(gateway, route, stream):
    answer = gateway.ask(route, BROKEN, Turn(calls=[Call("run_tests")], usage=USAGE), stream=stream)

    assert ([call[1] for call in answer.calls], answer.tokens) == (["run_tests"], (1000, 800, 100))


@bridged
@through("proxy", "router", "sdk", "sync")
@pytest.mark.parametrize(
    ("turn", "name"),
    [(BROKEN, "MalformedToolArguments"), (Turn("Half an ans", ending=DROP), "StreamAssemblyError")],
    ids=["call", "text"],
)
def test_a_turn_that_stays_broken_never_finishes(gateway, route, stream, turn, name):
    answer = gateway.ask(route, turn, stream=stream)

    assert name in answer.error
    assert (answer.finish, answer.calls) == (None, [])


@bridged
@pytest.mark.parametrize(
    ("finish", "told"),
    [("length", "length"), ("sensitive", "content_filter"), ("model_context_window_exceeded", "length")],
)
def test_a_stop_by_the_host_is_not_a_success(gateway, route, stream, finish, told):
    answer = gateway.ask(route, Turn("Half", reasoning="Hm.", calls=BROKEN.calls, finish=finish), stream=stream)

    assert (answer.finish, answer.calls) == (told, [])


@bridged
def test_a_turn_cut_before_any_output_is_not_a_success(gateway, route, stream):
    assert gateway.ask(route, Turn(finish="length"), stream=stream).finish == "length"


@bridged
@pytest.mark.parametrize(("code", "status"), [(1000, 401), (1113, 402), (1261, 400), (1302, 429), (1234, 500)])
def test_a_refusal_has_its_own_status(gateway, route, stream, code, status):
    answer = gateway.ask(route, Refusal(code), stream=stream)

    assert answer.status == status
    assert f"code {code}" in answer.error


@pytest.mark.parametrize("route", ["chat", "messages", "responses"])
def test_a_spent_quota_says_when_to_come_back(gateway, route, stream):
    answer = gateway.ask(route, Refusal(1308), stream=stream)

    assert answer.status == 429
    assert 3000 < int(answer.headers["retry-after"]) <= 3600


@pytest.mark.parametrize(
    ("route", "asked", "sent"),
    [
        ("messages", {}, {}),
        ("messages", {"thinking": {"type": "disabled"}}, {"thinking": {"type": "disabled"}}),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 1024}}, {"reasoning_effort": "low"}),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 10_000}}, {"reasoning_effort": "high"}),
        (
            "messages",
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}},
            {"reasoning_effort": "max"},
        ),
        ("responses", {"reasoning": {"effort": "none"}}, {"thinking": {"type": "disabled"}}),
        ("responses", {"reasoning": {"effort": "high", "summary": "auto"}}, {"reasoning_effort": "high"}),
    ],
)
def test_thinking_reaches_the_host(gateway, host, route, stream, asked, sent):
    assert gateway.ask(route, SOUND, stream=stream, **asked).text == "It builds."
    assert {name: value for name, value in host.bodies[0].items() if name in ("thinking", "reasoning_effort")} == sent


def test_the_openai_sdk_reads_a_response(logging_proxy, host, stream):
    host.script(SOUND)
    with openai.OpenAI(base_url=logging_proxy.url, api_key=MASTER_KEY, max_retries=0) as client:
        if stream:
            with client.responses.stream(model="alone", input="Hello") as events:
                response = events.get_final_response()
        else:
            response = client.responses.create(model="alone", input="Hello")

    assert (response.output[0].summary[0].text, response.output_text) == ("Easy.", "It builds.")


def test_reasoning_that_follows_text_keeps_a_response_well_formed(gateway, stream):
    deltas = [{"content": "It "}, {"reasoning_content": "Does it?"}, {"content": "builds."}]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    reply = Events([*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}, DONE])

    answer = gateway.ask("responses", reply, stream=stream)

    assert (answer.text, answer.reasoning) == ("It builds.", ["Does it?"])


def referred_to(items):
    return [item if item["type"] == "function_call" else {"type": "item_reference", "id": item["id"]} for item in items]


def test_a_tool_turn_may_come_back_by_reference(gateway, host, stream):
    first = gateway.ask("responses", Turn(PREAMBLE, reasoning=THOUGHT, calls=[Call("run_tests")]), stream=stream)
    first.output = referred_to(first.output)

    gateway.ask("responses", SOUND, stream=stream, history=[MESSAGES[1], *sent_back("responses", first)])

    replayed = host.bodies[-1]["messages"][1]
    assert (replayed["reasoning_content"], replayed["content"]) == (THOUGHT, PREAMBLE)


def test_an_answer_that_comes_back_by_reference_is_not_lost_unseen(gateway, stream):
    first = gateway.ask("responses", SOUND, stream=stream)
    history = [MESSAGES[1], *referred_to(first.output), {"role": "user", "content": "Why?"}]

    refused = gateway.ask("responses", stream=stream, history=history)

    assert refused.status == 400
    assert "UnsupportedRequest: An item_reference" in refused.error
    assert gateway.ask("responses", stream=stream, history=history, drop_params=True).text == "It builds."


@through("proxy", "router", "sdk")
def test_messages_can_forbid_parallel_calls(gateway, stream):
    turn = Turn(calls=[Call("run_tests"), Call("read_file", {"path": "a"})])
    choice = {"type": "auto", "disable_parallel_tool_use": True}
    assert [call[1] for call in gateway.ask("messages", turn, stream=stream, tool_choice=choice).calls] == ["run_tests"]
