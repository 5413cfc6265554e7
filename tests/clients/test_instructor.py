import instructor
import openai
import pytest
from pydantic import model_validator

from tests.clients.weather import FORECAST, MODEL, QUESTION, Forecast
from tests.support.processes import MASTER_KEY

ASK = [{"role": "user", "content": QUESTION}]


@pytest.fixture
def client(proxy):
    with openai.OpenAI(base_url=proxy.url, api_key=MASTER_KEY, max_retries=0) as client:
        yield client


def extract(client, mode, shape=Forecast, retries=0):
    asking = instructor.from_openai(client, mode=mode)
    return asking.create(model=MODEL, messages=list(ASK), response_model=shape, max_retries=retries).model_dump()


def test_output_through_a_tool(client, tool_output):
    assert extract(client, instructor.Mode.TOOLS) == FORECAST.model_dump()


def test_output_by_schema(client, json_output):
    assert extract(client, instructor.Mode.JSON_SCHEMA) == FORECAST.model_dump()


def test_its_loop_of_corrections(client, tool_output, host):
    """Instructor's only tool loop: a failed validation goes back as the call's result."""

    class Checked(Forecast):
        @model_validator(mode="after")
        def refuse_the_first(self):
            if host.bodies[-1]["messages"][-1]["role"] != "tool":
                raise ValueError("Look again.")
            return self

    assert extract(client, instructor.Mode.TOOLS, Checked, retries=2) == FORECAST.model_dump()
    tool_output.assert_replayed()
