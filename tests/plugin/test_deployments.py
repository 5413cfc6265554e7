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
        deployment(running_host, name="inside", model_info={"glm": {"host": "vllm"}}),
        deployment(running_host, name="beside") | {"glm": {"host": "vllm"}},
        deployment(running_host, name="unindented") | {"model_info": {"glm": None, "reasks": 2}},
        deployment(running_host, name="miscased") | {"model_info": {"GLM": {"host": "vllm"}}},
        deployment(running_host, name="foreign", custom_llm_provider="openai"),
        deployment(running_host, "*", name="glm/*"),
        deployment(running_host, "*", name="team/*"),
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
    assert [body["top_p"] for body in host.bodies if "messages" in body] == [0.125]


@pytest.mark.parametrize("route", [*ROUTES, "health"])
@pytest.mark.parametrize("model", ["misspelt", "misplaced", "inside", "beside", "unindented", "miscased"])
def test_bad_settings_are_logged_once_at_the_start_and_fail_every_route(client, host, route, model):
    line = f"The deployment '{model}' cannot serve requests"
    assert client.log.read_text().count(line) == 1

    response = ask(client, route, model)

    assert response.is_error and "Bad glm settings" in response.text and host.request_count == 0
    assert client.log.read_text().count(line) == 1


def test_a_client_cannot_have_a_sound_deployment_logged_as_bad(client):
    assert ask(client, "chat", "sound", glm={"host": "vllm"}).status_code == 400
    assert "'sound' cannot serve" not in client.log.read_text()


def test_the_health_check_of_another_provider_is_left_alone(client, host):
    ask(client, "health", "foreign")

    assert host.bodies and "glm_health_check" not in host.bodies[0]


@pytest.mark.parametrize(("path", "field"), [("embeddings", "input"), ("images/generations", "prompt")])
def test_what_is_not_chat_is_the_clients_fault(client, path, field):
    assert client.post(f"/v1/{path}", json={"model": "sound", field: "Hello"}).status_code == 400


def test_a_client_cannot_pass_for_a_health_check(client, host):
    host.script(Turn("Let me look.", calls=[Call("run_tests")]))

    response = ask(client, "chat", "sound", glm_health_check={"glm": {"preamble": "keep"}})

    assert response.json()["choices"][0]["message"].get("content") is None


def test_a_wildcard_is_listed_and_healthy(client, host):
    host.script(SOUND)

    assert {"glm/glm-5.2", "glm/glm-4.7", "team/glm-5.2"} <= {
        model["id"] for model in client.get("/v1/models").json()["data"]
    }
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
    assert {name: host.bodies[-1].get(name) for name in sent} == sent
