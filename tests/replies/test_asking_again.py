"""A second ask, and what may follow what has already gone out."""

import itertools

import pytest

from litellm_glm.errors import HostError, IncompleteTurn, MalformedToolArguments
from litellm_glm.testing import Usage, chunk
from tests.replies import playing
from tests.replies.playing import Said, call, frames

CUT, WHOLE = [call("read_file", '{"path":"a')], [call("read_file", '{"path":"a"}', "call_2")]
KEEP = {"preamble": "keep"}
LONG = "word " * 200


def streamed(*replies, **request):
    return playing.play(*replies, stream=True, **request)


def host_error(code):
    return frames({"error": {"code": code, "message": "Failed."}})


@pytest.mark.parametrize("reasks", [0, 1, 3])
def test_reasks_bounds_the_asks_and_each_one_is_paid_for(play, reasks):
    played = play(Said(calls=CUT, usage=Usage(10, 5)), settings={"reasks": reasks})
    assert (type(played.error), len(played.sent)) == (MalformedToolArguments, reasks + 1)
    assert [usage.tokens["total_tokens"] for usage in played.exchange.wasted] == [15] * (reasks + 1)


def test_usage_is_that_of_the_delivered_answer(play):
    exchange = play(Said(calls=CUT, usage=Usage(10, 5)), Said(calls=WHOLE, usage=Usage(10, 7))).exchange
    assert [usage["completion_tokens"] for usage in (exchange.wasted[0].tokens, exchange.completion["usage"])] == [5, 7]


def test_each_trys_reasoning_is_streamed_and_only_the_last_one_delivered():
    played = streamed(Said("Held.", "First. ", CUT), Said("Answer.", "Second."))
    assert (played.shown("reasoning_content"), played.message["reasoning_content"]) == ("First. Second.", "Second.")
    assert played.text == "Answer."


def test_only_a_quick_broken_call_on_zai_turns_streaming_off():
    slow = {"timeout": 10_000, "clock": itertools.count(step=10).__next__}
    for more in ({"host": "generic"}, slow):
        assert [body.get("stream") for body in streamed(Said(calls=CUT), Said("a"), **more).sent] == [True, True]
    assert [body.get("stream") for body in streamed(Said(calls=CUT), Said("a")).sent] == [True, None]
    assert [body.get("stream") for body in streamed(Said(reasoning="Hm."), Said("a")).sent] == [True, True]


@pytest.mark.parametrize(
    "first", [Said(LONG, calls=CUT), Said(LONG, calls=[call("read")]), Said(LONG + "<tool_call>read_file<arg_key>")]
)
def test_after_text_a_second_try_supplies_only_the_calls(first):
    played = streamed(first, Said("Other text.", "Other reasoning.", WHOLE))
    assert (played.text, played.shown_calls, played.shown("reasoning_content")) == (LONG, WHOLE, "")


def test_after_text_only_the_calls_that_it_announced_may_follow():
    other = Said(calls=[call("run_tests")])
    assert type(streamed(Said(LONG, calls=CUT), other).error) is IncompleteTurn
    for first in (Said(LONG, finish="tool_calls"), Said(f"{LONG}\n```\n", calls=WHOLE)):
        played = streamed(first, Said(calls=WHOLE))
        assert (played.shown_calls, len(played.sent)) == ([], 1)


def test_after_text_a_second_answer_is_refused():
    played = streamed(Said("Looking.", calls=CUT), Said("Another answer."), settings=KEEP)
    assert (type(played.error), played.shown("content")) == (IncompleteTurn, "Looking.")


def test_after_text_without_a_call_the_error_comes_at_once():
    played = streamed(Said(LONG, finish="network_error"), Said("Another answer."))
    assert (type(played.error), len(played.sent)) == (IncompleteTurn, 1)


def test_a_third_try_may_still_supply_the_calls():
    played = streamed(Said(LONG, calls=CUT), host_error("1234"), Said(calls=WHOLE), settings={"reasks": 2})
    assert (played.text, played.shown_calls) == (LONG, WHOLE)


def test_the_text_of_a_plain_second_try_goes_out_only_if_it_is_delivered():
    tries = Said(calls=CUT), Said(LONG, finish="network_error"), Said("Answer.")
    assert streamed(*tries, settings={"reasks": 2}).text == "Answer."
    failed = streamed(*tries)
    assert (type(failed.error), failed.exchange.outlet.has_answered) == (IncompleteTurn, False)


def test_only_a_servers_failure_inside_a_200_is_asked_again():
    reasoning = frames(chunk(reasoning_content="Hm."))
    assert streamed(reasoning + host_error("1234"), Said("a")).text == "a"
    limited = streamed(reasoning + host_error("1302"), Said("a"))
    assert (type(limited.error), len(limited.sent)) == (HostError, 1)


def test_an_empty_reply_is_delivered_only_after_a_tool_result_and_the_last_ask(play):
    turns = [{"role": "assistant", "tool_calls": WHOLE}, {"role": "tool", "tool_call_id": "call_2", "content": "ok"}]
    played = play(Said(), messages=[*playing.MESSAGES, *turns])
    assert (played.text, played.deltas, len(played.sent)) == ("", ["empty_reply"], 2)
    assert type(play(Said("\n")).error) is IncompleteTurn


@pytest.mark.parametrize("first", [Said(reasoning="Write "), Said(calls=CUT, finish="stop")])
def test_stop_strings_that_may_have_cut_the_turn_are_applied_by_us_instead(play, first):
    played = play(first, Said("a END b", "Write END."), stop=["END"])
    assert (played.text, [body.get("stop") for body in played.sent]) == ("a ", [["END"], None])
