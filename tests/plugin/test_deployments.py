"""Every route of the proxy reads a deployment's settings, and bad ones do not go unnoticed."""

import httpx
import litellm
import pytest

from litellm_glm.testing import Call, Turn
from tests.plugin.routes import SOUND
from tests.plugin.test_parity import request_on
from tests.support.doors import deployment
from tests.support.processes import MASTER_KEY, proxy_process

ROUTES = ["chat", "completions", "messages", "responses", "gemini"]


@pytest.fixture(scope="module")
def client(running_host, tmp_path_factory):
    # Only for a host that is not Z.ai is a top_p of three decimals sent as it is.
    running_host.play("generic")
    on_vllm = deployment(running_host, settings={"host": "vllm"}, name="on-vllm", top_p=0.125)
    running_host.play("zai")
    on_vllm["model_info"]["mode"] = "chat"
    models = [
        on_vllm,
        deployment(running_host, name="sound"),
        deployment(running_host, settings={"preambel": "keep"}, name="misspelt"),
        deployment(running_host, name="misplaced", glm={"preamble": "keep"}),
        deployment(running_host, "*", name="glm/*"),
    ]
    config = {"model_list": models, "router_settings": {"num_retries": 0, "disable_cooldowns": True}}
    with (
        proxy_process(config, tmp_path_factory.mktemp("proxy")) as proxy,
        httpx.Client(base_url=proxy.url, headers={"authorization": f"Bearer {MASTER_KEY}"}, timeout=60) as client,
    ):
        client.log = proxy.log
        yield client


def ask(client, route, model, **fields):
    if route == "health":
        return client.get("/health", params={"model": model})
    path, body = request_on(route, model, "Go.", stream=False)
    return client.post(path, json=body | fields)


@pytest.mark.parametrize("route", [*ROUTES, "health"])
def test_every_route_reads_the_settings(client, host, route):
    host.play("generic")
    fields = {"generationConfig": {"topP": 0.125}} if route == "gemini" else {}

    assert ask(client, route, "on-vllm", **fields).status_code == 200
    assert [body["top_p"] for body in host.bodies] == [0.125]


@pytest.mark.parametrize("route", [*ROUTES, "health"])
@pytest.mark.parametrize(("model", "words"), [("misspelt", "is not a setting"), ("misplaced", "under model_info")])
def test_bad_settings_fail_every_route_and_are_logged_once(client, host, route, model, words):
    response = ask(client, route, model)

    assert response.is_error and words in response.text and host.request_count == 0
    lines = client.log.read_text().splitlines()
    assert len([line for line in lines if "deployment cannot serve requests" in line and words in line]) == 1


def test_a_client_cannot_pass_for_a_health_check(client, host):
    host.script(Turn("Let me look.", calls=[Call("run_tests")]))

    response = ask(client, "chat", "sound", glm_health_check={"glm": {"preamble": "keep"}})

    assert response.json()["choices"][0]["message"].get("content") is None


def test_a_wildcard_is_listed_and_healthy(client, host):
    host.script(SOUND)

    assert {"glm/glm-5.2", "glm/glm-4.7"} <= {model["id"] for model in client.get("/v1/models").json()["data"]}
    assert ask(client, "health", "glm/*").json()["healthy_count"] == 1


def test_the_sdk_knows_the_provider():
    assert "glm/glm-5.2" in litellm.get_valid_models(custom_llm_provider="glm")
    assert litellm.get_optional_params("glm-5.2", custom_llm_provider="glm", reasoning_effort="low")["reasoning_effort"]


@pytest.mark.parametrize(
    ("config", "sent"),
    [
        ({"topK": 40}, {"top_k": 40}),
        (
            {"thinkingConfig": {"thinkingLevel": "HIGH"}},
            {"chat_template_kwargs": {"enable_thinking": True, "reasoning_effort": "high"}},
        ),
    ],
)
def test_geminis_options_reach_a_host_that_takes_them(client, host, config, sent):
    host.play("generic")

    assert ask(client, "gemini", "on-vllm", generationConfig=config).status_code == 200
    assert {name: host.bodies[0].get(name) for name in sent} == sent
