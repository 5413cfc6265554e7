"""Loops and floods are stopped, and repetition that ends by itself is not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litellm_glm.core.caller import Caller
from litellm_glm.core.loops import ANSWER_RUN, FLOOD, LONGEST_UNIT, REASONING_RUN, LoopWatch, unit_before
from litellm_glm.errors import IncompleteTurn
from tests.replies import playing
from tests.replies.playing import Said, call, cut_up, markup
from tests.support.samples import MESSAGES


def run_of(size, unit="Let me see. "):
    return (unit * size)[:size]


def said(*arguments, **fields):
    return Said(*arguments, **fields, piece=97)


def writing(text):
    return [call("write_file", json.dumps({"path": "a", "text": text}))]


LOOPS = {
    "reasoning": said("Hi", "First. " + run_of(REASONING_RUN + 1024)),
    "reasoning in tags": said("<think>" + run_of(REASONING_RUN + 1024)),
    "text": said(run_of(ANSWER_RUN + 1024)),
    "arguments": said(calls=writing(run_of(ANSWER_RUN + 2048))),
    "markup": said(markup("read_file", path=run_of(ANSWER_RUN + 2048))),
    "text up to the limit": said("First. " + run_of(REASONING_RUN), finish="length"),
    "arguments up to the limit": said(calls=[call("read_file", '{"path":"' + run_of(REASONING_RUN))], finish="length"),
}


@pytest.mark.parametrize("where", LOOPS)
def test_a_loop_is_never_delivered_unless_the_setting_says_so(play, where):
    played = play(LOOPS[where])
    assert (type(played.error), played.deltas, played.shown_calls) == (IncompleteTurn, ["loop"], [])
    assert "Let me" not in str(played.error)
    assert "loop" not in play(LOOPS[where], settings={"stop_loops": False}).deltas


@pytest.mark.parametrize(
    "sound",
    [
        said("Hi", run_of(REASONING_RUN - 1)),
        said(run_of(ANSWER_RUN - 1)),
        said(calls=writing(run_of(ANSWER_RUN - 1))),
        said("Hi", "".join(f"| row | {number} |\n" for number in range(5000))),
        said(run_of(REASONING_RUN - 1), finish="length"),
    ],
)
def test_repetition_short_of_a_loop_passes(play, sound):
    played = play(sound)
    assert (played.text or "", len(played.sent)) == (sound.text, 1)


def test_a_stream_is_cut_where_the_loop_shows_and_billed_that_far():
    played = playing.play(said(reasoning=run_of(100_000)), said("Done."), stream=True)
    assert (played.shown("reasoning_content"), played.text) == (run_of(REASONING_RUN), "Done.")
    assert 2000 < played.exchange.wasted[0].tokens["completion_tokens"] < 2100


def test_a_loop_that_the_client_sends_back_does_not_reach_the_model():
    shown = playing.play(said(reasoning=" Hm. " + run_of(50_000)), said("Done.", "So be it."), stream=True)
    past = {"role": "assistant", "content": "Done.", "reasoning_content": shown.shown("reasoning_content").strip()}
    (body,) = playing.play(said("Hi"), messages=[*MESSAGES, past, MESSAGES[1]]).sent
    assert body["messages"][2]["reasoning_content"] == "So be it."


def test_only_what_was_a_loop_is_left_out_of_a_past_turn():
    past = {"role": "assistant", "content": f"A {run_of(ANSWER_RUN, 'b ')}c", "reasoning_content": run_of(8100)}
    (body,) = playing.play(said("Hi"), messages=[*MESSAGES, past, MESSAGES[1]]).sent
    assert body["messages"][2] == past | {"content": "A bc"}


def test_a_flood_that_ends_the_reasoning(play):
    assert play(Said(reasoning=markup("run_tests") * FLOOD)).deltas == ["call_flood"]


@pytest.mark.parametrize("finish", ["", "length"])
@pytest.mark.parametrize("as_markup", [False, True])
def test_a_flood_is_asked_for_again_without_a_native_choice(play, as_markup, finish):
    def calling(count, **fields):
        calls = [call("run_tests", id=f"call_{at}") for at in range(count)]
        return Said(markup("run_tests") * count, **fields) if as_markup else Said(calls=calls, **fields)

    played = play(calling(FLOOD, finish=finish), calling(FLOOD - 1), host="together", tool_choice="required")
    assert (len(played.calls), [body.get("tool_choice") for body in played.sent]) == (FLOOD - 1, ["required", None])


def test_many_different_calls_are_no_flood(play):
    calls = [call("read_file", f'{{"path":"{at}"}}', f"call_{at}") for at in range(100)]
    assert play(Said(calls=calls)).message["tool_calls"] == calls


def test_the_host_is_not_read_far_past_a_stop_string_that_it_was_not_told_of():
    text = "a END" + "".join(map(str, range(5000)))
    played = playing.play(said(text), stream=True, stop=["HALT", "END"], caller=Caller(names_stop=True))
    assert (played.text, played.exchange.matched_stop, "stop" in played.sent[0]) == ("a ", "END", False)
    assert 500 < played.exchange.completion["usage"]["completion_tokens"] < 600


@given(st.text("ab", min_size=1, max_size=40), st.integers(0, 3000), st.integers(1, 3000), st.integers(-1, 2999))
def test_the_watch_agrees_with_the_definition_at_any_split(unit, lead, piece, flaw):
    run = 2 * LONGEST_UNIT
    text = "".join(map(str, range(1000)))[:lead] + run_of(4000, unit)
    text = text if flaw < 0 else text[: lead + flaw] + "!" + text[lead + flaw :]

    def loops_at(end):
        tail = text[end - run : end]
        return any(tail[size:] == tail[:-size] for size in range(1, LONGEST_UNIT + 1))

    ends = range(run, len(text) + 1, 1024)
    assert [bool(unit_before(text, end, run)) for end in ends] == [loops_at(end) for end in ends]
    watch = LoopWatch(run)
    found = ((at * piece, watch.add(each)) for at, each in enumerate(cut_up(text, piece)))
    assert next((start + at for start, at in found if at is not None), None) == next(filter(loops_at, ends), None)


@pytest.mark.parametrize("piece", [1, 10_000])
def test_a_flood_inside_a_sentence_is_one_at_any_chunking(play, piece):
    played = play(Said(f"So {markup('run_tests') * (FLOOD + 1)} it is.", piece=piece))
    assert (type(played.error), played.deltas) == (IncompleteTurn, ["call_flood"])


def test_a_flood_after_a_stop_string_is_void(play):
    assert play(Said(f"Done. END{markup('run_tests') * FLOOD}", piece=10_000), stop=["END"]).text == "Done. "
