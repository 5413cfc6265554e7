"""Think tags, stop strings, and when text goes out."""

import math

import pytest

from litellm_glm.core.pieces import Reasoning, Text
from litellm_glm.drive.batching import Batcher
from tests.replies import playing
from tests.replies.playing import Said, call

RUN = [call("run_tests")]


@pytest.mark.parametrize(
    ("given", "reasoning", "text"),
    [
        ("\n<think>a</think>\n\n  b", "a", "  b"),
        ("<think></think>b", None, "b"),
        ("<think>a</think>b <think>c</think>", "a", "b <think>c</think>"),
        ("a <think>b</think>", None, "a <think>b</think>"),
        ("a</think>b", None, "a</think>b"),
        (" <thin", None, " <thin"),
        ("<|begin_of_box|>a", None, "<|begin_of_box|>a"),
    ],
)
def test_think_tags_count_only_where_they_open_the_text(play, given, reasoning, text):
    played = play(Said(given))
    assert (played.message.get("reasoning_content"), played.text) == (reasoning, text)


def test_a_lone_closing_tag_ends_reasoning_only_where_a_template_opened_it():
    assert playing.play(Said("a</think>b"), host="vllm").text == "b"
    for said, more in [
        (Said("a `</think>` b"), {}),
        (Said("a </think> b </think> c"), {}),
        (Said("a</think>b", "Thought."), {}),
        (Said("a</think>b"), {"reasoning_effort": "none"}),
        (Said("a</think>b"), {"stream": True}),
    ]:
        assert playing.play(said, host="vllm", **more).text == said.text


def test_a_stop_string_ends_the_turn_and_voids_what_follows(play):
    played = play(Said("a EN b END c", "END", RUN, finish="length"), stop=["END"])
    assert (played.text, played.calls, played.finish) == ("a EN b ", [], "stop")


@pytest.mark.parametrize(("text", "flows"), [("é" * 256, False), ("é" * 256 + ".", True), (" " * 600, False)])
def test_a_preamble_is_held_up_to_512_bytes(text, flows):
    played = playing.play(Said(text, calls=RUN), stream=True)
    assert (bool(played.live), played.text) == (flows, text if flows else None)
    assert played.exchange.report()["preamble"] == (None if flows else text)


@pytest.mark.parametrize("demand", [{"tool_choice": "required"}, {"response_format": {"type": "json_object"}}])
def test_text_that_a_constraint_must_judge_is_held_whole(demand):
    played = playing.play(Said("word " * 200), stream=True, settings={"preamble": "keep"}, **demand)
    assert (type(played.error).__name__, played.pieces) == ("ConstraintViolation", [])


@pytest.mark.parametrize(("kind", "window"), [(Text, 0.05), (Reasoning, 0.2)])
def test_the_first_piece_is_due_at_once_and_the_next_ones_together(kind, window):
    batcher = Batcher(merge=True)
    batcher.put([kind("a")])
    assert (batcher.due, batcher.take(10).pieces, batcher.due) == (0, [kind("a")], math.inf)
    batcher.put([kind("b"), kind("c")])
    assert (batcher.due, batcher.take(11).pieces) == (10 + window, [kind("bc")])


def test_without_batching_each_increment_stays_its_own():
    burst = b"".join(Said("abcdef", "ghij")({"stream": True}))
    played = playing.play([burst], stream=True, tools=None, settings={"batch_stream": False})
    assert [piece.text for piece in played.pieces] == ["ghi", "j", "abc", "def"]
