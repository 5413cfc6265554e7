"""LiteLLM's own guardrails and log redaction hold on `glm/*`, on every API."""

import json
from pathlib import Path

import httpx
import pytest

from litellm_glm.testing import DONE, Body, Call, Events, Refusal, Turn, completion
from tests.plugin.ledger import FILE_VARIABLE
from tests.plugin.routes import both_ways
from tests.plugin.test_agents import TEXT_BLOCKS, result_of
from tests.plugin.test_long_calls import chunk
from tests.plugin.test_parity import request_on
from tests.support.doors import deployment
from tests.support.processes import MASTER_KEY, proxy_process
from tests.support.samples import KEY

SSN, SECRET = "123-45-6789", "address-secret-1"
every_api = pytest.mark.parametrize("route", ["chat", "messages", "responses", "gemini"])


def guardrail(name, mode, **params):
    return {"guardrail_name": name, "litellm_params": {"guardrail": "litellm_content_filter", "mode": mode, **params}}


@pytest.fixture(scope="module")
def post(running_host, ledger_file, tmp_path_factory):
    """Posts a request on a route. The model `zai` is the control."""
    host, ssn = running_host, [{"pattern_type": "prebuilt", "pattern_name": "us_ssn", "action": "MASK"}]
    with_secrets = host.url.replace("//", f"//user:{SECRET}@") + f"?code={SECRET}"
    config = {
        "model_list": [
            deployment(host, name="glm"),
            deployment(host, name="secrets", api_base=with_secrets),
            {
                "model_name": "zai",
                "litellm_params": {"model": "zai/glm-5.2", "api_base": host.url, "api_key": KEY, "max_retries": 0},
            },
        ],
        "guardrails": [
            guardrail("mask-input", "pre_call", patterns=ssn),
            guardrail("mask-output", "post_call", patterns=ssn),
            guardrail("block-output", "post_call", blocked_words=[{"keyword": "bluebird", "action": "BLOCK"}]),
        ],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "litellm_settings": {
            "callbacks": ["tests.plugin.ledger.IN_PROXY"],
            "turn_off_message_logging": True,
            "cache": True,
            "cache_params": {"type": "local", "mode": "default_off"},
        },
    }
    env = {FILE_VARIABLE: str(ledger_file), "PYTHONPATH": str(Path(__file__).parents[2])}
    with proxy_process(config, tmp_path_factory.mktemp("proxy"), env) as proxy:

        def post(route, model, stream, prompt="Go.", tags="", **fields):
            path, body = request_on(route, model, prompt, stream)
            headers = {"authorization": f"Bearer {MASTER_KEY}", "x-litellm-tags": tags}
            return httpx.post(proxy.url + path, json=body | fields, headers=headers, timeout=60)

        yield post


def tool_turn(stream, text, *paths):
    """Its text is in one chunk, where a guardrail that reads chunk by chunk can match it."""
    calls = [
        {"index": at, "id": f"call_{at}", "type": "function", "function": {"name": "read_file", "arguments": arguments}}
        for at, arguments in enumerate(json.dumps({"path": path}) for path in paths)
    ]
    headers = {"x-upstream": "inner-node-7"}
    if stream:
        return Events([chunk(content=text), chunk(tool_calls=calls), chunk("tool_calls"), DONE], headers=headers)
    return Body(completion(content=text, tool_calls=calls, finish="tool_calls"), headers=headers)


@every_api
@both_ways
@pytest.mark.parametrize(("name", "text"), [("mask-output", SSN), ("block-output", "bluebird is secret")])
def test_no_text_passes_an_output_guardrail_that_zais_does_not(post, host, route, stream, name, text):
    host.script(tool_turn(stream, f"Note: {text}.", "a"))

    ours, theirs = (post(route, model, stream, guardrails=[name]).text for model in ("glm", "zai"))

    assert host.request_count == 2 and "inner-node-7" not in ours
    assert text not in ours or text in theirs
    assert route != "chat" or text not in theirs, "the guardrail is not at work"


@both_ways
@pytest.mark.parametrize("route", ["chat", "responses"])
def test_a_call_that_was_kept_back_is_not_in_a_clients_report(post, host, route, stream):
    host.script(tool_turn(stream, "", "a", SSN))

    response = post(route, "glm", stream, parallel_tool_calls=False)

    assert "read_file" in response.text and SSN not in response.text


@every_api
@both_ways
def test_an_input_guardrail_holds_for_a_second_ask_too(post, host, route, stream):
    host.script(Turn(), Turn("Fine."))
    for model in ("glm", "zai"):
        assert post(route, model, stream, f"Mine is {SSN}.", guardrails=["mask-input"]).status_code == 200

    *ours, theirs = (SSN in json.dumps(body) for body in host.bodies)
    assert ours == [theirs, theirs]
    assert route != "chat" or not theirs, "the guardrail is not at work"


@pytest.mark.parametrize("in_a_result", [False, True])
@pytest.mark.parametrize("block", TEXT_BLOCKS)
def test_a_document_reaches_the_model_only_as_the_guardrails_left_it(post, host, block, in_a_result):
    blocks = [TEXT_BLOCKS[block](f"Launch for {SSN}.")]
    history = result_of(blocks) if in_a_result else [{"role": "user", "content": blocks}]

    assert post("messages", "glm", False, messages=history, guardrails=["mask-input"]).status_code == 200
    assert "Launch for" in json.dumps(host.bodies) and SSN not in json.dumps(host.bodies)


def test_a_document_that_no_guardrail_has_read_is_not_sent_to_glm_as_a_fallback(post, host):
    host.script(Refusal(1000), Turn("Fine."))
    history = [{"role": "user", "content": [TEXT_BLOCKS["search result"](SSN), {"type": "text", "text": "Go."}]}]

    response = post("messages", "zai", False, messages=history, guardrails=["mask-input"], fallbacks=["glm"])

    assert response.status_code == 200
    assert "left out" in json.dumps(host.bodies[-1]) and SSN not in json.dumps(host.bodies[-1])


@every_api
@both_ways
@pytest.mark.parametrize("arguments", [{"path": SSN}, '{"path": "' + SSN], ids=["sound", "broken"])
def test_redacted_logs_hold_none_of_the_models_text(post, host, ledger, route, stream, arguments):
    host.script(Turn(f"Text {SSN}.", reasoning=f"Thought {SSN}.", calls=[Call("read_file", arguments)]))

    post(route, "glm", stream, tags=f"everything,{ledger.mark}")

    entry = ledger.wait_for("success" if isinstance(arguments, dict) else "failure")
    assert "glm_report" in entry["everything"]
    assert SSN not in json.dumps(entry), entry["everything"].partition(SSN)[0][-400:]


@both_ways
def test_a_secret_in_the_address_is_sent_and_not_logged(post, host, ledger, monkeypatch, stream):
    monkeypatch.setattr(host, "key", None)
    for reply, status in ((Turn("Fine."), "success"), (Refusal(1210, f"Bad {SECRET}"), "failure")):
        host.script(reply)
        response = post("chat", "secrets", stream, tags=ledger.mark)

        logged = ledger.wait_for(status)["logged"]
        del logged["hidden_params"]["api_base"]  # LiteLLM copies that from the deployment, for every provider
        assert SECRET not in f"{response.text} {logged}", str(logged).partition(SECRET)[0][-200:]
    assert host.requests[0].headers["authorization"].startswith("Basic ") and SECRET in host.requests[0].path


@pytest.mark.parametrize("route", ["chat", "responses"])
def test_a_cache_hit_claims_no_asks(post, host, ledger, route):
    def asks():
        response = post(route, "glm", False, ledger.mark, ledger.mark, cache={"use-cache": True}).json()
        ledger.wait_for("success")  # by then it is cached too
        return response.get("provider_specific_fields", {}).get("glm", {}).get("asks", 0)

    assert (asks(), asks(), host.request_count) == (1, 0, 1)


@pytest.mark.parametrize(
    "history",
    [
        result_of([{"type": "tool_reference", "tool_name": f"mine is {SSN}"}]),
        result_of({"mine": SSN}, is_error=True),
        result_of([{"type": f"mine is {SSN}"}]),
    ],
    ids=["a tool's name", "a failed result", "a type"],
)
def test_a_field_that_guardrails_do_not_read_is_not_made_into_text(post, host, history):
    host.script(Turn("Hi."))
    assert post("messages", "glm", False, messages=history, guardrails=["mask-input"]).status_code == 200
    assert SSN not in json.dumps(host.bodies)


def test_masked_reasoning_is_masked_in_its_summary_too(post, host):
    host.script(Turn("Hi.", reasoning=f"It is {SSN}."))
    text = post("responses", "glm", False, guardrails=["mask-output"]).text
    assert SSN not in text and text.count("It is ") == 2
