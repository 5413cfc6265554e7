import dspy
import pytest

from tests.clients.weather import ANSWER, FORECAST, MODEL, QUESTION, get_weather
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY

dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)


class GLM(dspy.LM):
    """DSPy sends no tools and no schema to a model that is not in its catalogue."""

    supports_function_calling = supports_response_schema = True
    supported_params = frozenset({"tools", "tool_choice", "response_format"})


@pytest.fixture(params=["proxy", "litellm"])
def lm(request, proxy, host):
    if request.param == "litellm":
        return dspy.LM(f"glm/{MODEL}", engine="litellm", api_base=host.url, api_key=KEY, num_retries=0)
    return GLM(f"openai/{MODEL}", model_type="chat", api_base=proxy.url, api_key=MASTER_KEY, num_retries=0)


def test_a_tool_loop(lm, loop):
    with dspy.context(lm=lm, adapter=dspy.ChatAdapter(use_native_function_calling=True)):
        assert dspy.ReActV2("question -> answer", tools=[get_weather])(question=QUESTION).answer == ANSWER
    loop.assert_replayed()


def test_structured_output(lm, json_output):
    with dspy.context(lm=lm, adapter=dspy.JSONAdapter()):
        prediction = dspy.Predict("question -> city: str, degrees: int")(question=QUESTION)
    assert prediction.toDict() == FORECAST.model_dump()
