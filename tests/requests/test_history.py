import base64
import copy

import pytest
from openai.types.chat import ChatCompletionMessageToolCall

from litellm_glm.core.caller import Caller
from litellm_glm.errors import InvalidRequest, UnsupportedRequest
from tests.replies.playing import Said, play
from tests.requests.lowering import IMAGE, PLACE, as_schema, call, calling, lower, result, taking, text, user
from tests.support.samples import MESSAGES, TOOLS

SYSTEM, ASKED = MESSAGES
STAND_IN = user("Continue.")
HELLO = {"role": "assistant", "content": "Hello."}


def sent(*messages, **request):
    return lower(messages=list(messages), **request).body["messages"]


def nested(levels):
    value = {}
    for _ in range(levels):
        value = {"a": value}
    return value


@pytest.mark.parametrize(
    "given, lowered",
    [
        ({"role": "developer", "content": [text("A"), text("B")]}, {"role": "system", "content": "A\nB"}),
        (user([text("A") | {"cache_control": {"type": "ephemeral"}}, "B"]) | {"name": "planner"}, user("A\nB")),
        (user([{"type": "input_text", "text": "A"}]), user("A")),
        (result("c", [text("A"), text("B")]) | {"name": "run_tests"}, result("c", "A\nB")),
        (result("c", None), result("c", "")),
        (result(7), result("7")),
        ({"role": "assistant"}, HELLO | {"content": ""}),
        (HELLO | {"content": None, "refusal": "Hello."}, HELLO),
        (HELLO | {"content": [{"type": "refusal", "refusal": "Hello."}]}, HELLO),
        (HELLO | {"tool_calls": [], "function_call": None, "annotations": [], "audio": {"id": "a"}}, HELLO),
        (HELLO | {"reasoning": " Mine.\n"}, HELLO | {"reasoning_content": " Mine.\n"}),
        (
            HELLO | {"reasoning_details": [{"type": "reasoning.text", "text": "Mine."}]},
            HELLO | {"reasoning_content": "Mine."},
        ),
        (
            HELLO | {"content": [{"type": "thinking", "thinking": "Mine.", "signature": ""}, text("Hello.")]},
            HELLO | {"reasoning_content": "Mine."},
        ),
        (
            HELLO | {"reasoning_content": "Theirs.", "thinking_blocks": [{"thinking": "Theirs.", "signature": "Eq"}]},
            HELLO,
        ),
        (HELLO | {"thinking_blocks": [{"type": "redacted_thinking", "data": "Eq"}]}, HELLO),
    ],
)
def test_a_message_is_lowered(given, lowered):
    assert sent(ASKED, given) == [ASKED, lowered]


@pytest.mark.parametrize(
    "given, lowered",
    [
        (call("c", arguments='{ "a":1.10 }') | {"index": 0}, call("c", arguments='{ "a":1.10 }')),
        (call("c", arguments={"a": "é"}), call("c", arguments='{"a": "é"}')),
        (ChatCompletionMessageToolCall(**call("c", arguments='{"a":1}')), call("c", arguments='{"a":1}')),
        ({"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}}, call("c", "sh", '{"input": "ls"}')),
        (call("c", name=""), call("c", "unnamed_tool")),
        ({"id": "c"}, call("c", "unnamed_tool")),
        *[
            (call("c", arguments=broken), call("c"))
            for broken in ('{"a":', "", None, "[1]", '{"a": NaN}', "[" * 5000, {"a": object()}, nested(300))
        ],
    ],
    ids=lambda _: "",
)
def test_a_past_call_is_one_that_the_host_takes(given, lowered):
    assert sent(ASKED, calling(given), result("c"))[1] == calling(lowered, content="")


def test_a_past_call_keeps_its_mapped_name_when_the_tool_is_gone():
    history = [ASKED, calling(call("c", "fs.read")), result("c")]
    body = lower(messages=history, tools=[taking(PLACE, "fs.read")]).body

    assert body["messages"][1]["tool_calls"][0]["function"]["name"] == body["tools"][0]["function"]["name"] != "fs.read"
    assert sent(*history) == body["messages"]


def test_results_follow_call_order():
    results = sent(
        ASKED, calling(call("a"), call("b"), call("c")), result("stray"), result("c"), result("b"), result("a")
    )
    assert [message["tool_call_id"] for message in results[2:]] == ["a", "b", "c", "stray"]


def test_results_stay_as_they_are_when_ids_repeat():
    results = [result("b", "1"), result("a", "2"), result("b", "3")]
    assert sent(ASKED, calling(call("b"), call("a"), call("b")), *results)[2:] == results


def test_calls_and_results_without_ids_are_paired_in_order():
    _, turn, *results = sent(
        ASKED, calling(call(""), call("b"), call(None)), result("", "1"), result(None, "3"), result("b", "2")
    )

    ids = [made["id"] for made in turn["tool_calls"]]
    assert all(ids) and len(set(ids)) == 3
    assert results == [result(id, content) for id, content in zip(ids, "123", strict=True)]


@pytest.mark.parametrize(
    "messages, added",
    [
        ([], True),
        ([HELLO], True),
        ([calling(call("c")), result("c")], True),
        ([HELLO, calling(call("c")), result("c"), ASKED], True),
        ([HELLO, ASKED], False),
    ],
)
def test_a_conversation_without_a_user_gets_one(messages, added):
    lowered = sent(SYSTEM, *messages)
    assert (lowered[1] == STAND_IN, len(lowered)) == (added, 1 + len(messages) + added)


def test_media_keep_their_place_on_a_vision_model():
    video = {"type": "video_url", "video_url": {"url": "https://example.com/a.mp4"}}
    given = [text(""), IMAGE | {"image_url": IMAGE["image_url"]["url"], "cache_control": {}}, text("And"), video]
    assert sent(user(given), model="glm-5.3-flash") == [user([IMAGE, text("And"), video])]


@pytest.mark.parametrize(
    "message, name",
    [
        (user([text("See"), IMAGE]), "image_url"),
        (result("c", [IMAGE]), "image_url"),
        (user([{"type": "input_audio", "input_audio": {}}]), "input_audio"),
        ({"role": "function", "name": "f", "content": "1"}, "function"),
        (HELLO | {"function_call": {"name": "f", "arguments": "{}"}}, "function_call"),
    ],
)
def test_what_the_model_cannot_read_is_refused_or_dropped_on_request(message, name):
    with pytest.raises(UnsupportedRequest, match=name):
        sent(ASKED, message)
    dropped = lower(messages=[ASKED, message], drop=True)
    content = dropped.body["messages"][1]["content"]
    assert isinstance(content, str) and content
    assert any(name in change for change in dropped.changes)


@pytest.mark.parametrize(
    "messages, named",
    [
        ([], "messages"),
        ("Hi", "messages"),
        ([ASKED, {"content": "Hi"}], r"messages\[1\]"),
        ([{"role": "robot", "content": "Hi"}], "robot"),
        ([user(7)], "content"),
        ([ASKED, HELLO | {"tool_calls": ["f"]}], r"messages\[1\].tool_calls"),
    ],
)
def test_a_bad_message_is_named(messages, named):
    with pytest.raises(InvalidRequest, match=named):
        lower(messages=messages)


def test_instructions_go_to_the_first_system_message_and_the_last_message():
    history = [SYSTEM, ASKED, calling(call("c")), result("c")]
    system, asked, _, last = sent(*history, tools=TOOLS, tool_choice="required", response_format=as_schema(PLACE))

    assert system["content"].startswith(SYSTEM["content"]) and "temp_c" in system["content"]
    assert asked == ASKED
    assert last == result("c", "ok\n\nYou must call one of the tools now. Do not answer in text.")


def test_the_callers_objects_are_never_edited():
    request = {
        "messages": [
            {"role": "developer", "content": [text("A")]},
            calling(call("", "fs.read", "{"), call("b", arguments={"a": 1}), reasoning="Mine."),
            result("b"),
            result(""),
            user([IMAGE]),
        ],
        "tools": [taking({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": PLACE}}, "fs.read", strict=True)],
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "response_format": as_schema(PLACE),
        "reasoning": {"effort": "low"},
        "extra_body": {"chat_template_kwargs": {"clear_thinking": False}, "stop": ["A"]},
    }
    before = copy.deepcopy(request)

    first, second = (lower("llamacpp", "glm-5.4", **request).body for _ in range(2))

    assert request == before
    assert first == second


def data_url(media_type, content):
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


PDF = {"type": "image_url", "image_url": {"url": data_url("application/pdf", b"%PDF-1.4")}}


@pytest.mark.parametrize(("part", "model", "told"), [(IMAGE, "glm-5.2", "An image"), (PDF, "glm-5.3-flash", "A PDF")])
def test_the_model_is_told_of_each_part_that_is_left_out(part, model, told):
    request = {"messages": [user([text("See"), part, text("and"), part])], "model": model}
    (body,) = play(Said("Hi"), caller=Caller(never_refuses_history=True), **request).sent
    notice = f"[{told} was here. It was left out, because this model cannot read it.]"
    assert body["messages"] == [user(f"See\n{notice}\nand\n{notice}")]


def test_a_text_file_is_sent_as_text():
    file = {"type": "file", "file": {"file_data": data_url("text/markdown", "\ufeff# 北京".encode())}}
    assert sent(user([text("See"), file])) == [user("See\n# 北京")]


def test_the_reasoning_of_a_failed_try_is_no_turn():
    failed = {"role": "assistant", "content": None, "reasoning_content": "First I"}
    assert sent(ASKED, failed) == [ASKED]
    assert sent(ASKED, failed, ASKED) == [ASKED, ASKED]
    assert sent(ASKED, failed, HELLO)[1]["reasoning_content"] == "First I"


@pytest.mark.parametrize(
    ("asked", "thinking"), [({}, "enabled"), ({"reasoning_effort": "none"}, "disabled")], ids=["default", "off"]
)
def test_keeping_thinking_does_not_switch_it_on(asked, thinking):
    (body,) = play(Said("Hi"), settings={"keep_thinking": True}, **asked).sent
    assert body["thinking"] == {"type": thinking, "clear_thinking": False}
