import pytest

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.catalog.models import MODELS
from litellm_glm.testing import CHARACTERS, Refusal, Turn
from litellm_glm.testing.generation import generate
from litellm_glm.testing.rules import refusal_for, serving_model
from tests.requests.lowering import lower

DISABLED = {"type": "disabled"}
WAYS_OFF = [{"reasoning_effort": "none"}, {"thinking": DISABLED}, {"extra_body": {"thinking": DISABLED}}]
LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")
THOUGHTFUL = Turn("ok", reasoning="Hm.")


def effort_in(body):
    template = body.get("chat_template_kwargs") or body.get("chat_template_args", {})
    inside = template.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
    return inside or body.get("reasoning_effort")


def answer_to(body, host):
    character = CHARACTERS[host]
    assert refusal_for(body, character) is None, body
    model = serving_model(body, character)
    return generate(THOUGHTFUL, body, character, model), model


@pytest.mark.parametrize("host", HOSTS)
def test_off_is_off_or_the_lowest_effort(host):
    for name in MODELS:
        for way in WAYS_OFF:
            body = lower(host, name, **way).body
            turn, model = answer_to(body, host)
            assert turn.text == "ok", body
            cannot_stop = model.thinking == "always" or (host == "bedrock" and model.thinking != "none")
            assert effort_in(body) == "low" if cannot_stop else not turn.reasoning, body


@pytest.mark.parametrize("host", HOSTS)
def test_every_level_is_accepted_and_thinks(host):
    for name in MODELS:
        for level in LEVELS:
            turn, model = answer_to(lower(host, name, reasoning_effort=level).body, host)
            assert bool(turn.reasoning) == (model.thinking != "none"), (name, level)


@pytest.mark.parametrize("host", HOSTS)
def test_nothing_is_sent_unless_asked_for(host):
    assert lower(host, reasoning_effort="default").without() == {}


@pytest.mark.parametrize(
    "host, model, sent",
    [
        ("zai", "glm-5.2", LEVELS),
        ("zai", "glm-5.3", ("low", "low", "high", "high", "max", "max")),
        ("zai", "glm-6", ("low", "low", "high", "high", "max", "max")),
        ("zai", "glm-4.7", (None,) * 6),
        ("zai-coding", "glm-4.7", ("low", "low", "high", "high", "max", "max")),
        ("vllm", "zai-org/GLM-5.2", ("high", "high", "high", "high", "max", "max")),
        ("generic", "zai-org/GLM-5.2", ("high", "high", "high", "high", "max", "max")),
        ("openrouter", "z-ai/glm-5.2", ("high", "high", "high", "high", "xhigh", "xhigh")),
    ],
)
def test_levels_are_folded(host, model, sent):
    for level, wanted in zip(LEVELS, sent, strict=True):
        lowered = lower(host, model, reasoning_effort=level)
        assert effort_in(lowered.body) == wanted
        change = f"reasoning_effort: {level} " + (f"sent as {wanted}" if wanted else "dropped")
        assert lowered.changes == ([] if wanted == level else [change])


@pytest.mark.parametrize(
    "given, effort",
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "low"),
        ({"thinking": {"type": "enabled", "budget_tokens": 10_000}}, "high"),
        ({"thinking": {"type": "enabled", "budget_tokens": 32_000}}, "max"),
        ({"thinking": {"type": "adaptive"}}, None),
        ({"thinking": {"type": "adaptive"}, "output_config": {"effort": "medium"}}, "high"),
        ({"thinking": DISABLED, "reasoning_effort": "max"}, "low"),
        ({"thinking": False}, "low"),
        ({"reasoning_effort": "disable"}, "low"),
        ({"reasoning_effort": {"effort": "low", "summary": "auto"}}, "low"),
        ({"reasoning": {"effort": "low"}}, "low"),
        ({"reasoning": {"enabled": False}}, "low"),
        ({"extra_body": {"reasoning_effort": "medium"}}, "high"),
    ],
    ids=str,
)
def test_other_ways_to_ask(given, effort):
    body = lower("zai", "glm-5.3", **given).body
    assert (effort_in(body), refusal_for(body, CHARACTERS["zai"])) == (effort, None)


@pytest.mark.parametrize("host", ["openrouter", "together", "generic"])
def test_a_hosts_own_reasoning_object_passes(host):
    given = {"reasoning": {"enabled": False}}
    assert lower(host, **given).without() == given


@pytest.mark.parametrize(
    "host, sent",
    [
        ("zai", {"thinking": {"type": "enabled", "clear_thinking": False}}),
        ("vllm", {"chat_template_kwargs": {"enable_thinking": True, "clear_thinking": False}}),
        ("together", {"reasoning": {"enabled": True}, "chat_template_kwargs": {"clear_thinking": False}}),
        ("fireworks", {"reasoning_history": "preserved"}),
        ("cerebras", {"clear_thinking": False}),
        ("ollama", {}),
    ],
)
def test_clear_thinking_is_sent_or_reported(host, sent):
    lowered = lower(host, thinking={"type": "enabled", "clear_thinking": False})
    assert (lowered.without(), lowered.changes) == (sent, [] if sent else ["thinking: clear_thinking dropped"])


def test_the_callers_template_arguments_join_ours():
    body = lower("vllm", reasoning_effort="none", extra_body={"chat_template_kwargs": {"mine": 1}}).body
    assert body["chat_template_kwargs"] == {"enable_thinking": False, "mine": 1}


def test_off_also_lowers_the_effort_of_a_model_with_an_unknown_name():
    sent = lower("vllm", "default", reasoning_effort="none").body["chat_template_kwargs"]
    assert sent == {"enable_thinking": False, "reasoning_effort": "low"}


def test_a_host_that_cannot_stop_thinking_is_asked_once_more(door, host):
    refusal = Refusal(1210, "Thinking cannot be disabled on this model")

    assert door.ask(refusal, THOUGHTFUL, reasoning_effort="none", settings={"reasks": 0}).text == "ok"
    assert [(body.get("thinking"), effort_in(body)) for body in host.bodies] == [(DISABLED, None), (None, "low")]

    assert door.ask(refusal, reasoning_effort="none").error.status_code == 400
    assert host.request_count == 4
