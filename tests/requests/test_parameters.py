import litellm
import pytest

import litellm_glm
from litellm_glm.errors import InvalidRequest, UnsupportedRequest
from litellm_glm.testing import DONE, Body, Call, Events, Refusal, Turn
from tests.requests.lowering import IMAGE, PLACE, lower, taking, text, user
from tests.support.doors import LITELLM, SDK, sdk_target
from tests.support.samples import MESSAGES, TOOLS

SEARCH = {"type": "web_search", "web_search": {"enable": True, "search_result": True}}
IMPOSSIBLE = {
    "n": 2,
    "logprobs": True,
    "top_logprobs": 3,
    "functions": [{"name": "f"}],
    "function_call": {"name": "f"},
    "modalities": ["text", "audio"],
    "audio": {"voice": "alloy", "format": "mp3"},
    "web_search_options": {},
    "moderation": {"model": "omni-moderation-latest"},
}
HINTS = {
    "seed": 1,
    "frequency_penalty": 0.5,
    "presence_penalty": 0.5,
    "logit_bias": {"7": 1},
    "prediction": {"type": "content", "content": "x"},
    "verbosity": "low",
    "service_tier": "auto",
    "store": True,
    "prompt_cache_key": "k",
    "prompt_cache_retention": "24h",
    "prompt_cache_options": {"mode": "implicit"},
}


@pytest.mark.parametrize(
    "host, model, given, sent",
    [
        ("zai", "glm-5.2", {"temperature": 2, "top_p": 0}, {"temperature": 1, "top_p": 0.01}),
        ("zai", "glm-5.2", {"temperature": 0.1 + 0.2, "top_p": 0.004}, {"temperature": 0.3, "top_p": 0.01}),
        ("vllm", "glm-5.2", {"temperature": 1.555, "top_p": 0}, {"temperature": 1.555, "top_p": 0.01}),
        ("zai", "glm-4.5v", {"max_tokens": 32_000}, {"max_tokens": 16_384}),
        ("zai", "glm-9", {"max_tokens": 500_000}, {"max_tokens": 500_000}),
        ("zai", "glm-5.2", {"max_completion_tokens": 7, "max_tokens": 5}, {"max_tokens": 7}),
        ("zai", "glm-5.2", {"stop": "END"}, {"stop": ["END"]}),
        ("zai", "glm-5.2", {"stop": ["", "A", "B"]}, {"stop": ["A"]}),
        ("vllm", "glm-5.2", {"stop": list("AABCDE")}, {"stop": list("ABCD")}),
        ("zai", "glm-5.2", {"user": "customer-17"}, {"user_id": "customer-17"}),
        ("zai", "glm-5.2", {"user": "", "stop": [], "temperature": None, "tools": []}, {}),
        ("zai", "glm-5.2", {"n": 1, "logprobs": False, "modalities": ["text"], "tool_choice": "none"}, {}),
        ("zai", "glm-5.2", {"top_k": 3, "do_sample": False}, {"do_sample": False}),
        ("vllm", "glm-5.2", {"top_k": 3, "seed": 1, "store": True}, {"top_k": 3, "seed": 1}),
        ("nim", "glm-5.2", {"top_k": 3, "extra_body": {"nvext": {"a": 1}}}, {"nvext": {"a": 1}}),
        ("zai", "glm-5.2", {"extra_body": {"stop": "END", "tool_stream": True}}, {"stop": ["END"]}),
        (
            "vllm",
            "glm-5.2",
            {"extra_body": {"response_format": {"type": "grammar"}}},
            {"response_format": {"type": "grammar"}},
        ),
    ],
    ids=str,
)
def test_what_is_sent(host, model, given, sent):
    assert lower(host, model, **given).without() == sent


@pytest.mark.parametrize("name", ["bob", "x" * 129])
def test_a_user_of_the_wrong_length_gets_a_steady_id(name):
    sent = lower(user=name).body["user_id"]
    assert 6 <= len(sent) <= 128
    assert sent == lower(safety_identifier=name).body["user_id"] != lower(user=name + "2").body["user_id"]


@pytest.mark.parametrize(
    "given",
    [
        {"temperature": "hot"},
        {"temperature": float("nan")},
        {"top_p": True},
        {"max_tokens": 0},
        {"n": 0},
        {"n": "2"},
        {"n": 129},
        {"stop": [1]},
        {"extra_body": "x"},
        {"tools": "x"},
        {"tool_choice": "sometimes"},
        {"tool_choice": "required"},
        {"response_format": {"type": "yaml"}},
        {"response_format": {"type": "json_schema"}},
        {"reasoning_effort": "huge"},
        {"thinking": {"type": "on"}},
        {"thinking": {"type": "enabled", "clear_thinking": "no"}},
    ],
    ids=str,
)
def test_a_bad_value_is_named(given):
    with pytest.raises(InvalidRequest, match=rf"\b{next(iter(given))}\b"):
        lower("vllm", **given)


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_the_impossible_is_refused_by_name_or_dropped_on_request(name):
    with pytest.raises(UnsupportedRequest, match=f"^{name} cannot"):
        lower(**{name: IMPOSSIBLE[name]})
    dropped = lower(drop=True, **{name: IMPOSSIBLE[name]})
    assert (dropped.without(), dropped.changes) == ({}, [f"{name}: dropped"])


def test_extra_body_cannot_replace_the_conversation():
    lowered = lower(extra_body={"messages": [user("Other.")], "model": "other"})
    assert lowered.body == {"model": "glm-5.2", "messages": MESSAGES}
    assert lowered.changes == ["extra_body: model dropped", "extra_body: messages dropped"]


def test_hints_are_dropped_and_reported(door, host):
    outcome = door.ask(Turn("ok"), **HINTS)

    assert outcome.text == "ok"
    assert not HINTS.keys() & host.bodies[0].keys()
    seen = HINTS.keys() - {"prompt_cache_retention"}  # LiteLLM keeps this one from a provider
    assert {f"{name}: dropped" for name in seen} <= set(outcome.report.request_changes)


def test_drop_params_works_for_one_call(door, host):
    refused = door.ask(Turn("ok"), n=2)
    assert (refused.error.status_code, host.request_count) == (400, 0)
    assert "n cannot be honoured" in str(refused.error)

    assert door.ask(n=2, drop_params=True).text == "ok"
    assert not {"n", "drop_params"} & host.bodies[0].keys()


@pytest.mark.doors(*SDK)
def test_drop_params_works_globally(door, host, monkeypatch):
    monkeypatch.setattr(litellm, "drop_params", True)

    assert door.ask(Turn("ok"), logprobs=True, reasoning_effort="high").text == "ok"
    assert ("logprobs" in host.bodies[0], host.bodies[0]["reasoning_effort"]) == (False, "high")


@pytest.mark.doors(*LITELLM)
def test_allowed_openai_params_forces_a_hint_through(door, host):
    assert door.ask(Turn("ok"), seed=7, allowed_openai_params=["seed"]).text == "ok"
    assert host.bodies[0]["seed"] == 7


def test_an_image_reaches_a_vision_model_only(door, host):
    messages = [user([text("What is this?"), IMAGE])]
    refused = door.ask(Turn("A dot."), messages=messages)
    assert (refused.error.status_code, host.request_count) == (400, 0)
    assert "image_url" in str(refused.error)

    assert door.ask(model="glm-4.6v", messages=messages).text == "A dot."
    assert host.bodies[0]["messages"] == messages


def test_a_built_in_tool_passes_and_its_results_come_back(door, host):
    found = [{"title": "Release notes", "link": "https://example.com/notes"}]
    head = {"id": "r1", "created": 1, "model": "glm-5.2"}
    said = {"role": "assistant", "content": "Found."}
    chunks = [
        {**head, "web_search": found, "choices": [{"index": 0, "delta": said}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    whole = {**head, "web_search": found, "choices": [{"index": 0, "message": said, "finish_reason": "stop"}]}

    outcome = door.ask(Events([*chunks, DONE]) if door.streamed else Body(whole), tools=[SEARCH, *TOOLS])

    assert (outcome.text, host.bodies[0]["tools"][0]) == ("Found.", SEARCH)
    places = [place for body in outcome.bodies for place in (body, body.get("provider_specific_fields", {}))]
    assert found in [place.get("web_search") for place in places]


def test_every_stop_string_cuts_the_text(door, host):
    outcome = door.ask(Turn("One. Observation: two"), tools=None, stop=["<end>", "Observation:"])
    assert (outcome.text, outcome.finish, host.bodies[0]["stop"]) == ("One. ", "stop", ["<end>"])


@pytest.mark.doors("sync")
def test_each_ask_has_a_new_request_id(door, host):
    assert door.ask(Turn(), Turn("ok"), extra_body={"request_id": "r" * 64}).text == "ok"
    first, second = (body["request_id"] for body in host.bodies)
    assert first == "r" * 64 != second


@pytest.mark.doors("sync", "proxy-stream", "wrap")
@pytest.mark.parametrize("code", [1210, 1214])
def test_a_bare_refusal_names_the_likely_causes(door, code):
    inlined = taking({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": PLACE}}, "flat")
    union = taking({"properties": {"a": {"oneOf": [PLACE, {"type": "null"}]}}}, "union")

    error = door.ask(Refusal(code), tools=[SEARCH, inlined, union], temperature=0.5).error

    assert error.status_code == 400
    assert "in: the web_search tool, oneOf or $ref in the schema of union, " in str(error)
    assert "temperature" in str(error)


@pytest.mark.doors("sync")
def test_extra_body_is_the_first_suspect_and_stays_text(door):
    error = door.ask(Refusal(1210), extra_body={"mood\x1b[2J": 1}).error
    assert "is in: mood\\x1b[2J, " in str(error)
    assert "\x1b" not in str(error)


@pytest.mark.parametrize("name", ["vllm", "sglang", "together", "fireworks"])
def test_every_choice_is_normalized_where_n_is_honoured(host, name):
    host.play(name)
    host.script(Turn("Looking.", calls=[Call("read_file", {"path": "a", "line": "3"}, id=None)], finish="stop"))

    response = litellm.completion(**sdk_target(host), messages=MESSAGES, tools=TOOLS, n=3)

    assert [choice.index for choice in response.choices] == [0, 1, 2]
    for choice in response.choices:
        (made,) = choice.message.tool_calls
        assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
        assert made.id and made.function.arguments == '{"path": "a", "line": 3}'
    with pytest.raises(UnsupportedRequest, match="a stream carries one choice"):
        lower(name, n=3, stream=True)


def test_a_moderation_demand_is_not_passed_on_as_an_unknown_field():
    request = {"model": "glm-5.2", "messages": MESSAGES, "moderation": IMPOSSIBLE["moderation"]}
    with pytest.raises(UnsupportedRequest, match="moderation"):
        litellm_glm.denormalize_request(request)


@pytest.mark.doors("proxy")
def test_a_nested_extra_body_passes_through_a_proxy(door, host):
    assert door.ask(Turn("ok"), extra_body={"flat": 1, "extra_body": {"nested": 2}}).text == "ok"
    assert (host.bodies[0].get("flat"), host.bodies[0]["nested"]) == (None, 2)


def test_a_host_that_ignores_n_is_an_error(host):
    host.play("generic")
    with pytest.raises(litellm.BadRequestError, match="the host gave 1 of 2 choices"):
        litellm.completion(**sdk_target(host), messages=MESSAGES, n=2)
