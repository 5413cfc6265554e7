import anthropic
import pytest

from tests.clients.weather import ANSWER, FORECAST, MODEL, PARAMETERS, QUESTION, STEPS, Forecast, get_weather
from tests.support.processes import MASTER_KEY

ASK = [{"role": "user", "content": QUESTION}]


@pytest.fixture
def ask(proxy, stream):
    def ask(**request):
        request |= {"model": MODEL, "max_tokens": 4000}
        if not stream:
            return client.messages.parse(**request)
        with client.messages.stream(**request) as events:
            return events.get_final_message()

    with anthropic.Anthropic(base_url=proxy.url, api_key=MASTER_KEY, max_retries=0) as client:
        yield ask


def test_a_tool_loop(ask, loop):
    messages = list(ASK)
    request = {
        "tools": [{"name": "get_weather", "input_schema": PARAMETERS}],
        "thinking": {"type": "enabled", "budget_tokens": 2000},
    }
    for _ in STEPS:
        reply = ask(messages=messages, **request)
        assert reply.stop_reason == "tool_use"
        uses = [block for block in reply.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": use.id, "content": get_weather(**use.input)} for use in uses]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]

    assert ask(messages=messages, **request).content[-1].text == ANSWER
    loop.assert_replayed()


def test_structured_output(ask, json_output):
    assert ask(messages=ASK, output_format=Forecast).parsed_output == FORECAST
