import json

import openai
import pytest

from tests.clients.weather import ANSWER, FORECAST, FUNCTION, MODEL, QUESTION, STEPS, Forecast, get_weather
from tests.support.processes import MASTER_KEY

ASK = [{"role": "user", "content": QUESTION}]


@pytest.fixture
def client(proxy):
    with openai.OpenAI(base_url=proxy.url, api_key=MASTER_KEY, max_retries=0) as client:
        yield client


def chat(client, way, **request):
    if way != "stream":
        return getattr(client.chat.completions, way)(model=MODEL, **request).choices[0].message
    with client.chat.completions.stream(model=MODEL, **request) as events:
        return events.get_final_completion().choices[0].message


def respond(client, stream, **request):
    if not stream:
        return client.responses.parse(model=MODEL, **request)
    with client.responses.stream(model=MODEL, **request) as events:
        return events.get_final_response()


@pytest.mark.parametrize("way", ["create", "stream", "parse"])
def test_a_chat_loop(client, loop, way):
    messages, tools = list(ASK), [{"type": "function", "function": FUNCTION | {"strict": True}}]
    for _ in STEPS:
        messages.append(message := chat(client, way, messages=messages, tools=tools))
        for call in message.tool_calls:
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    assert chat(client, way, messages=messages, tools=tools).content == ANSWER
    loop.assert_replayed()


@pytest.mark.parametrize("way", ["stream", "parse"])
def test_chat_structured_output(client, json_output, way):
    assert chat(client, way, messages=ASK, response_format=Forecast).parsed == FORECAST


def test_a_responses_loop(client, loop, stream):
    items, tools = list(ASK), [{"type": "function", **FUNCTION, "strict": True}]
    for _ in STEPS:
        items += (output := respond(client, stream, input=items, tools=tools).output)
        for call in (item for item in output if item.type == "function_call"):
            result = get_weather(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})

    assert respond(client, stream, input=items, tools=tools).output_text == ANSWER
    loop.assert_replayed()


def test_responses_structured_output(client, json_output, stream):
    assert respond(client, stream, input=ASK, text_format=Forecast).output_parsed == FORECAST
