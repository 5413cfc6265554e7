"""What is particular to `wrap()`. The rules for turns are tested through every door, this one included."""

import gc
import subprocess
import sys

import httpx
import openai
import pydantic
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

import litellm_glm
from litellm_glm import wrap
from litellm_glm.testing import DROP, Body, Call, Refusal, SimulatedHost, Turn, Usage, completion
from tests.support.processes import free_port
from tests.support.samples import KEY, MESSAGES, TOOLS

ZAI = {"host": "zai"}
REQUEST = {"model": "glm-5.2", "messages": MESSAGES}
FAULTY = Turn("One moment.", reasoning="Hm.", calls=[Call("read_file", {"path": "a.py"}, as_object=True)])
CUT = Turn(calls=[Call("read_file", '{"path": "a')])


class Verdict(pydantic.BaseModel):
    passed: bool


@pytest.fixture
def original(host):
    with openai.OpenAI(base_url=host.url, api_key=KEY, max_retries=0) as client:
        yield client


@pytest.fixture
def client(original):
    return wrap(original, ZAI)


def is_repaired(response):
    message = response.choices[0].message
    return (message.content, message.tool_calls[0].function.arguments) == (None, '{"path": "a.py"}')


def test_the_original_client_is_left_alone(host, original):
    host.script(FAULTY)
    assert is_repaired(wrap(original).chat.completions.create(**REQUEST, tools=TOOLS))
    gc.collect()
    assert not is_repaired(original.chat.completions.create(**REQUEST, tools=TOOLS))
    assert host.connections == 1


def test_other_endpoints_are_left_alone(host, client):
    with pytest.raises(openai.NotFoundError) as raised:
        client.embeddings.create(model="embedding-3", input="x", encoding_format="float", user="u")
    assert raised.value.body == "Not Found"
    assert host.bodies == [{"model": "embedding-3", "input": "x", "encoding_format": "float", "user": "u"}]


def test_the_host_sees_the_clients_own_headers_and_query(host, original, client):
    for each in (original, client):
        each.chat.completions.create(**REQUEST, extra_headers={"x-trace": "7"}, extra_query={"v": "1"})
    theirs, ours = host.requests
    assert (ours.path, ours.headers) == (theirs.path, theirs.headers | {"accept-language": "en-US,en"})


def test_vendor_fields_pass_through_extra_body(host, client):
    client.chat.completions.create(**REQUEST, seed=1, extra_body={"thinking": {"type": "disabled"}, "novel": 1})
    assert host.bodies == [REQUEST | {"thinking": {"type": "disabled"}, "novel": 1}]


@pytest.mark.parametrize(
    "change",
    [
        lambda client: client.with_options(timeout=5).copy(max_retries=1),
        lambda client: client.with_options(http_client=httpx.Client()),
        wrap,
    ],
    ids=["options", "another HTTP client", "wrapped twice"],
)
def test_copies_stay_wrapped_once(host, client, change):
    host.script(CUT, FAULTY)
    response = change(client).chat.completions.create(**REQUEST, tools=TOOLS)
    assert isinstance(response, ChatCompletion) and is_repaired(response)
    assert litellm_glm.report(response).asks == host.request_count == 2


def test_the_stream_helper_accumulates_the_turn(host, client):
    host.script(CUT, FAULTY)
    with client.chat.completions.stream(**REQUEST, tools=TOOLS) as stream:
        chunks = [event.chunk for event in stream if event.type == "chunk"]
        final = stream.get_final_completion()
    assert is_repaired(final) and final.usage.total_tokens > 0
    assert litellm_glm.report(chunks).asks == 2


def test_usage_has_a_chunk_of_its_own_only_on_request(host, client):
    host.script(Turn("Hi", usage=Usage(10, 5)))
    asked = list(client.chat.completions.create(**REQUEST, stream=True, stream_options={"include_usage": True}))
    unasked = list(client.chat.completions.create(**REQUEST, stream=True))

    assert (asked[-1].choices, asked[-1].usage.total_tokens) == ([], 15)
    assert all(chunk.choices for chunk in unasked)
    assert [ChatCompletionChunk.model_validate(chunk.to_dict()).id for chunk in asked] == [asked[0].id] * len(asked)


def test_parse_gives_the_model(host, client):
    host.script(Turn("It passed."), Turn('```json\n{"passed": true}\n```'))
    response = client.chat.completions.parse(**REQUEST, response_format=Verdict)
    assert response.choices[0].message.parsed == Verdict(passed=True)


def test_raw_responses_have_the_hosts_headers(host, client):
    host.script(Body(completion(content="<think>Hm.</think>Hi"), headers={"x-request-id": "req-1", "x-note": "né"}))
    raw = client.chat.completions.with_raw_response.create(**REQUEST)
    with client.chat.completions.with_streaming_response.create(**REQUEST) as streaming:
        assert streaming.json()["choices"][0]["message"]["content"] == "Hi"

    assert (raw.request_id, raw.headers["x-note"], raw.parse().choices[0].message.content) == ("req-1", "né", "Hi")
    assert raw.elapsed.total_seconds() > 0


def test_the_async_client_parses_and_streams(host, run):
    async def use():
        async with wrap(openai.AsyncOpenAI(base_url=host.url, api_key=KEY), ZAI) as client:
            parsed = await client.chat.completions.parse(**REQUEST, response_format=Verdict)
            async with client.chat.completions.stream(**REQUEST, tools=TOOLS) as stream:
                return client, parsed, await stream.get_final_completion()

    host.script(Turn('```json\n{"passed": false}\n```'), FAULTY)
    client, parsed, streamed = run(use())
    assert parsed.choices[0].message.parsed == Verdict(passed=False)
    assert is_repaired(streamed) and client.is_closed()


@pytest.mark.parametrize("stream", [False, True])
def test_a_broken_turn_is_our_error_and_the_sdks_and_is_not_retried_on_top(host, client, stream):
    host.script(CUT)
    with pytest.raises(litellm_glm.MalformedToolArguments) as raised:
        client.with_options(max_retries=2).chat.completions.create(**REQUEST, tools=TOOLS, stream=stream)

    assert isinstance(raised.value, openai.InternalServerError)
    assert (raised.value.fragment, litellm_glm.report(raised.value).asks, host.request_count) == ('{"path": "a', 2, 2)


def test_a_stream_that_is_cut_after_text_raises_while_it_is_read(host, client):
    host.script(Turn("Half an ans", ending=DROP))
    with pytest.raises(litellm_glm.StreamAssemblyError):
        client.chat.completions.stream(**REQUEST).__enter__().until_done()


def test_what_glm_cannot_do_is_refused_before_anything_is_sent(host, client):
    with pytest.raises(openai.BadRequestError, match="UnsupportedRequest: n cannot"):
        client.chat.completions.create(**REQUEST, n=2)
    assert host.request_count == 0


@pytest.mark.parametrize(
    ("code", "kind", "status", "our_code", "asks"),
    [
        (1302, openai.RateLimitError, 429, "1302", 2),
        (1234, openai.InternalServerError, 500, "1234", 2),
        (1308, openai.RateLimitError, 429, "1308", 1),
        (1113, openai.APIStatusError, 402, "insufficient_quota", 1),
        (1261, openai.BadRequestError, 400, "context_length_exceeded", 1),
        (1000, openai.AuthenticationError, 401, "1000", 1),
    ],
)
def test_the_sdk_retries_only_what_may_pass(host, client, code, kind, status, our_code, asks):
    host.script(Refusal(code, f"No, {KEY}.", headers={"retry-after-ms": "1"}))
    with pytest.raises(kind) as raised:
        client.with_options(max_retries=1).chat.completions.create(**REQUEST)

    assert (raised.value.status_code, raised.value.code, host.request_count) == (status, our_code, asks)
    assert KEY not in str(raised.value)


def test_no_connection_and_no_answer_are_the_sdks_usual_errors(host, client):
    host.script(Turn("Late.", delay=30))
    with pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(**REQUEST, timeout=0.1)
    with pytest.raises(openai.APIConnectionError):
        client.with_options(base_url=f"http://127.0.0.1:{free_port()}").chat.completions.create(**REQUEST)


def test_one_key_does_not_get_anothers_reasoning():
    with SimulatedHost(FAULTY, Turn("Done.")) as host:
        mine, theirs = (wrap(openai.OpenAI(base_url=host.url, api_key=key), ZAI) for key in ("key-one", "key-two"))
        (call,) = mine.chat.completions.create(**REQUEST, tools=TOOLS).choices[0].message.tool_calls
        turn = {"role": "assistant", "tool_calls": [call.to_dict()]}
        history = [*MESSAGES, turn, {"role": "tool", "tool_call_id": call.id, "content": "ok"}]
        for client in (theirs, mine):
            client.chat.completions.create(model="glm-5.2", messages=history)
    assert [body["messages"][2].get("reasoning_content") for body in host.bodies[1:]] == [None, "Hm."]


def test_only_an_openai_client_can_be_wrapped():
    with pytest.raises(TypeError, match="not Client"):
        wrap(httpx.Client())


def test_static_typing_is_kept(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("import openai, litellm_glm\nreveal_type(litellm_glm.wrap(openai.AsyncOpenAI()))")
    checked = subprocess.run([sys.executable, "-m", "mypy", program], capture_output=True, text=True)
    assert 'Revealed type is "openai._client.AsyncOpenAI"' in checked.stdout


def test_half_a_character_in_an_error_does_not_hide_the_error(host, client):
    host.script(Body(b'{"error": {"code": "\\ud83d", "message": "No."}}', 400))
    with pytest.raises(openai.BadRequestError, match="HostError"):
        client.chat.completions.create(**REQUEST)
