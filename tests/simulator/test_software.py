"""The simulated servers damage a turn as the real ones do, and none of that reaches a caller."""

import pytest

from litellm_glm.core.servers import server_at
from litellm_glm.testing import Call, Turn
from litellm_glm.testing.serving import tokens_of
from tests.hosts.cases import ALL, CASES
from tests.hosts.damage import DAMAGE, as_parsed
from tests.hosts.ways import Way
from tests.simulator.asking import CLIENT, choice, events


@pytest.fixture(autouse=True)
def unknown_address():
    server_at.cache_clear()
    yield
    server_at.cache_clear()


@pytest.mark.parametrize("way", ["named-sync", "unnamed-async-wrap-stream"])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("server", ALL)
def test_the_caller_gets_what_the_model_wrote(host, run, server, name, way):
    host.play(server)
    case = CASES[name]
    case.check(Way(way, host, "glm-5.2", run).ask(*case.turns, **case.fields(tokens_of)))


@pytest.mark.parametrize(("server", "name", "stream"), DAMAGE)
def test_a_client_that_trusts_the_parser_gets_the_damage(host, server, name, stream):
    host.play(server)
    host.script(*CASES[name].turns)
    fields = {"model": "glm-5.2", "stream": stream, **CASES[name].fields(tokens_of)}
    assert as_parsed(host.url, fields) == DAMAGE[server, name, stream]


@pytest.mark.parametrize(
    ("server", "listed"),
    [("sglang", "abc你好🙂<|user|>"), ("vllm", "\ufffd🙂<|user|>"), ("ollama", "abc" + "\ufffd" * 10)],
)
def test_logprobs_of_characters_that_tokens_share(host, server, listed):
    host.play(server)
    host.script(Turn("abc你好🙂"))
    choices = [event["choices"][0] for event in events(host, logprobs=True)[:-1]]
    tokens = [token for each in choices for token in each.get("logprobs", {}).get("content", [])]
    assert b"".join(bytes(token["bytes"]) for token in tokens).decode() == f"</think>{listed}"
    assert "".join(each["delta"].get("content", "") for each in choices) == "abc你好🙂"


def test_the_list_of_models_names_the_software_and_is_no_request_of_the_script(host):
    assert CLIENT.get(f"{host.url}/models").status_code == 404
    host.play("ollama")
    assert {model["owned_by"] for model in CLIENT.get(f"{host.url}/models").json()["data"]} == {"library"}
    assert CLIENT.get(f"{host.url}/models", headers={"authorization": "Bearer another"}).status_code == 401
    assert (host.listing_count, host.request_count, host.requests) == (3, 0, [])


def test_a_script_of_the_wire_passes_no_parser(host):
    host.play("ollama")
    host.script(Turn(calls=[Call("f", '{"a": "b\\n')]))
    sent = choice(host, logprobs=True)
    assert sent["message"]["tool_calls"][0]["function"]["arguments"] == '{"a": "b\\n' and "logprobs" not in sent


def test_ollama_cuts_a_history_in_silence_and_the_caller_is_told(host, run):
    host.play("ollama")
    history = [{"role": role, "content": "word " * size} for role, size in (("user", 200_000), ("user", 1))]
    assert choice(host, model="glm-4.7", messages=history)["finish_reason"] == "stop"
    error = Way("named-sync", host, "glm-4.7", run).ask(messages=history).error
    assert type(error).__name__ == "ContextWindowExceededError"
