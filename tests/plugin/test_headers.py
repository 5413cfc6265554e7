"""Headers that the caller adds."""

import litellm
import pytest

import litellm_glm
from litellm_glm.testing import Body, Call, Turn
from tests.support.doors import sdk_target
from tests.support.samples import KEY, MESSAGES, TOOLS


def with_key_in_header(host, key):
    return sdk_target(host) | {"api_key": "unused", "extra_headers": {"Authorization": f"Bearer {key}"}}


def test_a_key_in_a_header_stays_out_of_errors_and_reports(host):
    host.script(Body({"error": {"message": f"Bad key {KEY}"}}, 401, headers={"x-echo": KEY}))
    with pytest.raises(litellm.AuthenticationError, match=r"Bad key \[key\]") as raised:
        litellm.completion(**with_key_in_header(host, KEY), messages=MESSAGES)
    assert KEY not in f"{raised.value} {litellm_glm.report(raised.value)}"


def test_keys_in_headers_are_different_tenants(host, monkeypatch):
    monkeypatch.setattr(host, "key", None)
    host.script(Turn(reasoning="Private.", calls=[Call("read_file", {"path": "a.py"})]), Turn("Done."))
    first = litellm.completion(**with_key_in_header(host, "key-one"), messages=MESSAGES, tools=TOOLS)
    (call,) = first.choices[0].message.tool_calls
    history = [
        *MESSAGES,
        {"role": "assistant", "tool_calls": [call.model_dump()]},
        {"role": "tool", "tool_call_id": call.id, "content": "x"},
    ]
    replies = [litellm.completion(**with_key_in_header(host, key), messages=history) for key in ("key-one", "key-two")]
    assert [litellm_glm.report(reply).memory_hits for reply in replies] == [1, 0]


@pytest.mark.parametrize("name", ["two words", "", "colon:"])
def test_an_impossible_name_is_the_callers_fault(host, name):
    with pytest.raises(litellm.BadRequestError, match="InvalidRequest: The header"):
        litellm.completion(**sdk_target(host), messages=MESSAGES, extra_headers={name: "x"})


def test_a_forwarded_content_length_is_left_out(host):
    host.script(Turn("Hi"))
    reply = litellm.completion(**sdk_target(host), messages=MESSAGES, extra_headers={"Content-Length": "3"})
    assert reply.choices[0].message.content == "Hi"
