"""What memory adds to a request never makes it fail."""

import json

from litellm_glm.testing import Refusal, Turn
from tests.memory.turns import fresh_turn
from tests.support.samples import MESSAGES


def history_after(door, **kept):
    (call,) = door.ask(fresh_turn()).tool_calls
    door.host.reset()
    result = {"role": "tool", "tool_call_id": call["id"], "content": "ok"}
    return [*MESSAGES, {"role": "assistant", "tool_calls": [call], **kept}, result]


def test_reasoning_that_overflows_the_context_is_taken_out_for_one_more_ask(door):
    outcome = door.ask(Refusal(1261), Turn("Done."), messages=history_after(door))

    assert ["private thought" in json.dumps(body) for body in door.host.bodies] == [True, False]
    assert outcome.text == "Done."
    assert "messages: remembered turns left out, to fit the context" in outcome.report.request_changes


def test_an_overflow_of_the_clients_own_making_is_raised(door):
    assert "code 1261" in str(door.ask(Refusal(1261), messages=history_after(door)).error)
    assert door.host.request_count == 2
    door.host.reset()
    assert "code 1261" in str(door.ask(Refusal(1261)).error)
    assert door.host.request_count == 1
