"""Past a limit comes a named error. The large inputs below it would hang a parser that is not linear."""

import json

import pytest

from litellm_glm.catalog import limits
from litellm_glm.errors import InvalidRequest, LimitExceeded
from litellm_glm.schema import jsontext
from litellm_glm.strings import SLICE
from litellm_glm.testing import chunk
from tests.replies import playing
from tests.replies.playing import Said, call, fragment, frames, markup, stream

LOOPS_RUN = {"stop_loops": False}
MEGABYTE = "a" * 2**20


def nested(levels):
    return '{"path":"a","more":' + "[" * (levels - 1) + "0" + "]" * (levels - 1) + "}"


PAST_A_LIMIT = {
    "a line": lambda: [b"data: "] + [MEGABYTE.encode()] * 17,
    "an event of many lines": lambda: [b"data: %b\n" % MEGABYTE.encode()] * 17,
    "a plain reply": lambda: [b'{"choices": "'] + [MEGABYTE.encode()] * 17,
    "a turn": lambda: frames(chunk(reasoning_content=MEGABYTE)) * 17,
    "calls": lambda: stream(*[fragment("{}", "run_tests", index=at) for at in range(limits.MAX_CALLS + 1)]),
    "calls in markup": lambda: Said(markup("run_tests") * (limits.MAX_CALLS + 1), piece=999),
    "a name": lambda: frames(fragment("", "x", index=0)) + frames(fragment("", "y" * 999, index=0)) * 99,
    "choices": lambda: frames({"choices": [{"delta": {}}] * (limits.MAX_CHOICES + 1)}),
    "nested arguments": lambda: Said(calls=[call("read_file", nested(limits.MAX_DEPTH + 1))]),
    "endlessly nested arguments": lambda: Said(calls=[call("read_file", "[" * 10**6)], piece=10**6),
    "values": lambda: Said(calls=[call("read_file", json.dumps({"a": [0] * limits.MAX_JSON_MARKS}))], piece=10**6),
    "keys": lambda: Said(calls=[call("read_file", json.dumps(dict.fromkeys(range(150_000))))], piece=10**6),
    "an endlessly nested event": lambda: [b"data: %b\n\n" % (b'{"a":' * 10**6)],
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_past_a_limit_is_a_named_error_without_a_second_ask(what):
    played = playing.play(PAST_A_LIMIT[what](), stream=True, settings=LOOPS_RUN)
    assert (type(played.error), len(played.sent)) == (LimitExceeded, 1)


def test_a_call_id_past_the_limit_is_replaced(play):
    played = play(Said(calls=[call("run_tests", id="a" * (limits.MAX_NAME_CHARS + 1))]))
    assert (len(played.message["tool_calls"][0]["id"]), played.deltas) == (29, ["call_id"])


def test_the_deepest_arguments_allowed_can_still_be_repaired(play):
    arguments = nested(limits.MAX_DEPTH)
    played = play(Said(calls=[call("read_file", arguments.replace('"path"', '"path "'))]))
    assert played.calls == [("read_file", json.loads(arguments))]


@pytest.mark.parametrize("live", [False, True])
def test_a_call_of_128k_tokens(live):
    said = Said(calls=[call("write_file", json.dumps({"path": "a", "text": "f({})\n" * 80_000}))], piece=40)
    assert (
        playing.play(said, stream=True, settings=LOOPS_RUN | {"stream_arguments": live}).message["tool_calls"]
        == said.calls
    )


@pytest.mark.parametrize("shift", range(4))
def test_marks_inside_strings_count_for_nothing_wherever_a_slice_ends(shift):
    value = {"a" * shift: '\\"' * SLICE + "[," * limits.MAX_JSON_MARKS, "b": [[1.5]] * 300}
    assert jsontext.parse(json.dumps(value)) == jsontext.parse(json.dumps(value), exact=True) == value


def test_a_crowded_text_has_the_same_value_and_meaning():
    text = json.dumps({"b": [{"x": 1.0, "a": 2}] * 120_000, "a": "é"})
    assert jsontext.parse(text) == json.loads(text)
    assert jsontext.meaning_of_text(text) == json.dumps({"a": "é", "b": [{"a": 2, "x": 1}] * 120_000})


@pytest.mark.parametrize("stop", [["a"] * (limits.MAX_STOPS + 1), "a" * (limits.MAX_STOP_CHARS + 1)], ids=len)
def test_too_much_of_stop_is_refused(stop):
    with pytest.raises(InvalidRequest, match="stop may have"):
        playing.play(stop=stop)


def test_one_repair_among_many_rows_changes_nothing_else():
    row = {"properties": {"id": {"type": "integer"}}}
    tool = {"type": "function", "function": {"name": "put", "parameters": {"properties": {"rows": {"items": row}}}}}
    text = '{"rows": [' + '{"id": 1, "price": 1.10}, ' * 25_000 + '{"id": "2"}]}'
    played = playing.play(Said(calls=[call("put", text)]), tools=[tool], settings=LOOPS_RUN)
    assert played.message["tool_calls"][0]["function"]["arguments"] == text.replace('"2"', "2")


def test_the_most_calls_allowed_may_each_have_a_copy_in_markup():
    paths = [f"{at}.py" for at in range(limits.MAX_CALLS)]
    calls = [call("read_file", json.dumps({"path": path}), path) for path in paths]
    played = playing.play(Said("".join(markup("read_file", path=path) for path in reversed(paths)), calls=calls))
    assert (len(played.calls), played.deltas) == (len(paths), ["markup_copy"])


def test_a_long_echo_of_damaged_markup_is_text():
    text = "".join(f"<tool_call>read_file<arg_key>k{at}<arg_value>a</tool_call>" for at in range(limits.MAX_CALLS))
    assert playing.play(Said(text), messages=[{"role": "user", "content": "word " * 200_000 + text}]).text == text


@pytest.mark.parametrize("shift", range(-6, 3))
def test_a_fence_is_seen_wherever_a_slice_ends(shift):
    text = "a" * (SLICE + shift) + "\n\n```\n" + markup("run_tests")
    assert playing.play(Said(text), settings=LOOPS_RUN).text == text


@pytest.mark.parametrize("unit", ["<tool_call>", "<tool_call>x</tool_call>", "<", "`", "\n", "<think"])
def test_a_long_run_of_openings_is_text(play, unit):
    text = "Tags:\n" + unit * (400_000 // len(unit)) + " and <tool_call> end."
    assert play(Said(text, piece=4096), settings=LOOPS_RUN).text == text
