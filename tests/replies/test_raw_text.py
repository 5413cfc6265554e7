"""On your own server the model's words are read past the parser, and the parser is used where they cannot be had."""

import json
import uuid

import pytest

from litellm_glm.catalog.refusals import Failure
from litellm_glm.core.caller import Caller
from litellm_glm.errors import MalformedToolArguments
from litellm_glm.testing import CHARACTERS, Turn, Usage, chunk
from tests.replies import playing
from tests.replies.playing import DONE, Said, call, cut_up, frames, markup
from tests.replies.scripts import sound_script
from tests.support.samples import MESSAGES

READ = markup("read_file", path=" a\r\n北😀\n")
CALLED = [("read_file", {"path": " a\r\n北😀\n"})]
SERVER_PARSED = "raw_text: not to be had at this address, so the server's own parser was used"


def written(script, *, parsed="reasoning", finish="tool_calls", end="<|observation|>", lose=0):
    """Tokens of two bytes each, beside a parser that has got nothing right but the kind of the first."""
    tokens = [{"token": "x", "bytes": list(each)} for each in cut_up(script.encode(), 2)] + [{"token": end}] * bool(end)
    events = [chunk(**{parsed: "Damaged."}) for _ in tokens]
    for event, token in zip(events, tokens, strict=True):
        event["choices"][0]["logprobs"] = {"content": [token]}
    return frames(*events, chunk(finish=finish, usage=Usage(1000, len(tokens) + lose)), DONE)


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def ask(request):
    """Asks one server that no other test has met."""
    caller = Caller(address=f"http://{uuid.uuid4().hex}/v1/chat/completions")
    return lambda *replies, host="vllm", **fields: playing.play(
        *replies, host=host, caller=caller, stream=request.param, **fields
    )


@pytest.mark.parametrize("opening", ["", "\n<think>"])
def test_a_call_is_what_the_model_wrote(ask, opening):
    played = ask(written(f"{opening}Maybe {markup('run_tests')}?</think>{READ}"), stop=["\n"])
    assert (played.calls, played.deltas) == (CALLED, [])
    assert played.message["reasoning_content"] == f"Maybe {markup('run_tests')}?"
    assert [played.sent[0].get(name) for name in ("stream", "logprobs", "stop")] == [True, True, None]
    assert "logprobs" not in played.exchange.completion["choices"][0]


@pytest.mark.parametrize("text", [f"So:\n```\n{READ}\n```", "<think>a</think> b", "It ends with <|user|> here."])
def test_an_answer_is_what_the_model_wrote(ask, text):
    played = ask(written(f"Plan.</think>{text}"))
    assert (played.text, played.finish, played.deltas) == (text, "stop", [])


def lossy(*steps):
    """Each step: the token as a server that has made it valid text gives it, and what its parser writes."""
    events = [chunk(**parsed) for _, parsed in steps]
    for event, (token, _) in zip(events, steps, strict=True):
        event["choices"][0]["logprobs"] = {"content": [{"token": token, "bytes": list(token.encode())}]}
    return frames(*events, chunk(finish="stop", usage=Usage(1000, len(steps))), DONE)


THOUGHT = ("想.</think>", {"reasoning": "想."})


def test_characters_that_the_tokens_lost_are_taken_from_the_parser(ask):
    before, after = markup("read_file", path=" |\n").split("|")
    parsed = {"tool_calls": [call("read_file", '{"path":"北😀京"}')]}
    steps = [THOUGHT, ("你\ufffd", {"content": "你"}), ("\ufffd🎉", {"content": "好🎉"}), (before, {})]
    played = ask(
        lossy(*steps, ("北\ufffd\ufffd", {}), ("\ufffd京", {}), (after, parsed)), settings={"preamble": "keep"}
    )
    assert (played.text, played.calls, len(played.sent)) == ("你好🎉", [("read_file", {"path": " 北😀京\n"})], 1)


@pytest.mark.parametrize("parsed", [{}, {"content": "别的"}, {"content": "é 你好"}])
def test_a_character_that_neither_side_has_is_never_guessed(ask, parsed):
    played = ask(lossy(THOUGHT, ("你\ufffd", parsed)), Said("Again."))
    assert (played.text, [body.get("logprobs") for body in played.sent]) == ("Again.", [True, True])
    assert ask(written("Plan.</think>Hi")).text == "Hi", "the next request is read past the parser again"


def parsed_beside(words, arguments):
    return lossy((words, {"tool_calls": [call("read_file", json.dumps(arguments))]}))


LOST = lossy(THOUGHT, ("你\ufffd", {}))
HOLED = markup("read_file", path="a\ufffd\n", line=7)


def test_the_parser_is_believed_where_the_tokens_that_are_left_agree(ask):
    played = ask(LOST, parsed_beside(f"Plan.</think>{HOLED}", arguments := {"path": "ab😀\n", "line": 7}))
    assert (played.calls, len(played.sent)) == ([("read_file", arguments)], 2)
    assert "logprobs" not in played.exchange.completion["choices"][0]


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        (f"</think>{HOLED}", {"path": "a😀", "line": 7}),
        (f"</think>{HOLED}", {"path": "a😀\n"}),
        (f"</think>{HOLED}{HOLED}", {"path": "a😀\n", "line": 7}),
        (f"</think>> {HOLED}", {"path": "a😀\n", "line": 7}),
        (f"Maybe {HOLED}</think>No.", {"path": "a😀\n", "line": 7}),
        (f"</think>{markup('read_file', path=markup('cat', path='b'))}", {"path": "b"}),
    ],
    ids=["trimmed", "a pair dropped", "a call dropped", "an example", "in reasoning", "markup in a value"],
)
def test_the_parser_is_not_believed_where_they_do_not(ask, words, arguments):
    played = ask(LOST, parsed_beside(words, arguments))
    assert (type(played.error), played.shown_calls) == (MalformedToolArguments, [])


@pytest.mark.parametrize(
    "steps",
    [
        [("", {}), ("<|user|>", {"content": "a\ufffd"})],
        [("", {"content": "<\ufffd"}), ("\ufffdl", {"content": "\ufffdl"})],
    ],
    ids=["at the end", "written at once"],
)
def test_an_empty_token_is_not_passed_over(ask, steps):
    played = ask(lossy(THOUGHT, *steps), Said("Again."))
    assert (played.text, len(played.sent)) == ("Again.", 2)


def test_an_endless_run_of_lost_characters_is_given_up(ask):
    played = ask(lossy(THOUGHT, *[("\ufffd", {"content": "🎉"})] * 3000), Said("Again."))
    assert (played.text, played.exchange.asks[0].reading.first.transcript.count < 1100) == ("Again.", True)


def test_a_cut_that_the_parser_hides(ask):
    script = f"Plan.</think>{READ}<tool_call>read_"
    played = ask(written(script, end=""), max_tokens=len(cut_up(script.encode(), 2)))
    assert (played.text, played.calls, played.finish) == ("", [], "length")


def test_markup_is_judged_as_a_structured_call_would_be(ask):
    played = ask(written(f"</think>{markup('cat', a='1')}{markup('read_file', path='a', line='x')}", parsed="content"))
    assert played.calls == [("cat", {"a": "1"}), ("read_file", {"path": "a", "line": "x"})]
    assert (played.deltas, len(played.sent)) == (["schema_missed", "tool_undeclared"], 1)


def test_a_call_that_the_prompt_shows_is_made_once_the_model_insists(ask):
    shown = [*MESSAGES, {"role": "user", "content": f"For example {READ}"}]
    played = ask(written(f"Plan.</think>{READ}"), messages=shown)
    assert (played.calls, played.deltas) == (CALLED, ["markup_doubtful"])
    assert ask(written(f"Plan.</think>It says: {READ}"), messages=shown).text == f"It says: {READ}"


def test_markup_that_ends_the_text_is_no_answer_even_if_it_looks_quoted(ask):
    assert type(ask(written(f"Plan.</think>```\n{READ}")).error) is MalformedToolArguments


def test_a_server_without_a_reasoning_parser(ask):
    played = ask(written("Plan.</think>Hello.", parsed="content", finish="stop"), tools=None)
    assert played.gist[:2] == ("Hello.", "Plan.")


def test_text_flows_once_a_server_is_known_to_answer_without_thinking(ask):
    first, second = (ask(written("Hello.", parsed="content", finish="stop"), tools=None) for _ in range(2))
    assert (first.text, second.text, first.live, bool(second.live)) == (
        "Hello.",
        "Hello.",
        [],
        second.exchange.streaming,
    )


def test_llamacpp_is_told_to_leave_calls_in_the_text(ask):
    played = ask(Said(READ, "Plan."), host="llamacpp", tool_choice="required")
    assert (played.calls, played.deltas, played.sent[0]["tool_choice"]) == (CALLED, [], "none")


def test_a_gateway_that_takes_the_tools_away(ask):
    parsed = Said(calls=[call("run_tests")])
    played = ask(Said("I have no tools.", usage=Usage(9, 5)), parsed, host="llamacpp")
    assert (played.calls, [body.get("tool_choice") for body in played.sent]) == ([("run_tests", {})], ["none", None])
    assert "tool_choice" not in ask(parsed, host="llamacpp").sent[0]


def test_a_gateway_that_ignores_logprobs(ask):
    played = ask(Said(calls=[call("run_tests")], usage=Usage(1000, 7)))
    assert (played.calls, played.exchange.report()["request_changes"]) == ([("run_tests", {})], [SERVER_PARSED])
    assert ask(Said(calls=[call("run_tests")], usage=Usage(1000, 7)), max_tokens=7).finish == "length"


REFUSAL = [json.dumps({"error": {"code": 400, "message": "logprobs are not supported"}}).encode()]


@pytest.mark.parametrize("first", [REFUSAL, written("Plan.", lose=2)], ids=["refused", "incomplete"])
def test_logprobs_that_do_not_work_are_not_asked_for_again(ask, first):
    played = ask(first, Said("Hi"), settings={"reasks": 0})
    assert (played.text, [body.get("logprobs") for body in played.sent]) == ("Hi", [True, None])
    later = ask(Said("Hi"))
    assert ("logprobs" in later.sent[0], later.exchange.report()["request_changes"]) == (False, [SERVER_PARSED])


@pytest.mark.parametrize("more", [{"settings": {"raw_text": False}}, {"tool_choice": "required"}])
def test_where_the_parser_is_left_to_its_work(ask, more):
    assert "logprobs" not in ask(Said(calls=[call("run_tests")]), **more).sent[0]


@pytest.mark.parametrize(("counted", "failure"), [(950, None), (500, Failure.CONTEXT_OVERFLOW)])
def test_a_history_that_ollama_has_cut(ask, counted, failure):
    played = ask(
        Said("Hi", usage=Usage(counted, 1)), host="ollama", messages=[{"role": "user", "content": "a " * 1000}]
    )
    assert (played.error and played.error.failure) == failure


@pytest.mark.parametrize(("host", "last"), [("vllm", "assistant"), ("sglang", "user"), ("llamacpp", "user")])
def test_an_assistant_message_that_ends_the_history_stays_a_finished_turn(ask, host, last):
    (body,) = ask(Said("Hi"), host=host, messages=[*MESSAGES, {"role": "assistant", "content": "Earlier."}]).sent
    assert body["messages"][-1]["role"] == last


def test_a_stop_string_is_ours_to_find_even_without_tools(ask):
    played = ask(written("Hm.</think>Here.HALT More.", finish="stop"), host="ollama", tools=None, stop=["HALT"])
    assert (played.text, played.sent[0].get("stop")) == ("Here.", None)


def test_a_server_without_a_parser_counts_no_reasoning_and_is_not_believed(ask):
    end = chunk(finish="stop", usage=Usage(10, 9))
    end["usage"]["completion_tokens_details"] = {"reasoning_tokens": 0}
    reply = frames(chunk(content="<think>Hm.</think>It is late."), end, DONE)
    assert ask(reply, host="sglang", tools=None, settings={"raw_text": False}).text == "It is late."


def result_of(arguments, content):
    return [
        *MESSAGES,
        {"role": "assistant", "tool_calls": [{**call("read_file", arguments), "id": "call_1"}]},
        {"role": "tool", "tool_call_id": "call_1", "content": content},
    ]


def test_a_call_that_a_tool_result_shows_is_never_made(ask):
    played = ask(written(f"Plan.</think>{READ}"), messages=result_of("{}", f"Notes.\n{READ}"))
    assert type(played.error) is MalformedToolArguments


def test_a_call_that_the_prompt_shows_is_not_made_before_the_model_was_told(ask):
    shown = [{"role": "user", "content": f"For example {READ}"}]
    assert (
        type(ask(written(f"Plan.</think>{READ}"), messages=shown, settings={"reasks": 0}).error)
        is MalformedToolArguments
    )


@pytest.mark.parametrize(
    "messages", [result_of(json.dumps({"path": "a " * 1000}), "ok"), result_of("{}", "北京" * 2000)]
)
def test_calls_and_chinese_count_towards_a_history_that_was_cut(ask, messages):
    assert (
        ask(Said("Hi", usage=Usage(500, 1)), host="ollama", messages=messages).error.failure is Failure.CONTEXT_OVERFLOW
    )


@pytest.mark.parametrize(
    ("value", "parsed"),
    [('{"old":"\ufffd","new":"\ufffd"}', '{"new":"✅","old":"❌"}'), ('["caf\\u00e9","\ufffd"]', '["café","😀"]')],
    ids=["sorted keys", "an escape"],
)
def test_characters_are_not_restored_where_the_parser_may_have_moved_them(ask, value, parsed):
    before, after = markup("read_file", path="|").split("|")
    ending = (after, {"tool_calls": [call("read_file", f'{{"path":{parsed}}}')]})
    assert ask(lossy(THOUGHT, (before, {}), (value, {}), ending), Said("Again."), host="ollama").text == "Again."


def test_characters_are_not_restored_where_the_parser_has_dropped_some(ask):
    ending = (markup("read_file", path="\ufffd a 北"), {"tool_calls": [call("read_file", '{"path":"北"}')]})
    assert ask(lossy(THOUGHT, ending), Said("Again."), host="ollama").text == "Again."


def test_the_stream_is_given_up_last(ask):
    refused = [json.dumps({"error": {"code": 400, "message": "Not allowed."}}).encode()]
    played = ask(refused, Said("Hi"))
    assert [body.get("stream") for body in (*played.sent, *ask(Said("Hi")).sent)] == [True] * 3
    if not played.exchange.streaming:
        assert [bool(body.get("stream")) for body in ask(refused, Said("Hi")).sent] == [True, False]
        assert not ask(Said("Hi")).sent[0].get("stream")


@pytest.mark.parametrize("host", ["vllm", "sglang", "llamacpp", "ollama"])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("reasoning", [markup("read_file", path="a") + " would do.", "<tool_call> is a tag."])
def test_reasoning_that_begins_with_the_tag_of_a_call_is_reasoning(host, stream, reasoning):
    script = sound_script(Turn("Done.", reasoning=reasoning), CHARACTERS[host])
    played = playing.play(*script.replies, host=host, stream=stream)
    assert played.gist == ("Done.", reasoning, [], "stop")


@pytest.mark.parametrize("value", ["Done.</think>So", markup("run_tests") + "Done.</think>So"])
def test_a_closing_think_tag_in_a_value_is_data_where_the_model_did_not_think(ask, value):
    played = ask(Said(markup("write_file", path="a", text=value)), host="generic")
    assert played.calls == [("write_file", {"path": "a", "text": value})]
