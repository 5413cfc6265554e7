"""Whose price a request is billed at."""

import logging
import subprocess
import sys

import httpx
import litellm
import pytest
from pytest import approx

import litellm_glm
from litellm_glm.core.usage import estimated_usage
from litellm_glm.plugin import prices
from litellm_glm.testing import DONE, Body, Events, Turn, completion
from tests.plugin.routes import BROKEN, COST, SOUND, USAGE, both_ways, every_route
from tests.plugin.test_parity import request_on
from tests.support.doors import sdk_target
from tests.support.processes import MASTER_KEY
from tests.support.samples import TOOLS

TOKENS = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
OWN_PRICE = {"input_cost_per_token": 1e-3, "cache_read_input_token_cost": 0.0, "output_cost_per_token": 2e-3}


@pytest.fixture
def cost_of(host, ledger):
    def cost(on, name, stream=False, usage=None, headers=None, **params):
        host.play("generic")
        usage, choice = TOKENS | (usage or {}), {"index": 0, "delta": {"content": "Hi"}, "finish_reason": "stop"}
        plain = Body(completion(content="Hi") | {"model": name, "usage": usage}, headers=headers or {})
        host.script(Events([{"model": name, "choices": [choice], "usage": usage}, DONE]) if stream else plain)
        ledger.renew()
        target = sdk_target(host, name, {"host": on})
        list(litellm.completion(**target, messages=ledger.messages, stream=stream, **params))
        return ledger.wait_for("success")["cost"]

    return cost


def at(row):
    return approx(200 * row[prices.INPUT] + 800 * row.get(prices.CACHED, row[prices.INPUT]) + 100 * row[prices.OUTPUT])


@both_ways
def test_the_order_of_prices(cost_of, stream):
    name, charged = "zai-org/GLM-4.7", {"cost": 0.5}

    # Another name: older versions of LiteLLM remember a call's own price for the model.
    assert cost_of("together", "zai-org/GLM-4.5-Air-FP8", stream, charged, **OWN_PRICE) == at(OWN_PRICE)
    assert cost_of("together", name, stream, charged) == 0.5
    assert cost_of("together", name, stream) == at(litellm.model_cost[f"together_ai/{name}"])
    assert cost_of("vllm", name, stream) == 0
    assert cost_of("generic", name, stream) == at(litellm.model_cost["zai/glm-4.7"])


def test_a_charge_of_nothing_is_a_charge(cost_of):
    assert cost_of("openrouter", "z-ai/glm-5.2", usage={"cost": 0}) == 0


def test_a_litellm_gateway_states_its_charge_in_a_header(cost_of):
    assert cost_of("generic", "glm-5.2", headers={"x-litellm-response-cost": "0.25"}) == 0.25


def test_a_price_that_the_user_registered_is_their_own(cost_of):
    litellm.register_model({"glm/glm-5.2-int4": OWN_PRICE | {"litellm_provider": "glm", "mode": "chat"}})

    assert cost_of("vllm", "glm-5.2-int4", usage={"cost": 0.5}) == at(OWN_PRICE)


def test_our_cached_price_fills_a_gap_in_litellms_list(cost_of):
    assert cost_of("zai", "glm-4.5-air") == approx((200 * 0.2 + 800 * 0.03 + 100 * 1.1) / 1e6)


def test_the_operators_discount_applies(cost_of, monkeypatch):
    monkeypatch.setattr(litellm, "cost_discount_config", {"glm": 0.5})

    assert cost_of("zai", "glm-5.2") == approx(COST / 2)


@pytest.mark.parametrize(("on", "warnings"), [("zai", 0), ("vllm", 0), ("openrouter", 1)])
def test_an_estimate_is_called_one_once(cost_of, caplog, on, warnings):
    with caplog.at_level(logging.WARNING, "litellm_glm"):
        cost_of(on, "glm-5.1")
        cost_of(on, "glm-5.1")

    assert caplog.text.count("is an estimate") == warnings
    assert "priced at $0" not in caplog.text


def test_the_hosts_own_output_cap_is_kept_to(cost_of, host):
    name = "accounts/fireworks/models/glm-4p5"
    cost_of("fireworks", name, max_tokens=100_000)

    assert host.bodies[0]["max_tokens"] == litellm.model_cost[f"fireworks_ai/{name}"]["max_output_tokens"] < 100_000


@every_route
@both_ways
def test_token_limits_count_a_wasted_ask_and_the_client_is_not_shown_it(gateway, ledger, route, stream):
    answer = gateway.ask(route, BROKEN, SOUND, stream=stream, history=ledger.messages)

    assert (answer.tokens, ledger.wait_for("success")["limited"]) == ((1000, 800, 100), 2200)


@both_ways
@pytest.mark.parametrize("route", ["gemini", "completions"])
def test_the_other_routes_bill_a_wasted_ask_too(logging_proxy, host, ledger, route, stream):
    host.script(BROKEN if route == "gemini" else Turn(usage=USAGE), SOUND)
    path, body = request_on(route, "alone", ledger.mark, stream)
    headers = {"authorization": f"Bearer {MASTER_KEY}"}

    httpx.post(logging_proxy.url + path, json=body, headers=headers, timeout=60)

    assert ledger.wait_for("success")["cost"] == approx(2 * COST)


def test_a_cache_hit_claims_no_asks(host, ledger, monkeypatch):
    monkeypatch.setattr(litellm, "cache", litellm.Cache())
    host.script(BROKEN, SOUND)

    responses = [litellm.completion(**sdk_target(host), messages=ledger.messages, tools=TOOLS) for _ in range(2)]

    assert [litellm_glm.report(response).asks for response in responses] == [2, 0]


RELOAD = """
import litellm, litellm_glm
from litellm.litellm_core_utils.get_model_cost_map import GetModelCostMap, adopt_model_cost_map
from litellm_glm.testing import SimulatedHost, Turn, Usage
litellm_glm.register()
listed = GetModelCostMap.load_local_model_cost_map()
listed["zai/glm-5.2"] |= dict(input_cost_per_token=1.0, output_cost_per_token=2.0)
adopt_model_cost_map(listed)
with SimulatedHost(Turn("Hi", usage=Usage(10, 1))) as host:
    request = dict(api_base=host.url, api_key="made-up", model_info=dict(glm=dict(host="zai")))
    response = litellm.completion("glm/glm-5.2", [dict(role="user", content="Hello")], **request)
print(response._hidden_params["response_cost"], litellm.get_model_info("glm/glm-5.2")["input_cost_per_token"])
"""


def test_a_reloaded_price_list_takes_effect():
    done = subprocess.run([sys.executable, "-c", RELOAD], capture_output=True, text=True)

    assert done.stdout.split() == ["12.0", "1.0"], done.stderr


def test_an_estimate_does_not_take_an_image_for_text():
    sent = b'{"url":"data:image/png;base64,' + b"QUJD" * 100_000 + b'"}'
    assert 1600 < estimated_usage(sent, 0).tokens["prompt_tokens"] < 1620
