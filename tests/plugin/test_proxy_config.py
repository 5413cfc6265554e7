"""A real proxy on the shipped proxy_config.yaml, with only its environment pointed at loopback."""

import threading
from pathlib import Path

import openai
import pytest

import litellm_glm
from litellm_glm.testing import DONE, Call, Events, Refusal, Turn
from tests.plugin.routes import BROKEN, COST, SOUND, both_ways
from tests.support.outcome import Outcome
from tests.support.processes import MASTER_KEY, proxy_process
from tests.support.samples import KEY, MESSAGES, TOOLS


@pytest.fixture(scope="module")
def client(running_host, running_peers, tmp_path_factory):
    gpt, claude = running_peers
    env = {
        "ZAI_API_BASE": running_host.url,
        "ZAI_API_KEY": KEY,
        "OPENAI_API_BASE": gpt.url,
        "OPENAI_BASE_URL": gpt.url,
        "OPENAI_API_KEY": "openai-key",
        "ANTHROPIC_API_BASE": claude.url,
        "ANTHROPIC_API_KEY": "anthropic-key",
        "LITELLM_MASTER_KEY": MASTER_KEY,
    }
    config = Path(__file__).parents[2] / "proxy_config.yaml"
    with (
        proxy_process(config, tmp_path_factory.mktemp("proxy"), env) as proxy,
        openai.OpenAI(base_url=f"{proxy.url}/v1", api_key=MASTER_KEY, max_retries=0, timeout=60) as client,
    ):
        yield client


def ask(client, stream, model="glm-5.2", messages=MESSAGES, **request):
    response = client.chat.completions.create(model=model, messages=messages, tools=TOOLS, stream=stream, **request)
    outcome = Outcome()
    for body in response if stream else [response]:
        outcome.take(body)
    return outcome


def test_the_models_are_listed_and_need_the_master_key(client):
    assert {"glm-5.2", "glm-5.3", "glm-4.7"} <= {model.id for model in client.models.list()}
    with pytest.raises(openai.APIStatusError):
        client.with_options(api_key="sk-other").models.list()


@both_ways
def test_a_tool_loop_completes(client, host, stream):
    host.script(Turn("Let me look.", reasoning="Run them.", calls=[Call("run_tests")]), SOUND)

    first = ask(client, stream)
    result = {"role": "tool", "tool_call_id": first.tool_calls[0]["id"], "content": "ok"}
    second = ask(client, stream, messages=[*MESSAGES, first.message, result])

    assert (first.content, first.calls, second.text) == (None, [("run_tests", {})], "It builds.")
    assert host.bodies[1]["messages"][2]["reasoning_content"] == "Run them."


def test_the_cost_and_the_report_reach_the_client(client, host):
    host.script(BROKEN, SOUND)

    raw = client.chat.completions.with_raw_response.create(model="glm-5.2", messages=MESSAGES, tools=TOOLS)

    assert float(raw.headers["x-litellm-response-cost"]) == pytest.approx(2 * COST)
    assert litellm_glm.report(raw.parse()).deltas == ["arguments_invalid"]


@both_ways
@pytest.mark.parametrize(("code", "text"), [(1311, "from openai"), (1261, "from openai"), (1301, "from anthropic")])
def test_each_kind_of_fallback_answers_a_request_written_for_glm(client, host, peers, stream, code, text):
    host.script(Refusal(code))

    assert ask(client, stream, reasoning_effort="high").text == text
    assert host.request_count == 1


def test_the_second_fallback_follows_the_first(client, host, peers):
    host.script(Refusal(1311))
    peers[0].script(403)

    assert ask(client, stream=False).text == "from anthropic"


def test_a_long_conversation_moves_to_a_larger_glm(client, host):
    host.script(Refusal(1261), SOUND)

    assert ask(client, stream=False, model="glm-4.7").text == "It builds."
    assert [body["model"] for body in host.bodies] == ["glm-4.7", "glm-5.2"]


def test_a_silent_stream_is_kept_alive(client, host):
    pinged = threading.Event()
    first, last = {"delta": {"reasoning_content": "Hm."}}, {"delta": {"content": "Done."}, "finish_reason": "stop"}
    host.script(Events([{"choices": [first]}, lambda: pinged.wait(50), {"choices": [last]}, DONE]))

    create = client.chat.completions.with_streaming_response.create
    with create(model="glm-5.2", messages=MESSAGES, stream=True) as response:
        lines = []
        for line in response.iter_lines():
            lines.append(line)
            if line.startswith(":"):
                pinged.set()

    assert pinged.is_set()
    assert "Done." in "".join(lines)
