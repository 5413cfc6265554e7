"""What the caller demands holds on a host that ignores it, or the request ends in a named error."""

import datetime
import json

import litellm
import pydantic
import pytest

import litellm_glm
from litellm_glm.errors import InvalidRequest
from litellm_glm.testing import Call, Turn
from tests.requests.lowering import PLACE, allowed, as_schema, lower, named, taking
from tests.support.doors import sdk_target
from tests.support.samples import MESSAGES, TOOLS, tool

SOME_DOORS = ("sync", "async-stream", "proxy-stream", "wrap")
FITS = '{"city": "Oslo", "temp_c": 4}'
LONG = Turn("It is all fine. " * 60)
READ = Turn(calls=[Call("read_file", {"path": "a"})])
TEST = Turn(calls=[Call("run_tests")])
JSON_MODE = {"type": "json_object"}
UNIT = tool("set_unit", ["unit"], strict=True, unit={"type": "string", "enum": ["c", "f"]})
KELVIN, CELSIUS = (Turn(calls=[Call("set_unit", {"unit": unit})]) for unit in "kc")

# demand: (request, a turn that breaks it, a turn that keeps it)
DEMANDS = {
    "required": ({"tool_choice": "required"}, LONG, READ),
    "named": ({"tool_choice": named("read_file")}, TEST, READ),
    "named-undeclared": ({"tool_choice": named("read_file")}, Turn(calls=[Call("guess")]), READ),
    "none": ({"tool_choice": "none"}, READ, Turn("ok")),
    "allowed-required": ({"tool_choice": allowed("required", "read_file", "write_file")}, LONG, READ),
    "allowed-auto": ({"tool_choice": allowed("auto", "read_file")}, TEST, Turn("ok")),
    "strict": ({"tools": [UNIT]}, KELVIN, CELSIUS),
    "json_object": ({"response_format": JSON_MODE, "tools": None}, Turn("[1]"), Turn(FITS)),
    "json_object-tools": ({"response_format": JSON_MODE}, LONG, Turn(FITS)),
    "json_schema": ({"response_format": as_schema(PLACE), "tools": None}, Turn('{"town": "Oslo"}'), Turn(FITS)),
    "json_schema-tools": ({"response_format": as_schema(PLACE)}, LONG, READ),
    "json_schema-array": ({"response_format": as_schema({"type": "array"}), "tools": None}, Turn(FITS), Turn("[1]")),
    "json_object-schema": ({"response_format": JSON_MODE | {"schema": PLACE}}, Turn("{}"), Turn(FITS)),
    "extra_body": ({"extra_body": {"tool_choice": "required"}}, LONG, READ),
}


class Visit(pydantic.BaseModel):
    day: datetime.date
    note: str | None = None


class Trip(pydantic.BaseModel):
    visits: list[Visit]


@pytest.mark.doors(*SOME_DOORS)
@pytest.mark.parametrize("demand", DEMANDS)
def test_a_broken_demand_is_asked_again_and_then_an_error(door, host, demand):
    request, wrong, right = DEMANDS[demand]

    outcome = door.ask(wrong, right, **request)

    assert outcome.calls == [(call.name, call.arguments) for call in right.calls]
    assert outcome.text == (right.text or None)
    first, second = (body["messages"] for body in host.bodies)
    assert [message["role"] for message in second] == ["system", "user"]
    assert second[0] == first[0] and "was refused" in second[1]["content"]

    failed = door.ask(wrong, **request)
    assert "ConstraintViolation" in str(failed.error)
    assert (failed.content, failed.tool_calls) == (None, [])


@pytest.mark.doors("sync", "sync-stream")
@pytest.mark.parametrize("choice, kept", [(named("read_file"), TOOLS[:1]), ("none", None), ("required", TOOLS)])
def test_tools_are_narrowed_only_on_the_second_ask(door, host, choice, kept):
    door.ask(READ if choice == "none" else LONG, tool_choice=choice)
    assert [body.get("tools") for body in host.bodies] == [TOOLS, kept]


def test_a_forced_tool_with_a_forbidden_name_comes_back_as_declared(door):
    def obey(body):
        name = body["tools"][0]["function"]["name"]
        assert f"call the tool {name} " in body["messages"][-1]["content"]
        return Turn(calls=[Call(name, FITS)])

    outcome = door.ask(obey, tools=[taking(PLACE, "Place[Oslo]")], tool_choice=named("Place[Oslo]"))
    assert outcome.calls == [("Place[Oslo]", json.loads(FITS))]


def test_of_forbidden_parallel_calls_the_first_is_delivered(door):
    outcome = door.ask(Turn(calls=[*READ.calls, *TEST.calls]), parallel_tool_calls=False)

    assert outcome.calls == [("read_file", {"path": "a"})]
    assert [call["function"]["name"] for call in outcome.report.dropped_calls] == ["run_tests"] * (
        "proxy" not in door.name
    )


def test_a_fence_around_the_json_is_removed(door):
    assert door.ask(Turn(f"```json\n{FITS}\n```"), response_format=as_schema(PLACE)).text == FITS


@pytest.mark.doors("sync")
def test_strict_counts_beside_the_function_too(door):
    beside = tool("set_unit", ["unit"], unit={"enum": ["c"]}) | {"strict": True}
    assert door.ask(KELVIN, CELSIUS, tools=[beside]).calls == [("set_unit", {"unit": "c"})]


@pytest.mark.parametrize("tools", [None, TOOLS], ids=["alone", "with-tools"])
def test_a_pydantic_class_can_parse_the_answer(host, tools):
    host.script(*(Turn(json.dumps({"visits": [{"day": day, "note": None}]})) for day in ("Friday", "2027-01-08")))

    response = litellm.completion(**sdk_target(host), messages=MESSAGES, tools=tools, response_format=Trip)

    assert Trip.model_validate_json(response.choices[0].message.content).visits[0].day == datetime.date(2027, 1, 8)
    assert "/visits/0/day" in host.bodies[1]["messages"][-1]["content"]


def test_the_pure_function_takes_a_pydantic_class():
    body = litellm_glm.denormalize_request({"model": "glm-5.2", "messages": MESSAGES, "response_format": Trip})
    assert body["response_format"] == JSON_MODE
    assert '"visits"' in body["messages"][0]["content"] and "$ref" not in body["messages"][0]["content"]


@pytest.mark.parametrize(
    "host, model, more, sent",
    [
        ("zai", "glm-5.2", {}, JSON_MODE),
        ("zai", "glm-4.7", {}, JSON_MODE),
        ("zai", "glm-4.5", {}, None),
        ("zai", "glm-5.3-flash", {}, None),
        ("zai-coding", "GLM-4.7", {}, None),
        ("zai", "glm-5.2", {"response_format": as_schema({"enum": ["yes", "no"]})}, None),
        ("vllm", "glm-5.2", {}, as_schema(PLACE)),
        ("vllm", "glm-5.2", {"tools": TOOLS}, None),
        ("vllm", "glm-5.2", {"tools": TOOLS, "tool_choice": "none"}, as_schema(PLACE)),
    ],
)
def test_the_format_that_the_host_is_sent(host, model, more, sent):
    body = lower(host, model, **{"response_format": as_schema(PLACE), **more}).body
    assert body.get("response_format") == sent
    assert "JSON Schema" in body["messages"][0]["content"]


@pytest.mark.parametrize(
    "host, choice, sent, instructed",
    [
        ("zai", "required", None, True),
        ("zai", named("read_file"), named("read_file"), True),
        ("openrouter", named("read_file"), None, True),
        ("vllm", "required", "required", False),
        ("vllm", "none", "none", True),
        ("vllm", allowed("required", "read_file"), named("read_file"), False),
        ("vllm", allowed("required", "read_file", "run_tests"), "required", True),
        ("vllm", allowed("auto", "read_file"), None, True),
        ("sglang", "required", None, True),
        ("llamacpp", named("read_file"), None, True),
        ("generic", "required", "required", True),
    ],
)
def test_the_choice_that_the_host_is_sent(host, choice, sent, instructed):
    body = lower(host, tools=TOOLS, tool_choice=choice).body
    assert (body.get("tool_choice"), body["messages"] != MESSAGES) == (sent, instructed)


@pytest.mark.parametrize("choice", ["none", named("read_file")])
def test_a_built_in_tool_is_not_offered_when_it_may_not_run(choice):
    search = {"type": "web_search", "web_search": {"enable": True}}
    assert lower(tools=[search, *TOOLS], tool_choice=choice).body["tools"] == TOOLS


@pytest.mark.parametrize("choice", [named("guess"), allowed("auto", "read_file", "guess")])
def test_a_choice_of_an_undeclared_tool_is_named(choice):
    with pytest.raises(InvalidRequest, match="guess"):
        lower(tools=TOOLS, tool_choice=choice)


def test_a_choice_of_none_holds_without_tools(door, host):
    outcome = door.ask(Turn(calls=[Call("run_tests")]), Turn("ok"), tools=None, tool_choice="none")
    assert (outcome.text, outcome.calls, host.bodies[0]["messages"]) == ("ok", [], MESSAGES)


def test_more_stop_strings_than_litellm_keeps_all_apply(door):
    assert door.ask(Turn("one E5 two"), stop=["A1", "B2", "C3", "D4", "E5"]).text == "one "
