"""Registration, the wrappers around LiteLLM, and LiteLLM's own features on `glm/*`."""

import ssl
import subprocess
import sys

import httpx
import litellm
import openai
import pytest
from litellm.llms.custom_httpx.http_handler import HTTPHandler

import litellm_glm
from litellm_glm.plugin import transport
from litellm_glm.testing import DROP, Call, Turn
from tests.plugin.routes import SOUND
from tests.support.doors import SDK, sdk_target
from tests.support.processes import MASTER_KEY
from tests.support.samples import KEY, MESSAGES, TOOLS


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_importing_the_package_imports_no_framework():
    assert python("import litellm_glm, sys; print({'litellm', 'openai'} & sys.modules.keys())").stdout == "set()\n"


def test_registering_again_changes_nothing():
    def state():
        return [litellm.custom_provider_map[:], litellm.callbacks[:], litellm.main.completion]

    litellm_glm.register()
    before = state()
    litellm_glm.register()

    assert litellm_glm.handler is litellm.custom_provider_map[-1]["custom_handler"]
    assert state() == before


def test_other_providers_get_what_litellm_alone_gives_them(host, peers):
    host.script(SOUND)
    zai = {"model": "zai/glm-5.2", "api_base": host.url, "api_key": KEY}

    with pytest.raises(litellm.UnsupportedParamsError):
        litellm.completion(**zai, messages=MESSAGES, seed=1)
    assert not hasattr(litellm.responses(**zai, input="Hello").output[0], "summary")
    stream = litellm.responses(**zai, input="Hello", stream=True)
    assert type(stream).__module__.startswith("litellm.")
    assert list(stream)[-1].type == "response.completed"


@pytest.mark.doors(*SDK, "proxy")
def test_parameters_that_litellm_would_refuse_reach_us(door, host):
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": TOOLS[2:]}}

    outcome = door.ask(Turn(calls=[Call("run_tests")]), reasoning_effort="high", user="user-42", tool_choice=choice)

    assert outcome.calls == [("run_tests", {})]
    assert (host.bodies[0]["reasoning_effort"], host.bodies[0]["user_id"]) == ("high", "user-42")


@pytest.mark.doors(*SDK, "proxy")
def test_drop_params_works_for_one_call(door):
    assert "UnsupportedRequest" in str(door.ask(SOUND, logprobs=True).error)
    assert door.ask(SOUND, logprobs=True, drop_params=True).text == "It builds."


def test_allowed_openai_params_sends_a_hint_that_we_would_drop(host):
    litellm.completion(**sdk_target(host), messages=MESSAGES, seed=7, allowed_openai_params=["seed"])

    assert host.bodies[0]["seed"] == 7


@pytest.mark.parametrize("way", ["handler", "openai", "session"])
def test_the_callers_http_client_is_used(host, monkeypatch, way):
    seen = []
    with httpx.Client(event_hooks={"request": [seen.append]}) as http:
        clients = {"handler": HTTPHandler(client=http), "openai": openai.OpenAI(api_key=KEY, http_client=http)}
        monkeypatch.setattr(litellm, "client_session", http if way == "session" else None)

        litellm.completion(**sdk_target(host), messages=MESSAGES, client=clients.get(way))

    assert [request.url.port for request in seen] == [host.port]


@pytest.mark.parametrize("stream", [False, True])
def test_an_openai_client_brings_its_address_key_and_http_library(host, run, monkeypatch, stream):
    monkeypatch.setenv("GLM_API_BASE", f"{host.origin}/wrong")
    host.script(Turn(ending=DROP), SOUND)

    async def ask():
        async with openai.AsyncOpenAI(base_url=host.url, api_key=KEY) as client:
            response = await litellm.acompletion("glm/glm-5.2", MESSAGES, client=client, stream=stream)
            return [chunk async for chunk in response] if stream else response

    assert litellm_glm.report(run(ask())).asks == 2


def test_ssl_verify_picks_the_client(host, monkeypatch):
    asked, context = [], ssl.create_default_context()
    original = transport.get_httpx_client
    monkeypatch.setattr(transport, "get_httpx_client", lambda params: asked.append(params) or original(params))

    litellm.completion(**sdk_target(host), messages=MESSAGES, ssl_verify=context)

    assert asked == [{"ssl_verify": context}]


def test_the_hosts_headers_and_litellms_timing_are_shown(host):
    response = litellm.completion(**sdk_target(host), messages=MESSAGES, extra_headers={"X-Team": "blue"})
    chunk, *_ = litellm.completion(**sdk_target(host), messages=MESSAGES, stream=True)

    assert host.requests[0].headers["x-team"] == "blue"
    assert "litellm_overhead_time_ms" in response._hidden_params
    for each in (response, chunk):
        assert "llm_provider-content-type" in each._hidden_params["additional_headers"]


def test_a_cached_response_skips_the_host(host, monkeypatch, ledger):
    monkeypatch.setattr(litellm, "cache", litellm.Cache())
    host.script(Turn(reasoning="Run them.", calls=[Call("run_tests")]))
    request = {**sdk_target(host), "messages": ledger.messages, "tools": TOOLS}

    first, second = litellm.completion(**request), litellm.completion(**request)
    assert (host.request_count, second.choices[0].message) == (1, first.choices[0].message)

    litellm.completion(**request, reasoning_effort="high")
    assert host.request_count == 2


def test_the_proxys_health_check_asks_the_host(logging_proxy, host):
    host.script(Turn(reasoning="A short budget ends inside the reasoning.", finish="length"))
    headers = {"authorization": f"Bearer {MASTER_KEY}"}

    health = httpx.get(f"{logging_proxy.url}/health?model=alone", headers=headers, timeout=60)

    assert (health.json()["healthy_count"], health.json()["unhealthy_count"], host.request_count) == (1, 0, 1)
    assert KEY not in health.text


def test_the_report_leaves_the_models_words_out_of_redacted_logs(host, monkeypatch):
    monkeypatch.setattr(litellm, "turn_off_message_logging", True)
    host.script(Turn("A private remark.", calls=[Call("run_tests")]))

    stream = litellm.completion(**sdk_target(host), messages=MESSAGES, tools=TOOLS, stream=True)
    list(stream)

    report = litellm_glm.report(stream)
    assert (report.deltas, report.preamble) == (["preamble"], None)
