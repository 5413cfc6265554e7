"""The events of a stream on `/v1/responses`, as the openai SDK reads them."""

import openai

from litellm_glm.testing import Call, Turn
from tests.support.processes import MASTER_KEY


def test_a_calls_arguments_are_one_event(logging_proxy, host):
    calls = [Call("write", {"text": letter * 500}) for letter in "ab"]
    host.script(Turn(reasoning="Two files.", calls=calls))
    tools = [{"type": "function", "name": "write", "parameters": {"properties": {"text": {"type": "string"}}}}]
    with openai.OpenAI(base_url=logging_proxy.url, api_key=MASTER_KEY, max_retries=0) as client:
        events = list(client.responses.create(model="alone", input="Write.", tools=tools, stream=True))
    deltas = [event.delta for event in events if event.type == "response.function_call_arguments.delta"]
    assert deltas == [call.argument_text for call in calls]
    assert [event.sequence_number for event in events] == list(range(len(events)))
