import pytest
import smolagents

from tests.clients.weather import ANSWER, MODEL, QUESTION, STEPS, get_weather
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY


@pytest.fixture(params=["proxy", "litellm"])
def model(request, proxy, host):
    if request.param == "litellm":
        return smolagents.LiteLLMModel(f"glm/{MODEL}", api_base=host.url, api_key=KEY)
    return smolagents.OpenAIModel(MODEL, api_base=proxy.url, api_key=MASTER_KEY, client_kwargs={"max_retries": 0})


def test_a_tool_loop(model, loop, host, stream):
    agent = smolagents.ToolCallingAgent(
        [smolagents.tool(get_weather)], model, stream_outputs=stream, verbosity_level=-1
    )

    assert agent.run(QUESTION, max_steps=5) == ANSWER
    assert [step.error for step in agent.memory.steps[1:]] == [None] * (len(STEPS) + 1)
    # It retells its calls as text, so there is no id to give the reasoning back by.
    assert not any(message.keys() - {"role", "content"} for message in host.bodies[-1]["messages"])
