import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from tests.clients.weather import ANSWER, FORECAST, MODEL, QUESTION, Forecast, get_weather
from tests.support.processes import MASTER_KEY


@pytest.fixture
def model(proxy, stream):
    return ChatOpenAI(model=MODEL, base_url=proxy.url, api_key=MASTER_KEY, max_retries=0, streaming=stream)


def test_a_tool_loop(model, loop):
    state = create_agent(model, [get_weather]).invoke({"messages": [("user", QUESTION)]})
    assert state["messages"][-1].text == ANSWER
    loop.assert_replayed()


def test_structured_output(model, json_output):
    assert model.with_structured_output(Forecast).invoke(QUESTION) == FORECAST


def test_output_through_a_tool(model, tool_output):
    assert model.with_structured_output(Forecast, method="function_calling").invoke(QUESTION) == FORECAST
