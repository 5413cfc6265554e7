"""Fields beside the answer that LiteLLM's own types would refuse."""

import litellm
import pytest

from litellm_glm.testing import Body, completion
from tests.support.doors import sdk_target
from tests.support.samples import MESSAGES


def test_an_annotation_that_openai_lacks_is_delivered(host):
    annotations = [{"type": "file", "file": {"name": "a.pdf"}}]
    host.script(Body(completion(content="Hi", annotations=annotations)))
    assert litellm.completion(**sdk_target(host), messages=MESSAGES).choices[0].message.annotations == annotations


@pytest.mark.parametrize(("given", "delivered"), [(-1, -1), (None, -9999)])
def test_a_sparse_log_probability_is_filled_in(host, given, delivered):
    body = completion(content="Hi")
    body["choices"][0]["logprobs"] = {"content": [{"token": "Hi", "logprob": given}]}
    host.script(Body(body))
    (token,) = litellm.completion(**sdk_target(host), messages=MESSAGES).choices[0].logprobs.content
    assert (token.logprob, token.top_logprobs) == (delivered, [])
