import copy
import json
import subprocess
import sys

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionMessage

import litellm_glm
from litellm_glm import Delta, assemble_stream, deltas_present, denormalize_request, normalize_response
from litellm_glm.testing import Usage, chunk, completion
from tests.support.samples import MESSAGES, TOOLS

REQUEST = {"model": "glm-5.2", "messages": MESSAGES, "tools": TOOLS}
MARKUP = "<tool_call>read_file<arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>"


def call(arguments, **fields):
    return {"id": "call_1", "type": "function", "function": {"name": "read_file", "arguments": arguments}, **fields}


def calling(arguments, **message):
    return completion(finish="tool_calls", tool_calls=[call(arguments)], **message)


CHUNKS = [
    chunk(role="assistant", reasoning_content="Hm."),
    chunk(tool_calls=[call('{"path": ', index=0)]),
    chunk(tool_calls=[{"index": 0, "function": {"arguments": '"a.py"}'}}]),
    chunk(finish="stop", usage=Usage(10, 5)),
]
SSE = "".join(f"data: {json.dumps(each)}\n\n" for each in CHUNKS)


def test_a_faulty_body_becomes_the_sdks_own_type():
    body = calling({"path": "a.py"}, content="One moment.")
    untouched = copy.deepcopy(body)

    result = normalize_response(body)

    assert isinstance(result.completion, ChatCompletion)
    assert result.completion.choices[0].message.tool_calls[0].function.arguments == '{"path": "a.py"}'
    assert result.as_openai_dict() == calling('{"path": "a.py"}', content=None)
    assert result.deltas_applied == [Delta.PREAMBLE, Delta.ARGUMENTS_OBJECT] == ["preamble", "arguments_object"]
    assert litellm_glm.report(result).preamble == "One moment."
    assert body == untouched


def test_a_sound_body_is_unchanged_and_valid():
    body = calling('{ "path":"a.py" }', content=None, reasoning_content="Hm.", usage=Usage(10, 5))

    result = normalize_response(body, REQUEST)

    assert (result.as_openai_dict(), result.deltas_applied) == (body, [])
    assert ChatCompletion.model_validate(result.as_openai_dict()).usage.total_tokens == 15


def test_each_dict_is_the_callers_own():
    result = normalize_response(completion(content="Hi"))
    result.as_openai_dict()["choices"].clear()
    assert result.as_openai_dict()["choices"][0]["message"]["content"] == "Hi"


@pytest.mark.parametrize(
    "stream",
    [
        CHUNKS,
        tuple(CHUNKS),
        iter(CHUNKS),
        [ChatCompletionChunk.construct(**each) for each in CHUNKS],
        SSE,
        SSE.encode(),
    ],
    ids=["list", "tuple", "iterator", "SDK objects", "text", "bytes"],
)
def test_a_stream_is_assembled_from_any_form(stream):
    expected = calling('{"path": "a.py"}', content=None, reasoning_content="Hm.", usage=Usage(10, 5))
    assert assemble_stream(stream) == expected


def test_the_sdks_object_may_hold_a_value_of_the_wrong_type():
    result = normalize_response(ChatCompletion.construct(**calling({"path": "a.py"})))
    assert result.deltas_applied == [Delta.ARGUMENTS_OBJECT]


def test_markup_needs_the_request_to_become_a_call():
    body = completion(content=MARKUP)
    assert normalize_response(body).completion.choices[0].message.content == MARKUP
    assert normalize_response(body, REQUEST).completion.choices[0].message.tool_calls[0].function.name == "read_file"
    assert deltas_present(body, {"tools": TOOLS}) == [Delta.MARKUP_IN_TEXT]


def test_settings_apply():
    result = normalize_response(calling("{}", content="One moment."), settings={"preamble": "keep"})
    assert result.completion.choices[0].message.content == "One moment."


@pytest.mark.parametrize(
    ("reply", "error", "fragment", "delta"),
    [
        (calling('{"path": "a'), litellm_glm.MalformedToolArguments, '{"path": "a', Delta.ARGUMENTS_INVALID),
        ([chunk(content="Half")], litellm_glm.StreamAssemblyError, "Half", Delta.STREAM_CUT),
        ({"choices": 3}, litellm_glm.UnsupportedProtocolShape, {"choices": 3}, Delta.REPLY_UNREADABLE),
        ({"result": "ok"}, litellm_glm.UnsupportedProtocolShape, {"result": "ok"}, Delta.REPLY_UNREADABLE),
        (b"<html>Oops", litellm_glm.UnsupportedProtocolShape, b"<html>Oops", Delta.REPLY_UNREADABLE),
        (7, litellm_glm.UnsupportedProtocolShape, 7, Delta.REPLY_UNREADABLE),
        ([7], litellm_glm.UnsupportedProtocolShape, 7, Delta.REPLY_UNREADABLE),
        ({"choices": [object]}, litellm_glm.UnsupportedProtocolShape, {"choices": [object]}, Delta.REPLY_UNREADABLE),
        ({"error": {"code": "1234", "message": "Down"}}, litellm_glm.HostError, "Down", Delta.SERVER_ERROR),
    ],
)
def test_a_broken_reply_raises_with_its_fragment_and_is_listed_without_raising(reply, error, fragment, delta):
    with pytest.raises(error) as raised:
        normalize_response(reply)
    assert raised.value.fragment == fragment
    assert deltas_present(reply) == [delta]


def test_a_refused_thinking_level_raises_although_an_exchange_would_ask_again():
    refusal = {"error": {"code": "1210", "message": "thinking cannot be disabled"}}
    with pytest.raises(litellm_glm.HostError, match="1210"):
        normalize_response(refusal, REQUEST | {"reasoning_effort": "none"})


def test_nesting_past_the_limit_is_a_named_error():
    nested = {}
    for _ in range(5000):
        nested = {"a": nested}
    with pytest.raises(litellm_glm.LimitExceeded):
        normalize_response(calling(nested))


def test_the_requests_constraints_are_checked():
    with pytest.raises(litellm_glm.ConstraintViolation):
        normalize_response(completion(content="No."), REQUEST | {"tool_choice": "required"})


def test_a_request_is_lowered_into_a_body_of_its_own():
    request = {
        "model": "glm/glm-5.2",
        "messages": [
            {"role": "developer", "content": "Be brief."},
            ChatCompletionMessage(role="assistant", content="Hi"),
        ],
        "tools": TOOLS,
        "temperature": 1.7,
        "store": True,
        "do_sample": False,
        "extra_body": {"thinking": {"type": "disabled"}},
    }
    untouched = copy.deepcopy(request)

    body = denormalize_request(request)

    assert body == {
        "model": "glm-5.2",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Continue."},
            {"role": "assistant", "content": "Hi"},
        ],
        "tools": TOOLS,
        "temperature": 1,
        "thinking": {"type": "disabled"},
        "do_sample": False,
    }
    body["tools"][0]["function"]["parameters"].clear()
    assert request == untouched


@pytest.mark.parametrize(
    ("request_", "cause"), [(REQUEST | {"n": 2}, "n cannot"), ({"messages": MESSAGES}, "model"), ([], "mapping")]
)
def test_a_request_that_cannot_be_lowered_is_refused_by_name(request_, cause):
    with pytest.raises(litellm_glm.InvalidRequest, match=cause):
        denormalize_request(request_)


def test_the_library_does_not_import_litellm():
    program = """
import sys, openai, litellm_glm
litellm_glm.wrap(openai.OpenAI(api_key="none", base_url="http://127.0.0.1:1"))
litellm_glm.normalize_response({"choices": [{"message": {"content": "Hi"}}]}).completion
print("litellm" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


def test_counts_are_read_however_a_gateway_writes_them():
    usage = {"prompt_tokens": 10.0, "completion_tokens": "5", "total_tokens": True, "cost": 0.25}
    normalized = normalize_response(completion(content="Hi") | {"usage": usage}).as_openai_dict()
    assert normalized["usage"] == {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
