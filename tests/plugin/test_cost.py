"""The cost that LiteLLM logs, and what it knows of each model."""

import logging
import warnings

import litellm
import pytest
from pytest import approx

from litellm_glm.catalog.models import MODELS
from litellm_glm.testing import Refusal, Turn
from tests.plugin.routes import BROKEN, COST, PEER_COST, SOUND, USAGE, both_ways, every_route, through
from tests.support.doors import deployment, sdk_target
from tests.support.samples import MESSAGES, TOOLS


def logged(gateway, ledger, route, *replies, status="success", **request):
    answer = gateway.ask(route, *replies, history=ledger.messages, **request)
    entry = ledger.wait_for(status)
    if gateway.kind == "proxy" and status == "success" and not request["stream"]:
        assert float(answer.headers["x-litellm-response-cost"]) == approx(entry["cost"])
    return entry


@through("proxy", "router", "sdk", "sync")
@every_route
@both_ways
@pytest.mark.parametrize("replies", [[SOUND], [BROKEN, SOUND]], ids=["one ask", "two asks"])
def test_every_ask_is_billed_once(gateway, ledger, route, stream, replies):
    entry = logged(gateway, ledger, route, *replies, stream=stream)

    assert (entry["cost"], entry["tokens"]) == (approx(COST * len(replies)), [1000 * len(replies), 100 * len(replies)])
    breakdown = entry["logged"]["cost_breakdown"]
    parts = [breakdown["input_cost"], breakdown["output_cost"], *breakdown.get("additional_costs", {}).values()]
    assert sum(parts) == approx(breakdown["total_cost"]) == entry["cost"]
    assert entry["report"]["asks"] == len(replies)


@through("proxy", "sdk")
@every_route
@both_ways
def test_a_failed_request_is_billed(gateway, ledger, route, stream):
    entry = logged(gateway, ledger, route, BROKEN, stream=stream, status="failure")

    assert (entry["cost"], entry["tokens"]) == (approx(2 * COST), [2000, 200])
    assert entry["report"]["deltas"] == ["arguments_invalid"]


@every_route
@both_ways
@pytest.mark.parametrize("broken", [BROKEN, Turn(calls=BROKEN.calls, usage=USAGE)], ids=["reasoned", "silent"])
def test_the_proxy_adds_wasted_asks_to_the_fallbacks_cost_once(gateway, ledger, route, stream, broken):
    entry = logged(gateway, ledger, route, broken, stream=stream, model="then-claude")

    assert (entry["cost"], entry["report"]) == (approx(2 * COST + PEER_COST), None)
    assert entry["tokens"] in ([30, 10], [2030, 210]), "LiteLLM adds the failed attempt's tokens on some paths"


@both_ways
@pytest.mark.parametrize("group", ["retried", "then-glm"])
def test_the_proxy_bills_a_second_attempt_on_glm_once(gateway, ledger, stream, group):
    silent = Turn(calls=BROKEN.calls, usage=USAGE)

    entry = logged(gateway, ledger, "chat", silent, silent, silent, SOUND, stream=stream, model=group)

    assert (entry["cost"], entry["report"]["asks"]) == (approx(4 * COST), 2)


@both_ways
def test_a_router_logs_each_attempt_with_its_own_cost(router, host, peers, ledger, stream):
    host.script(BROKEN)

    list(router.completion(model="then-gpt", messages=ledger.messages, tools=TOOLS, stream=stream))

    assert ledger.wait_for("failure")["cost"] == approx(2 * COST)
    assert (ledger.wait_for("success")["cost"], ledger.wait_for("success")["report"]) == (approx(PEER_COST), None)


def test_a_refusal_costs_nothing(gateway, ledger):
    assert logged(gateway, ledger, "chat", Refusal(1302), stream=False, status="failure")["cost"] == 0


@through("proxy", "router")
@both_ways
@pytest.mark.parametrize(
    ("group", "cost"),
    [("own-price", 200 * 1e-3 + 100 * 2e-3), ("glm/glm-4.6", (200 * 0.6 + 800 * 0.11 + 100 * 2.2) / 1e6)],
)
def test_a_deployments_own_price_and_a_wildcards_model_set_the_cost(gateway, ledger, stream, group, cost):
    assert logged(gateway, ledger, "chat", BROKEN, SOUND, stream=stream, model=group)["cost"] == approx(2 * cost)


@both_ways
@pytest.mark.parametrize("name", ["z-ai/glm-5.2", "zai-org/GLM-5.2", "zai-org/GLM-5.2-FP8", "GLM-5.2"])
def test_another_hosts_name_has_the_models_price(host, ledger, stream, name):
    host.play("generic")
    host.script(SOUND)

    list(litellm.completion(**sdk_target(host, name), messages=ledger.messages, stream=stream))

    assert ledger.wait_for("success")["cost"] == approx(COST)


@both_ways
def test_the_model_that_answered_sets_the_price(host, ledger, stream):
    host.play("zai-coding")
    host.script(SOUND)

    list(litellm.completion(**sdk_target(host, "glm-4.7"), messages=ledger.messages, stream=stream))

    assert ledger.wait_for("success")["cost"] == approx((200 * 0.15 + 800 * 0.03 + 100 * 0.5) / 1e6)


def test_a_router_does_not_zero_the_price_of_a_name_that_it_registers(host):
    host.play("generic")
    host.script(SOUND)
    router = litellm.Router([deployment(host, "glm-5.2-awq", name="quantised")])
    try:
        assert router.completion("quantised", MESSAGES)._hidden_params["response_cost"] == approx(COST)
    finally:
        router.discard()


def test_a_response_can_be_priced_later(host):
    host.script(SOUND)
    response = litellm.completion(**sdk_target(host), messages=MESSAGES)
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(litellm.completion(**sdk_target(host), messages=MESSAGES, **options))

    assert response.model == "glm/glm-5.2"
    for each in (response, litellm.ModelResponse(**response.model_dump()), litellm.stream_chunk_builder(chunks)):
        assert litellm.completion_cost(each) == approx(COST)


def test_an_unknown_model_works_with_one_warning(host, caplog):
    host.play("generic")
    host.script(SOUND)

    with caplog.at_level(logging.WARNING, "litellm_glm"):
        responses = [litellm.completion(**sdk_target(host, "house-model"), messages=MESSAGES) for _ in range(2)]

    assert [response._hidden_params["response_cost"] for response in responses] == [None, None]
    assert caplog.text.count("No price is known for 'glm/house-model'") == 1


def test_a_failure_prints_no_deprecation_warning(host):
    host.script(BROKEN)

    with warnings.catch_warnings(record=True) as caught, pytest.raises(litellm.BadGatewayError):
        warnings.simplefilter("always")
        litellm.completion(**sdk_target(host), messages=MESSAGES, tools=TOOLS)

    assert [str(each.message) for each in caught if "Pydantic" in each.category.__name__] == []


@pytest.mark.parametrize("name", MODELS)
def test_litellm_knows_each_model(name):
    model, info = MODELS[name], litellm.get_model_info(f"glm/{name}")

    assert (info["max_input_tokens"], info["max_output_tokens"]) == (model.context, model.max_output)
    assert litellm.supports_vision(f"glm/{name}") == model.vision
    assert litellm.supports_function_calling(f"glm/{name}") and litellm.supports_response_schema(f"glm/{name}")
    assert litellm.supports_reasoning(f"glm/{name}") == (model.thinking != "none")


def test_nothing_that_zai_has_is_missing():
    for key in [key for key in litellm.model_cost if key.startswith("zai/")]:
        ours = key.replace("zai/", "glm/", 1)
        assert litellm.get_model_info(ours)["input_cost_per_token"] is not None
        assert set(litellm.get_supported_openai_params(key)) <= set(litellm.get_supported_openai_params(ours))
