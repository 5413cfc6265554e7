"""Think tags, stop strings, and when text goes out."""

import math

import pytest

from litellm_glm.core.pieces import Reasoning, Text
from litellm_glm.drive.batching import Batcher
from litellm_glm.testing import Usage, chunk
from tests.replies import playing
from tests.replies.playing import Said, call, markup

NO_REASONING = Usage(10, 10, reasoning=0)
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
    for stream in (False, True):
        assert playing.play(Said("a</think>b"), host="generic", stream=stream).gist[:2] == ("b", "a")
    for said, more in [
        (Said("a `</think>` b"), {}),
        (Said("a </think> b </think> c"), {}),
        (Said("a</think>b", "Thought."), {}),
        (Said("a</think>b"), {"reasoning_effort": "none"}),
        (Said("a</think>b", usage=NO_REASONING), {}),
        (Said('return text.split("</think>")[-1]'), {}),
        *((Said(text), {}) for text in ("Is it </think>? Yes.", "**</think>** ends it", "It ends with </think>")),
        *((Said(text), {}) for text in ("Split on </think> and keep one.", "r'.*</think>', ''", "用</think>分割")),
    ]:
        assert playing.play(said, host="generic", **more).text == said.text


@pytest.mark.parametrize("evidence", [{"reasoning": "They want this format."}, {"usage": NO_REASONING}])
def test_think_tags_are_data_once_the_host_has_shown_where_reasoning_goes(play, evidence):
    text = "<think>2 + 2</think>\n<answer>4</answer>"
    played = play(Said(text, **evidence), tools=None)
    assert (played.text, played.deltas) == (text, [])


def test_an_empty_pair_of_think_tags_is_never_data(play):
    assert play(Said("\n<think></think>\n4", usage=NO_REASONING), tools=None).text == "4"


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("It is <|begin_of_box|>4<|end_of_box|>.", "It is 4."),
        ("<|begin_of_box|>```\n<|end_of_box|>\n```\n<|end_of_box|>", "```\n<|end_of_box|>\n```\n"),
        ("`<|begin_of_box|>4<|end_of_box|>`", None),
        ("It writes <|begin_of_box|> and <|end_of_box|>.", None),
        ('{"a": "<|begin_of_box|>x<|end_of_box|>"}', None),
    ],
)
def test_box_markers_are_stripped_only_around_an_answer(play, given, text):
    assert play(Said(given), model="glm-4.6v").text == (text or given)


def test_after_reasoning_apart_only_a_box_that_opens_the_text_is_stripped(play):
    boxed = "<|begin_of_box|>4<|end_of_box|>"
    assert [play(Said(text, "Add."), model="glm-4.6v").text for text in (boxed, f"So {boxed}")] == ["4", f"So {boxed}"]


def test_a_calls_values_keep_markers_and_stop_strings(play):
    value = "<|begin_of_box|>a END</think><|end_of_box|>"
    played = play(Said(markup("read_file", path=value)), model="glm-4.6v", host="generic", stop=["END"])
    assert played.calls == [("read_file", {"path": value})]


def test_the_templates_line_break_is_no_stop_string(play):
    assert play(Said("\n\nParis\nLyon", "Easy."), stop=["\n"]).text == "Paris"


def test_reasoning_that_comes_as_parts():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Add."}]}
    parts = [thought, {"type": "text", "text": "4"}, {"type": "text", "text": "2"}]
    played = playing.play(playing.stream(chunk(content=parts), finish="stop"), stream=True)
    assert (played.text, played.shown("reasoning_content")) == ("42", "Add.")


def test_a_long_text_beside_calls_is_an_answer(play):
    assert play(Said("é" * 257, calls=RUN)).text == "é" * 257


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


@pytest.mark.parametrize(("kind", "window"), [(Text, 0.033), (Reasoning, 0.213)])
def test_the_first_piece_is_due_at_once_and_the_next_ones_together(kind, window):
    """The first tick after 10 is at 10.035."""
    batcher = Batcher(merge=True)
    batcher.put([kind("a")])
    assert (batcher.due, batcher.take(10).pieces, batcher.due) == (0, [kind("a")], math.inf)
    batcher.put([kind("b"), kind("c")])
    assert (batcher.due, batcher.take(11).pieces) == (pytest.approx(10 + window), [kind("bc")])


def test_without_batching_each_increment_stays_its_own():
    burst = b"".join(Said("abcdef", "ghij")({"stream": True}))
    played = playing.play([burst], stream=True, tools=None, settings={"batch_stream": False})
    assert [piece.text for piece in played.pieces] == ["ghi", "j", "abc", "def"]
