import agents
import openai
import pytest
from agents.extensions.models.litellm_model import LitellmModel

from tests.clients.weather import ANSWER, FORECAST, MODEL, QUESTION, Forecast, get_weather
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY

agents.set_tracing_disabled(True)


@pytest.fixture(params=["chat", "responses", "litellm"])
def answer(request, proxy, host, run, stream):
    client = openai.AsyncOpenAI(base_url=proxy.url, api_key=MASTER_KEY, max_retries=0)
    model = {
        "chat": agents.OpenAIChatCompletionsModel(MODEL, client),
        "responses": agents.OpenAIResponsesModel(MODEL, client),
        "litellm": LitellmModel(f"glm/{MODEL}", base_url=host.url, api_key=KEY),
    }[request.param]

    async def answer(**options):
        agent = agents.Agent(name="Forecaster", model=model, **options)
        if not stream:
            return (await agents.Runner.run(agent, QUESTION)).final_output
        result = agents.Runner.run_streamed(agent, QUESTION)
        async for _ in result.stream_events():
            pass
        return result.final_output

    yield lambda **options: run(answer(**options))
    run(client.close())


def test_a_tool_loop(answer, loop):
    assert answer(tools=[agents.function_tool(get_weather)]) == ANSWER
    loop.assert_replayed()


def test_structured_output(answer, json_output):
    assert answer(output_type=Forecast) == FORECAST
