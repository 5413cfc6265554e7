"""What holds for every reply. For a deeper search: pytest tests/replies/test_properties.py --hypothesis-profile long"""

import json
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from litellm_glm import normalize_response
from litellm_glm.errors import GLMError
from litellm_glm.testing import FAULTS
from tests.replies import invariants, oracle
from tests.replies.invariants import NAMES, REQUESTS
from tests.replies.playing import Said, call, frames, markup, play
from tests.replies.scripts import FINEST_EVERY, script_for
from tests.support.samples import MESSAGES, TOOLS

WORDS = [
    *("<tool_call>", "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>", "<think>", "</think>"),
    *("<|begin_of_box|>", "```", "`", "\n", " ", "    ", "> ", "<", "\\", "&", "END", "北😀", "{}", "path", *NAMES),
]
JSON_WORDS = [*'{}[]",:\\\n 1', '"path"', '"line"', '"7"', "null", '{"path":"a"}', '{"path":']
FIELDS = [
    *("id", "choices", "index", "delta", "message", "finish_reason", "logprobs", "usage", "prompt_tokens", "error"),
    *("content", "reasoning", "reasoning_content", "reasoning_details", "text", "refusal", "code"),
    *("tool_calls", "parallel_tool_calls", "function", "name", "arguments", "type"),
]


def joined(words):
    return st.lists(words, max_size=8).map("".join)


def json_values(keys, leaves):
    scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | leaves
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4), max_leaves=10
    )


words = joined(st.sampled_from(WORDS) | st.text(max_size=3))
blocks = st.builds(markup, st.sampled_from(NAMES), st.sampled_from(["", "\n"]), path=words, text=words)
texts = st.one_of(words, st.tuples(words, joined(blocks)).map("".join), joined(blocks | words))
pieces = st.integers(1, 40)
requests = st.sampled_from(REQUESTS)

objects = st.fixed_dictionaries(
    {"path": st.text()},
    optional={"line": st.integers(), "more": json_values(st.sampled_from(["path", "a"]), st.text())},
)
sound_arguments = st.builds(json.dumps, objects, ensure_ascii=st.booleans(), indent=st.sampled_from([None, 0, 2]))
any_arguments = st.one_of(
    sound_arguments,
    sound_arguments.map(json.dumps),
    sound_arguments.map(lambda text: text[:-1] + ', "line": "7",}'),
    joined(st.sampled_from(JSON_WORDS)),
)
any_calls = st.builds(call, st.sampled_from([*NAMES, "read_file\n", "cat"]), any_arguments, st.sampled_from(["", "x"]))
finishes = st.sampled_from(["", "", "", "stop", "length", "network_error"])
turns = st.builds(Said, texts, texts, st.lists(any_calls, max_size=2), finishes, piece=pieces)

anything = json_values(st.sampled_from(FIELDS), st.sampled_from(["", "stop", "{}", "\ud83d", *NAMES]))
members = st.dictionaries(st.sampled_from(FIELDS), anything, max_size=3)
entries = st.builds(dict.__or__, st.fixed_dictionaries({"function": members}), members)
deltas = members | st.fixed_dictionaries({"tool_calls": st.lists(entries, max_size=2)})
choices = st.builds(
    lambda field, delta, rest: {field: delta, "finish_reason": "stop", **rest},
    st.sampled_from(["delta", "message"]),
    deltas,
    members,
)
events = anything | st.builds(lambda choice, rest: {**rest, "choices": [choice]}, choices, members)


def places_in(data, wire):
    return data.draw(st.lists(st.integers(0, len(wire)), max_size=12))


@given(turns, st.booleans(), st.sampled_from([b"\n", b"\r\n", b"\r"]), requests, st.data())
def test_any_split_of_the_bytes_gives_the_same_turn(said, streamed, newline, request, data):
    wire = b"".join(said({"stream": streamed})).replace(b"\n", newline).replace(b"\\u5317", "北".encode())
    invariants.check_bytes(wire, places_in(data, wire), request)


@given(texts, pieces, requests)
def test_streamed_and_plain_agree_on_text(text, piece, request):
    invariants.check_text(text, piece, request)


@given(any_arguments, pieces)
def test_streamed_and_plain_agree_on_arguments(arguments, piece):
    invariants.check_arguments(arguments, piece)


@given(st.text(), st.text(), st.lists(sound_arguments, max_size=3), pieces, st.booleans(), st.booleans())
def test_a_sound_turn_is_unchanged(text, reasoning, arguments, piece, streamed, live):
    calls = [call("read_file", each, f"call_-{at}") for at, each in enumerate(arguments)]
    said = Said("" if calls else f"A{text}", reasoning, calls, piece=piece)
    played = play(said, stream=streamed, settings={"stream_arguments": live})
    assert played.gist[:2] == (said.text or None, reasoning or None)
    assert (played.message.get("tool_calls", []), played.deltas) == (calls, [])


def test_the_caller_gets_what_the_model_meant_or_an_error():
    count = settings().max_examples
    seeds = {*range(count * 15), *range(0, count * 4 * FINEST_EVERY, FINEST_EVERY)}
    scripts = [script_for(seed) for seed in sorted(seeds)]
    endings = Counter(ending for script in scripts for ending in oracle.check(script))
    assert {script.fault for script in scripts} == {None, *FAULTS}
    assert endings[oracle.UNTOUCHED] and endings[oracle.REPAIRED]
    assert endings[oracle.REPAIRED] + endings[oracle.ASKED_AGAIN] > 5 * endings[oracle.REFUSED] > 0


@given(turns)
def test_normalizing_twice_changes_nothing(said):
    request = {"model": "glm-5.2", "messages": MESSAGES, "tools": TOOLS}
    try:
        once = normalize_response(said({})[0], request).as_openai_dict()
    except GLMError:
        return
    assert normalize_response(once, request).as_openai_dict() == once


@given(
    sound_arguments | sound_arguments.map(json.dumps), pieces, st.sampled_from(["", "stop"]), st.booleans(), st.data()
)
def test_no_proper_prefix_of_arguments_is_a_call(arguments, piece, finish, streamed, data):
    prefix = arguments[: data.draw(st.integers(0, len(arguments) - 1))]
    played = play(Said(calls=[call("read_file", prefix)], finish=finish, piece=piece), stream=streamed)
    assert played.error
    assert not played.pieces


@given(st.text(), st.sampled_from(["", "\n"]), pieces, st.data())
def test_no_proper_prefix_of_markup_is_a_call(value, gap, piece, data):
    text = markup("write_file", gap, path="a", text=value + markup("read_file", path="b"))
    played = play(Said(text[: data.draw(st.integers(0, len(text) - 1))], piece=piece), stream=True)
    assert not played.shown_calls


@given(texts, pieces)
def test_an_echo_never_runs(text, piece):
    invariants.check_echo_never_runs(text, piece)


@given(st.lists(st.sampled_from(invariants.FRAGMENTS), min_size=1, max_size=6))
def test_any_fragments_give_a_turn_or_one_of_our_errors(entries):
    invariants.check_fragments(entries)


@given(words, texts, st.sampled_from(["vllm", "ollama"]))
def test_a_character_that_tokens_lost_is_restored_or_asked_for_again(reasoning, text, host):
    invariants.check_tokens(reasoning, text, host)


@given(st.text(), st.text(min_size=1), st.integers(200, 2000))
def test_any_unit_makes_a_loop(start, unit, piece):
    invariants.check_loop(start, unit, piece)


@given(st.lists(st.binary() | st.sampled_from([b"data: ", b"\n", b"\r", b"{}", b"[DONE]", b"event: error"])), st.data())
def test_arbitrary_bytes_give_a_turn_or_one_of_our_errors(parts, data):
    wire = b"".join(parts)
    invariants.check_bytes(wire, places_in(data, wire), {})


@given(st.lists(events, min_size=1, max_size=4), st.booleans(), requests)
def test_arbitrary_json_gives_a_turn_or_one_of_our_errors(events, streamed, request):
    wire = b"".join(frames(*events)) if streamed else json.dumps(events[0]).encode()
    invariants.check_bytes(wire, range(0, len(wire), 50), request)
