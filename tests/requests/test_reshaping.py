"""A 400 is asked again only if another way to ask for thinking could cure it."""

import pytest

from litellm_glm.catalog.deltas import Delta
from litellm_glm.testing import Refusal, Turn

OFF, LOW = {"thinking": {"type": "disabled"}}, {"reasoning_effort": "low"}
NO_EFFORT = {"reasoning_effort": "none"}
pytestmark = pytest.mark.doors("sync", "async-stream")


def switches(host):
    return [{name: body[name] for name in ("thinking", "reasoning_effort") if name in body} for body in host.bodies]


@pytest.mark.parametrize(
    "name, said, sent",
    [
        ("zai", "Thinking mode cannot be disabled", [OFF, LOW]),
        ("zai", "该模型始终思考，不支持关闭思考", [OFF, LOW]),
        ("zai", "messages[2].reasoning_content is illegal", [OFF]),
        ("zai", "In thinking mode, reasoning_content must be passed back", [OFF]),
        ("zai", "tool_choice is not supported with thinking", [OFF]),
        ("zai", "推理服务参数错误", [OFF]),
        ("zai", "invalid arguments", [OFF]),
        ("generic", "invalid arguments", [OFF, NO_EFFORT]),
        ("generic", "unknown field `thinking`, expected one of `messages`, `tools`", [OFF, NO_EFFORT, LOW]),
        ("generic", "Thinking cannot be disabled", [OFF, LOW]),
        ("generic", "temperature is out of range", [OFF]),
    ],
)
def test_what_is_tried_before_a_refusal_is_raised(door, host, name, said, sent):
    host.play(name)
    error = door.ask(Refusal(None, said, 400), **OFF).error
    assert (error.status_code, switches(host)) == (400, sent) and said in str(error)


def test_a_reseller_that_refuses_thinking_gets_the_effort_alone(door, host):
    host.play("generic")

    def reseller(body):
        return Refusal(None, "invalid arguments", 400) if "thinking" in body else Turn("ok")

    outcome = door.ask(reseller, thinking={"type": "enabled"}, reasoning_effort="high", settings={"reasks": 0})

    assert (outcome.text, switches(host)[1:]) == ("ok", [{"reasoning_effort": "high"}])
    assert Delta.THINKING_REQUIRED not in outcome.report.deltas
    assert any("effort was sent alone" in change for change in outcome.report.request_changes)
