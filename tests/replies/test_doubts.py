"""Structured calls that a server's parser has spoiled, and values whose type only the schema shows."""

import json

import pytest

from litellm_glm import normalize_response
from litellm_glm.core.caller import Caller
from litellm_glm.errors import ConstraintViolation, MalformedToolArguments
from tests.replies import playing
from tests.replies.playing import Said, call, markup
from tests.support.samples import MESSAGES, tool

READ = call("read_file", '{"path":"a"}')
NULL, TEXT = {"type": "null"}, {"type": "string"}
ORDER = {"anyOf": [{"enum": ["up", "down"]}, NULL]}


@pytest.mark.parametrize(
    "path", ["a\nline</arg_key><arg_value>3", "a</arg_value><arg_key>line</arg_key>\n<arg_value>3"]
)
def test_an_argument_that_spilled_into_another(play, path):
    played = play(Said(calls=[call("read_file", json.dumps({"path": path}))]))
    assert (type(played.error), played.deltas, len(played.sent)) == (MalformedToolArguments, ["argument_spilled"], 2)


@pytest.mark.parametrize("path", ["mode</arg_key><arg_value>3", markup("read_file", line=3), "line</arg_key>"])
def test_tags_in_a_value_that_are_no_spill(play, path):
    assert play(Said(calls=[call("read_file", json.dumps({"path": path}))])).deltas == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a<arg_key>line</arg_key>3"},
        {"path": "a", "line</arg_key><arg_value>3": ""},
        {"path": "a</arg_value></tool_call><tool_call>read_file<arg_key>path</arg_key><arg_value>b"},
    ],
)
def test_other_ways_to_spill(play, arguments):
    assert play(Said(calls=[call("read_file", json.dumps(arguments))])).deltas == ["argument_spilled"]


def test_a_name_that_is_cut_short_is_delivered_only_after_the_last_ask(play):
    played = play(Said(calls=[call("read", '{"path":"a"}')]))
    assert (played.calls[0][0], played.deltas, len(played.sent)) == ("read", ["name_cut", "tool_undeclared"], 2)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("text", ["Like so:\n```xml\n", "Like so:\n~~~", "GLM writes `"])
def test_a_call_that_begins_inside_code_never_goes_out(play, text, live):
    played = play(Said(text, calls=[READ]), settings={"stream_arguments": live})
    assert (type(played.error), played.deltas, played.pieces) == (MalformedToolArguments, ["example_run"], [])


@pytest.mark.parametrize("text", ["Run:\n```sh\nls\n```", "Reading `a`", "A stray ` here."])
def test_a_call_after_code_that_is_closed(play, text):
    assert play(Said(text, calls=[READ])).deltas == ["preamble"]


def test_a_call_to_a_request_without_tools(play):
    assert type(play(Said(calls=[READ]), tools=None).error) is ConstraintViolation


def test_only_a_pure_function_that_has_the_request_knows_that_it_had_no_tools():
    (reply,) = Said(calls=[READ])({})
    assert normalize_response(reply).as_openai_dict()["choices"][0]["message"]["tool_calls"] == [READ]
    with pytest.raises(ConstraintViolation):
        normalize_response(reply, {"model": "glm-5.2", "messages": MESSAGES})


@pytest.mark.parametrize(
    ("schema", "written", "value"),
    [
        ({"anyOf": [TEXT, NULL]}, "null", None),
        ({"type": ["string", "array"]}, '["a"]', ["a"]),
        ({"type": ["string", "object"]}, '{"a": 1}', {"a": 1}),
        ({"type": ["string", "integer"]}, "7", "7"),
        ({"type": ["string", "boolean"]}, "true", "true"),
        ({"anyOf": [TEXT, {"type": "array", "items": NULL}]}, '["a"]', '["a"]'),
        (TEXT, "null", "null"),
        (ORDER, "null", None),
    ],
)
def test_a_value_in_markup_is_typed_as_the_template_writes_it(play, schema, written, value):
    played = play(Said(markup("set", value=written)), tools=[tool("set", value=schema)])
    assert (played.calls, played.deltas) == ([("set", {"value": value})], ["markup_in_text"])


def test_a_value_in_markup_is_typed_although_another_misses_its_schema(play):
    tools = [tool("set", a={"anyOf": [TEXT, NULL]}, b="integer")]
    assert play(Said(markup("set", a="null", b="x")), tools=tools).calls == [("set", {"a": None, "b": "x"})]


def tagged(kind, size):
    return {"allOf": [{"properties": {"kind": {"const": kind}}}, {"properties": {"size": {"type": size}}}]}


@pytest.mark.parametrize(
    ("schema", "given", "value"),
    [
        (ORDER, "null", None),
        ({"allOf": [ORDER]}, "null", None),
        (
            {"items": {"properties": {"by": ORDER}}},
            [{"by": "null"}, {"by": "up"}] * 50,
            [{"by": None}, {"by": "up"}] * 50,
        ),
        (
            {"oneOf": [tagged("a", "string"), tagged("b", "integer")]},
            {"kind": "b", "size": "3"},
            {"kind": "b", "size": 3},
        ),
        ({"patternProperties": {"^n": {"type": "integer"}}}, {"n": "1", "id": "2"}, {"n": 1, "id": "2"}),
    ],
)
def test_a_value_that_fits_only_once_it_is_parsed(play, schema, given, value):
    played = play(Said(calls=[call("set", json.dumps({"value": given, "id": "7"}))]), tools=[tool("set", value=schema)])
    assert (played.calls, played.deltas) == ([("set", {"value": value, "id": "7"})], ["value_type"])


def test_values_are_left_alone_if_either_could_be_the_one_to_parse(play):
    either = {"anyOf": [{"properties": {key: NULL}} for key in "ab"]}
    given = {"value": {"a": "null", "b": "null"}}
    played = play(Said(calls=[call("set", json.dumps(given))]), tools=[tool("set", value=either)])
    assert (played.calls, played.deltas) == ([("set", given)], ["schema_missed"])


def test_a_tool_that_takes_raw_input():
    caller, patch = Caller(raw_input_tools={"read_file": "path"}), "*** Begin Patch\n"
    assert playing.play(Said(calls=[call("read_file", patch)]), caller=caller).calls == [("read_file", {"path": patch})]
    assert playing.play(Said(calls=[call("read_file", '{"path": "a')]), caller=caller).deltas == ["arguments_invalid"]
