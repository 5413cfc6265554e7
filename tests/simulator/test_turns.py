import json

import jsonschema_rs
import pytest

from litellm_glm.testing import FAULT_SUMMARIES, FAULTS, Call, Player, Turn
from litellm_glm.testing.examples import example_of
from tests.simulator.asking import after, choice, events, past_call, post, request_with
from tests.support.samples import MESSAGES, TOOLS

CALLING = Turn(reasoning="Read both.", calls=[Call("read_file", {"path": "a", "line": 1}), Call("run_tests")])
ANSWERING = Turn('{"a": 1}', reasoning="Answer.")


def deltas(stream):
    return [event["choices"][0]["delta"] for event in stream[:-1] if event["choices"]]


def user(text):
    return [{"role": "user", "content": text}]


def test_zais_stream_has_reasoning_then_text_then_whole_calls_and_usage_on_the_last_chunk(host):
    host.script(Turn("Hi", reasoning="Hm", calls=[Call("read_file", {"path": "a long path"}, id="call_1")]))
    stream = events(host)
    call = {"id": "call_1", "index": 0, "type": "function"}
    assert deltas(stream) == [
        {"role": "assistant", "reasoning_content": "Hm"},
        {"role": "assistant", "content": "Hi"},
        {"tool_calls": [call | {"function": {"name": "read_file", "arguments": '{"path":"a long path"}'}}]},
        {"role": "assistant", "content": ""},
    ]
    assert ["usage" in event for event in stream[:-1]] == [False, False, False, True]
    assert (stream[-2]["choices"][0]["finish_reason"], stream[-1]) == ("tool_calls", "[DONE]")


def test_tool_stream_splits_arguments(host):
    host.script(Turn(calls=[Call("f", '{"a": 12345}')], piece=5))
    pieces = [each["tool_calls"][0]["function"]["arguments"] for each in deltas(events(host, tool_stream=True))[:-1]]
    assert pieces == ['{"a":', " 1234", "5}"]


def test_other_hosts_stream_usage_only_when_asked(host):
    host.play("vllm")
    assert not any("usage" in event for event in events(host))
    assert events(host, stream_options={"include_usage": True})[-2]["usage"]["prompt_tokens"] > 0


@pytest.mark.parametrize(
    ("character", "names", "off"),
    [
        ("zai", {"reasoning_content"}, {"thinking": {"type": "disabled"}}),
        ("vllm", {"reasoning"}, {"chat_template_kwargs": {"enable_thinking": False}}),
        ("ollama", {"reasoning"}, {"reasoning_effort": "none"}),
        ("openrouter", {"reasoning", "reasoning_details"}, {"reasoning": {"enabled": False}}),
    ],
)
def test_each_character_names_and_switches_reasoning_in_its_way(host, character, names, off):
    host.play(character)
    assert choice(host)["message"].keys() - {"role", "content"} == names
    assert choice(host, **off)["message"].keys() == {"role", "content"}


def test_stop_strings_match_in_reasoning_and_max_tokens_counts_it(host):
    host.script(Turn("one two three", reasoning="Let me see."))
    assert choice(host, stop=["two"])["message"]["content"] == "one "
    assert choice(host, stop=["me"])["message"] == {"role": "assistant", "content": "", "reasoning_content": "Let "}
    cut = choice(host, max_tokens=4)
    assert (cut["message"]["content"], cut["finish_reason"]) == ("one ", "length")


def cached(host, **fields):
    return post(host, **fields).json()["usage"]["prompt_tokens_details"]["cached_tokens"]


@pytest.mark.parametrize("change", [{"tools": TOOLS[1:]}, {"reasoning_effort": "high"}, {"model": "glm-5.1"}])
def test_the_cache_is_by_prefix(host, change):
    assert cached(host, tools=TOOLS) == 0
    assert cached(host, tools=TOOLS, messages=after(past_call())) > 100
    assert cached(host, **{"tools": TOOLS} | change) == 0
    host.reset()
    assert cached(host, tools=TOOLS) == 0


def test_the_cache_covers_a_turn_only_if_its_reasoning_comes_back(host):
    reasoning = "Think. " * 200
    host.script(Turn(reasoning=reasoning, calls=[Call("f")]))
    post(host)
    assert cached(host, messages=after(past_call())) < 50
    assert cached(host, messages=after(past_call(), reasoning_content=reasoning)) > 300


def test_a_new_user_message_clears_reasoning_unless_it_is_kept(host):
    messages = after(past_call(), reasoning_content="x" * 400) + user("Next")
    post(host, messages=messages)
    post(host, messages=messages, thinking={"type": "enabled", "clear_thinking": False})
    assert host.usages[1].prompt - host.usages[0].prompt == 100


def test_the_player_calls_then_answers(host):
    assert choice(host, tools=TOOLS)["message"]["tool_calls"][0]["function"] == {
        "name": "read_file",
        "arguments": '{"path":"example"}',
    }
    assert choice(host, tools=TOOLS, messages=after(past_call()))["message"]["content"] == "The tool said: done"


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"messages": user("Use run_tests.")}, ["run_tests"]),
        ({"messages": user("Use read_file and run_tests in parallel.")}, ["read_file", "run_tests"]),
        ({"messages": user("Do not call any tool.")}, []),
        ({"messages": MESSAGES, "tool_choice": "none"}, []),
    ],
)
def test_the_player_follows_instructions(fields, names):
    assert [call.name for call in Player()(request_with(tools=TOOLS, **fields)).calls] == names


def test_zai_ignores_a_forced_tool_and_vllm_obeys(host):
    forced = {"type": "function", "function": {"name": "run_tests"}}
    for character, name in (("zai", "read_file"), ("vllm", "run_tests")):
        host.play(character)
        assert choice(host, tools=TOOLS, tool_choice=forced)["message"]["tool_calls"][0]["function"]["name"] == name


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 4},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "array", "items": {"type": "string", "minLength": 12}, "minItems": 2},
        {"allOf": [{"properties": {"a": {"const": 1}}, "required": ["a"]}, {"type": "object", "required": ["b"]}]},
        {"properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}, "required": ["next"]},
    ],
)
def test_made_up_values_fit_their_schema(schema):
    value = example_of(schema)
    assert value is not None and jsonschema_rs.is_valid(schema, value)


@pytest.mark.parametrize("name", FAULTS)
def test_every_fault_changes_some_turn_and_has_a_summary(name):
    assert [FAULTS[name](turn) for turn in (CALLING, ANSWERING)] != [CALLING, ANSWERING]
    assert FAULT_SUMMARIES[name]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("cut_arguments", '{"a"'),
        ("lost_arguments", "{}"),
        ("object_arguments", {"a": 10}),
        ("double_encoded_arguments", json.dumps('{"a":10}')),
        ("repeated_arguments", '{"a":10}{"a":10}'),
        ("trailing_comma", '{"a":10,}'),
        ("values_as_strings", '{"a":"10"}'),
    ],
)
def test_faults_of_arguments_reach_the_wire(host, name, arguments):
    host.script(FAULTS[name](Turn(calls=[Call("f", {"a": 10})])))
    assert choice(host)["message"]["tool_calls"][0]["function"]["arguments"] == arguments


def test_the_rate_and_the_seed_decide_which_turns_get_a_fault():
    def turns(seed):
        player = Player(["lost_arguments", "fenced_json"], rate=0.25, seed=seed)
        faulty = [player(request_with(tools=TOOLS)).calls[0].argument_text == "{}" for _ in range(400)]
        assert player.injected == {"lost_arguments": sum(faulty)}
        return faulty

    assert turns(1) == turns(1) != turns(2)
    assert 70 < sum(turns(1)) < 130


def test_the_player_cuts_only_streams_without_a_sign():
    player = Player(["no_finish"])
    assert [player(request_with(stream=stream)).finish for stream in (False, True)] == [None, ""]
