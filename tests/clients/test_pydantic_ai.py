import pytest
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.clients.weather import ANSWER, FORECAST, MODEL, QUESTION, Forecast, get_weather
from tests.support.processes import MASTER_KEY


@pytest.fixture
def answer(proxy, run, stream):
    async def answer(**options):
        model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=proxy.url, api_key=MASTER_KEY))
        async with Agent(model, **options) as agent:
            if not stream:
                return (await agent.run(QUESTION)).output
            async with agent.run_stream(QUESTION) as result:  # which takes the first text for the answer
                return await result.get_output()

    return lambda **options: run(answer(**options))


def test_a_tool_loop(answer, loop):
    assert answer(tools=[get_weather]) == ANSWER
    loop.assert_replayed()


def test_output_through_a_tool(answer, tool_output):
    assert answer(output_type=Forecast, retries=0) == FORECAST


def test_native_output(answer, json_output):
    assert answer(output_type=NativeOutput(Forecast), retries=0) == FORECAST
