"""Each row against the simulated host's own account of that host."""

import math

import pytest

from litellm_glm.catalog.hosts import HOSTS, host_at
from litellm_glm.catalog.models import MODELS, UNKNOWN, model_for
from litellm_glm.errors import InvalidRequest
from litellm_glm.testing import CHARACTERS, Call, Turn
from litellm_glm.testing.rules import refusal_for
from tests.requests.lowering import PLACE, as_schema, call, calling, lower, named, result, taking, text, user
from tests.support.samples import TOOLS

UNRULY = {
    "messages": [
        {"role": "developer", "content": [text("Be brief.")], "name": "operator"},
        calling(
            call("a", "fs.read", '{"path":') | {"index": 0},
            call("b", ""),
            reasoning_content="Mine.",
            reasoning="Mine.",
            provider_specific_fields={"x": 1},
        ),
        result("b", [text("ok")]),
        result("a") | {"cache_control": {"type": "ephemeral"}},
    ],
    "tools": [taking(PLACE, "fs.read", strict=True), {"type": "function", "function": {"name": "ping"}}, *TOOLS],
    "tool_choice": named("run_tests"),
    "parallel_tool_calls": False,
    "response_format": as_schema(PLACE, strict=True),
    "temperature": 1.7000000000000002,
    "top_p": 0,
    "max_completion_tokens": 900_000,
    "stop": [f"<end{at}>" for at in range(6)],
    "user": "bob",
    "seed": 1,
    "store": False,
    "prompt_cache_key": "k",
    "top_k": 40,
    "thinking": {"type": "enabled", "budget_tokens": 2048, "clear_thinking": False},
    "reasoning_effort": "medium",
}


def test_every_row_has_a_character():
    assert HOSTS.keys() == CHARACTERS.keys()


@pytest.mark.doors("sync", "async-stream", "wrap-stream")
@pytest.mark.parametrize("name", HOSTS)
def test_an_unruly_request_is_accepted_at_once(door, host, name):
    host.play(name)
    request = UNRULY | ({"top_k": None} if door.name.startswith("wrap") else {})  # there it would be `extra_body`

    outcome = door.ask(Turn(reasoning="Test it.", calls=[Call("run_tests")]), **request)

    assert (outcome.calls, outcome.reasoning, host.request_count) == ([("run_tests", {})], "Test it.", 1)
    replayed = host.bodies[0]["messages"][2]
    read = host.character.reasoning_in
    assert ("Mine." in [replayed.get(field) for field in read]) == bool(read)


@pytest.mark.parametrize("name", HOSTS)
def test_it_is_accepted_for_every_model(name):
    for model in MODELS:
        for stream in (False, True):
            assert refusal_for(lower(name, model, stream=stream, **UNRULY).body, CHARACTERS[name]) is None, model


@pytest.mark.parametrize("name", HOSTS)
def test_vendor_fields_go_to_the_vendor_only(name):
    sent = lower(name, stream=True, tools=TOOLS, user="customer-17").body.keys() & {
        "tool_stream",
        "user_id",
        "thinking",
    }
    assert sent == ({"tool_stream", "user_id"} if CHARACTERS[name].vendor else set())


@pytest.mark.parametrize("name", HOSTS)
def test_a_row_trusts_only_what_the_host_honours(name):
    row, character = HOSTS[name], CHARACTERS[name]
    assert not row.enforces_choice or row.tool_choices <= set(character.honours_choices)
    assert not row.json_schema or character.honours_schema
    assert {"function", *(row.tool_types or ())} == set(character.tool_types)
    assert ("n" in row.fields) == (character.honours_n or name == "generic")


def test_only_a_server_that_you_run_is_your_own_hardware():
    assert {name for name, row in HOSTS.items() if row.own_hardware} == {"vllm", "sglang", "ollama", "llamacpp"}
    assert host_at("http://gpu-box:11434/v1").own_hardware and not host_at("https://ollama.com/v1").own_hardware


def test_the_model_name_is_sent_as_given():
    assert lower("vllm", "zai-org/GLM-5.2-FP8", messages=[user("Hi")]).body["model"] == "zai-org/GLM-5.2-FP8"


@pytest.mark.parametrize(
    "address, name",
    [
        *[(row.address, name) for name, row in HOSTS.items() if row.needs_key and row.address],
        ("https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1", "bedrock"),
        ("https://bedrock-mantle.us-east-1.api.aws/v1", "bedrock-mantle"),
        ("https://api.cloudflare.com/client/v4/accounts/1234/ai/v1", "cloudflare"),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", "alibaba"),
        ("https://bedrock-runtime.eu-west-1.amazonaws.com.example.com/v1", "generic"),
        ("https://API.Z.AI:443/api/coding/paas/v4/", "zai-coding"),
        ("https://api.together.ai/v1", "together"),
        ("http://gpu-box:11434/v1", "ollama"),
        ("http://localhost:8000/v1", "generic"),
        ("https://api.z.ai.example.com/api/paas/v4", "generic"),
        ("https://api.z.ai@example.com/api/paas/v4", "generic"),
        ("https://example.com/api.z.ai/api/coding/paas/v4", "generic"),
    ],
)
def test_the_host_is_inferred_from_the_address(address, name):
    assert host_at(address).name == name


@pytest.mark.parametrize(
    "name, family",
    [
        *[(name.upper(), name) for name in MODELS],
        ("z-ai/glm-4.5", "glm-4.5"),
        ("zai-org/GLM-4.5-Air-FP8", "glm-4.5-air"),
        ("accounts/fireworks/models/glm-4p5v", "glm-4.5v"),
        ("zai-glm-4.7", "glm-4.7"),
        ("z-ai/glm4.7", "glm-4.7"),
        ("glm-4-7-251222", "glm-4.7"),
        ("glm-4.7-flash:q4_K_M", "glm-4.7-flash"),
    ],
)
def test_the_model_is_recognised_inside_a_name(name, family):
    assert model_for(name) is MODELS[family]


@pytest.mark.parametrize("name", ["glm-5.5", "glm-5.10", "glm-5.2v", "glm-6", "default"])
def test_a_new_model_is_not_taken_for_an_old_one(name):
    assert model_for(name) is UNKNOWN


def test_an_unlisted_variant_behaves_like_its_family_and_has_no_price():
    model = model_for("glm-5.3-fast")
    assert (model.thinking, model.price) == ("always", None)


@pytest.mark.parametrize("name", HOSTS)
def test_a_cache_key_reaches_only_the_hosts_that_route_by_it(name):
    hints = {"prompt_cache_key": "conversation", "service_tier": "priority"}
    assert lower(name, **hints).without() == (hints if name in ("openrouter", "fireworks") else {})


@pytest.mark.parametrize(
    "given, name",
    [
        ({"presence_penalty": math.inf}, "presence_penalty"),
        ({"logit_bias": {"1": -math.inf}}, "logit_bias"),
        ({"extra_body": {"min_p": math.nan}}, "min_p"),
    ],
)
def test_a_number_that_json_lacks_is_refused_by_name(given, name):
    with pytest.raises(InvalidRequest, match=name):
        lower("vllm", **given)
