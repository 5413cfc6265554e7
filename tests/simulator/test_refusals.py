import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from litellm_glm.testing import CHARACTERS, FAULTS, Body, Player, Refusal, Request, SimulatedHost, Turn
from tests.simulator.asking import CLIENT, after, choice, events, past_call, post, request_with
from tests.support.samples import MESSAGES, TOOLS, tool

IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]


@pytest.mark.parametrize(
    ("refused", "code", "taken"),
    [
        ({"model": "glm-9"}, "1211", {"model": "GLM-4.7"}),
        ({"messages": []}, "1213", {}),
        ({"messages": MESSAGES[:1]}, "1214", {"messages": MESSAGES[1:]}),
        ({"messages": [{"role": "developer", "content": "Hi"}, *MESSAGES]}, "1214", {}),
        ({"messages": after(past_call(arguments='{"a":'))}, "1214", {"messages": after(past_call())}),
        ({"messages": after(past_call(name=""))}, "1214", {}),
        ({"messages": IMAGE}, "1210", {"messages": IMAGE, "model": "glm-4.6v"}),
        ({"temperature": 1.5}, "1210", {"temperature": 1}),
        ({"temperature": 0.1 + 0.2}, "1210", {"temperature": 0.3}),
        ({"top_p": 0}, "1210", {"top_p": 0.01}),
        ({"max_tokens": 131_073}, "1210", {"max_tokens": 131_072}),
        ({"stop": "x"}, "1214", {"stop": ["x"]}),
        ({"stop": list("vwxyz")}, "1214", {"stop": list("wxyz")}),
        ({"user_id": "short"}, "1214", {"user_id": "longer"}),
        ({"tool_stream": True}, "1210", {"tool_stream": True, "stream": True}),
        ({"tools": [tool("a.b")]}, "1214", {"tools": [tool("a-b")]}),
        ({"tools": TOOLS[:1] * 129}, "1214", {"tools": TOOLS[:1] * 128}),
        ({"tools": [{"type": "web_search"}]}, "1214", {"tools": [{"type": "web_search", "web_search": {}}]}),
        ({"model": "glm-5.3", "thinking": {"type": "disabled"}}, "1210", {"thinking": {"type": "disabled"}}),
        ({"model": "glm-5.3", "reasoning_effort": "medium"}, "1210", {"reasoning_effort": "medium"}),
        ({"model": "glm-4.5v", "messages": [{"role": "user", "content": "x" * 260_000}]}, "1261", {"unknown": 1}),
    ],
)
def test_zai_refuses_one_and_takes_the_other(host, refused, code, taken):
    response = post(host, **refused)
    assert (response.status_code, response.json()["error"]["code"]) == (400, code)
    assert post(host, **taken).status_code == 200


@pytest.mark.parametrize(
    ("character", "fields"),
    [
        ("nim", {"tool_stream": True}),
        ("fireworks", {"messages": after(past_call(), reasoning="Hmm")}),
        ("fireworks", {"thinking": {"type": "enabled"}, "reasoning_effort": "low"}),
        ("cerebras", {"messages": after(past_call(), reasoning_content="Hmm")}),
    ],
)
def test_other_hosts_refuse_their_own_things_without_codes(host, character, fields):
    host.play(character)
    response = post(host, **fields)
    assert (response.status_code, list(response.json()["error"])) == (400, ["message"])
    host.play("vllm")
    assert post(host, **fields).status_code == 200


def test_the_key_the_path_and_a_used_request_id(host):
    wrong = CLIENT.post(f"{host.url}/chat/completions", json=request_with(), headers={"authorization": "Bearer x"})
    assert (wrong.status_code, wrong.json()["error"]["code"]) == (401, "1000")
    assert CLIENT.post(f"{host.origin}/v1/chat/completions").json()["error"] == "Not Found"
    assert post(host, request_id="same-id").status_code == 200
    assert post(host, request_id="same-id").json()["error"]["code"] == "1231"


def test_a_refused_request_uses_up_no_reply_and_the_last_reply_repeats(host):
    host.script(Turn("one"), Turn("two"))
    post(host, temperature=9)
    assert [choice(host)["message"]["content"] for _ in range(3)] == ["one", "two", "two"]


def test_scripted_refusals(host):
    host.script(Refusal(1113), Refusal(1234, status=200))
    assert post(host).status_code == 429
    assert [event["error"]["code"] for event in events(host)] == ["1234"]


_KEYS = "type properties required items enum anyOf allOf $ref minItems minLength multipleOf minimum name function text"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(["", "#", "object", "array", "integer", "user"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=3),
    max_leaves=6,
)
_FIELDS = "model messages tools tool_choice response_format stop n thinking reasoning_effort request_id stream_options"
ODD_FIELDS = st.one_of(
    st.dictionaries(st.sampled_from(_FIELDS.split()), VALUES, min_size=1, max_size=2),
    VALUES.map(
        lambda value: {"tools": [{"type": "function", "function": TOOLS[0]["function"] | {"parameters": value}}]}
    ),
    VALUES.map(lambda value: {"response_format": {"type": "json_schema", "json_schema": {"schema": value}}}),
    st.dictionaries(st.sampled_from(["role", "content", "tool_calls", "reasoning_content"]), VALUES).map(
        lambda message: {"messages": [*MESSAGES, {"role": "assistant"} | message]}
    ),
)


@settings(max_examples=400)
@given(ODD_FIELDS, st.sampled_from(list(CHARACTERS)), st.booleans(), st.integers(0, 99))
def test_any_request_gets_a_turn_or_a_refusal(fields, character, stream, seed):
    host = SimulatedHost(Player(FAULTS, seed=seed), character=character)
    body = request_with(tools=TOOLS, stream=stream) | fields
    reply = host.respond(Request(f"{host.character.path}/chat/completions", {}, body, b""))
    assert reply.status in (200, 400)
    assert reply.content if isinstance(reply, Body) else list(reply.events)
