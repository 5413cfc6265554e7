"""Structured calls: what is repaired, what is refused, and how fragments are put together."""

import json

import pytest

from litellm_glm.errors import MalformedToolArguments
from litellm_glm.testing import chunk
from tests.replies import playing
from tests.replies.playing import Said, call, fragment, markup, stream
from tests.support.samples import tool

A, B = '{"path":"a"}', '{"path":"b"}'


def one_call(name, arguments):
    return Said(calls=[call(name, arguments)])


@pytest.mark.parametrize(
    ("name", "arguments", "delta"),
    [
        (" read_file\n", A, "name_damaged"),
        ("<tool_call>read_file</tool_call>", A, "name_damaged"),
        ("read_fileread_file", A, "name_repeated"),
        (markup("read_file", "\n", path="a"), "", "arguments_in_name"),
        (f"read_file{A}", "{}", "arguments_in_name"),
        (f"read_file({A})", A, "arguments_in_name"),
        ("read_file", '{" path\\n":"a"}', "key_damaged"),
        ("read_file", '{"<arg_key>path":"a"}', "key_damaged"),
        ("read_file", json.dumps(json.dumps(A)), "arguments_encoded_twice"),
        ("read_file", f'{A}\n{{ "path": "a" }}{A}', "arguments_repeated"),
        ("read_file", '{"path":"a" ,\n}', "trailing_comma"),
    ],
)
def test_a_certain_repair_needs_no_second_ask(play, name, arguments, delta):
    played = play(one_call(name, arguments))
    assert (played.calls, played.deltas, len(played.sent)) == ([("read_file", {"path": "a"})], [delta], 1)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[("read_file", cut) for cut in ('{"path":"a', '{"path":"a"', '{"path":"a",', '{"path":["a",]')],
        *[("read_file", glued) for glued in (A + B, A + '{"path":', A + "}", '{"line":1}{"line":true}')],
        *[("read_file", other) for other in ("[]", "7", '"a"', "{'path': 'a'}", '{"path":NaN}', "{,}")],
        *[("read_file", blank) for blank in ("", "null", " ")],
        ("", A),
        ("read file", A),
        ("cat</arg_value>", A),
        ("read_file<arg_key>path</arg_key><arg_value>a", "{}"),
        (f"read_file{A}", B),
    ],
)
def test_anything_else_is_asked_again_and_then_refused(play, name, arguments):
    played = play(one_call(name, arguments))
    assert (type(played.error), played.pieces, len(played.sent)) == (MalformedToolArguments, [], 2)


def test_one_broken_call_holds_back_the_sound_ones(play):
    played = play(Said(calls=[call("read_file", A), call("read_file", B[:-1], "call_2")]))
    assert (type(played.error), played.pieces) == (MalformedToolArguments, [])


def test_an_empty_object_is_delivered_after_the_last_ask_unless_the_tool_is_strict(play):
    played = play(one_call("read_file", "{}"))
    assert (played.calls, len(played.sent)) == ([("read_file", {})], 2)
    strict = [tool("read_file", ["path"], strict=True, path="string")]
    assert type(play(one_call("read_file", "{}"), tools=strict).error) is MalformedToolArguments


def test_a_repair_keeps_the_other_values_exact(play):
    others = '"big": 123456789012345678901234567890, "price": 1.10, "far": 1e999, "text": "北😀\\ud83d"'
    played = play(one_call("read_file", f'{{"path":"1.10","line":"3",{others}}}'))
    assert played.message["tool_calls"][0]["function"]["arguments"] == f'{{"path": "1.10", "line": 3, {others}}}'


def tagged(kind, size):
    return {"type": "object", "properties": {"kind": {"const": kind}, "size": {"type": size}}}


SHAPE = {"oneOf": [tagged("circle", "integer"), tagged("shirt", "string")]}


@pytest.mark.parametrize(
    ("schema", "given", "repaired"),
    [
        ("number", "1.5", 1.5),
        ("boolean", "false", False),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": ["integer", "null"]}, "null", None),
        ({"allOf": [{"type": "array"}, {"items": {"type": "integer"}}]}, '["1", 2]', [1, 2]),
        ({"prefixItems": [{"type": "string"}, {"type": "integer"}]}, [1, "2"], ["1", 2]),
        ({"additionalProperties": {"type": "boolean"}}, {"a": "true"}, {"a": True}),
        ({"$ref": "#"}, '{"value": "{}"}', {"value": {}}),
        (SHAPE, {"kind": "circle", "size": "3"}, {"kind": "circle", "size": 3}),
        (SHAPE, {"kind": "shirt", "size": 3}, {"kind": "shirt", "size": "3"}),
    ],
)
def test_types_follow_the_schema(play, schema, given, repaired):
    played = play(one_call("set", json.dumps({"value": given})), tools=[tool("set", value=schema)])
    assert (played.calls, played.deltas) == ([("set", {"value": repaired})], ["value_type"])


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        *[("integer", text) for text in ("12_34", "007", "1.5", "0x10", "true", "")],
        *[("array", text) for text in ("a", '"a"', "['a']", '["a"', "[1,]")],
        *[("string", value) for value in (1.5, True, None, ["a"])],
        ("boolean", "True"),
        ("number", "NaN"),
    ],
)
def test_a_value_that_would_need_a_guess_is_delivered_as_it_came(play, schema, given):
    said = one_call("set", json.dumps({"value": given}))
    played = play(said, tools=[tool("set", value=schema)])
    assert (played.message["tool_calls"], played.deltas) == (said.calls, ["schema_missed"])


def test_a_damaged_key_never_replaces_the_real_one(play):
    said = one_call("read_file", '{"path ":"b","path":"a"}')
    assert play(said).message["tool_calls"] == said.calls


LAYOUTS = {
    "interleaved": [
        *[fragment('{"path":', "read_file", index=index, id=id) for index, id in enumerate("xy")],
        fragment('"b"}', index=1),
        fragment('"a"}', index=0),
    ],
    "indexes count fragments": [
        fragment('{"path":', "read_file", index=0, id="x"),
        fragment('"a"}', index=1),
        fragment(B, "read_file", index=2, id="y"),
    ],
    "ids alone": [
        *[fragment('{"path":', "read_file", id=id) for id in "xy"],
        fragment('"a"}', id="x"),
        fragment('"b"}', id="y"),
    ],
    "name in pieces, id late": [
        fragment("", "read_", index=0),
        fragment(A, "file", index=0, id="x"),
        fragment(B, "read_file", index=1, id="y"),
    ],
    "each call restated": [
        *[fragment(text, "read_file", index=0, id="x") for text in (A[:-1], A)],
        *[fragment(text, "read_file", index=1, id="y") for text in (B, B)],
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fragments_find_their_call(layout):
    played = playing.play(stream(*LAYOUTS[layout]), stream=True)
    assert played.message["tool_calls"] == [call("read_file", A, "x"), call("read_file", B, "y")]


def test_two_declared_names_under_one_index_are_two_calls():
    played = playing.play(stream(fragment("", "run_tests", index=0), fragment(A, "read_file", index=0)), stream=True)
    assert played.calls == [("run_tests", {}), ("read_file", {"path": "a"})]


def test_only_the_schema_tells_a_restated_call_from_a_nested_object_that_is_cut():
    reply = stream(fragment('{"path":', "read_file", index=0), fragment(A, index=0))
    assert playing.play(reply, stream=True).calls == [("read_file", {"path": "a"})]
    takes_anything = [tool("read_file", path={})]
    assert type(playing.play(reply, stream=True, tools=takes_anything).error) is MalformedToolArguments


@pytest.mark.parametrize(("more", "paths"), [([A], "a"), ([""], "a"), (["", B[:7], B[7:]], "ab")])
def test_where_every_fragment_has_a_new_id_and_the_name_no_call_is_invented(more, paths):
    pieces = [fragment(text, "read_file", index=0, id=f"call_{at}") for at, text in enumerate([A[:7], A[7:], *more])]
    assert playing.play(stream(*pieces), stream=True).calls == [("read_file", {"path": path}) for path in paths]


@pytest.mark.parametrize(("second", "paths"), [(A, "a"), (B, "ab")])
def test_whole_calls_with_one_id_and_no_index_are_told_apart_by_their_arguments(second, paths):
    played = playing.play(stream(*(fragment(text, "read_file", id="call_1") for text in (A, second))), stream=True)
    assert played.calls == [("read_file", {"path": path}) for path in paths]
    assert len({each["id"] for each in played.message["tool_calls"]}) == len(paths)


def test_an_emoji_that_comes_in_halves_is_whole_again():
    text = [chunk(content=half) for half in ("\ud83d", "\ude00", "\ud83d")]
    halves = [fragment('{"path":"\ud83d', "read_file", index=0), fragment('\ude00"}', index=0)]
    played = playing.play(stream(*text, *halves), stream=True, settings={"preamble": "keep"})
    assert (played.text, played.calls) == ("😀\N{REPLACEMENT CHARACTER}", [("read_file", {"path": "😀"})])
