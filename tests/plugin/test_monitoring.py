"""What an operator sees: Prometheus counts, the report in the logging payload, and a log line."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import litellm
import pytest

from litellm_glm.testing import Call, Refusal, Turn
from litellm_glm.testing.faults import FAULTS
from tests.plugin.ledger import FILE_VARIABLE, Ledger
from tests.plugin.routes import BROKEN, COST, SOUND, USAGE, Gateway, both_ways, every_route, through
from tests.support.doors import deployment, sdk_target
from tests.support.processes import MASTER_KEY, PROVIDER_ENTRY, free_port, serving
from tests.support.samples import MESSAGES, TOOLS

CALL = Turn(reasoning="Read it.", calls=[Call("read_file", {"path": "a.py"})], usage=USAGE)
CHATTY = replace(CALL, text="Words of the model.")
AUTHORIZED = {"authorization": f"Bearer {MASTER_KEY}"}
APIS = [(route, stream) for route in ("chat", "messages", "responses") for stream in (False, True)]


def report_in(entry):
    return entry["logged"]["metadata"].get("glm_report")


def lines(caplog):
    return [record.message for record in caplog.records if record.message.startswith("GLM ")]


@through("router")
@every_route
@both_ways
def test_the_payload_has_the_report_without_the_models_text(gateway, ledger, route, stream):
    gateway.ask(route, BROKEN, CHATTY, stream=stream, history=ledger.messages)
    report = report_in(ledger.wait_for("success"))
    assert report["asks"] == 2 and "preamble" in report["deltas"] and report["response_id"]
    assert CHATTY.text not in json.dumps(report)


@through("router")
@pytest.mark.parametrize("failure", [Refusal(1302), BROKEN], ids=["refused", "broken"])
@both_ways
def test_a_failures_payload_has_its_report_and_the_fallbacks_has_none(gateway, ledger, failure, stream):
    assert gateway.ask("chat", failure, stream=stream, history=ledger.messages, model="then-gpt").text == "from openai"
    assert report_in(ledger.wait_for("failure"))["asks"] == gateway.host.request_count
    assert report_in(ledger.wait_for("success")) is None


@pytest.mark.doors("sync", "async-stream")
def test_one_line_is_logged_for_a_second_ask_or_an_error(door, caplog):
    caplog.set_level("INFO", "litellm_glm")
    door.ask(CHATTY)
    assert lines(caplog) == []
    door.ask(BROKEN, CHATTY)
    door.ask(BROKEN)
    door.ask(Refusal(1302))
    door.ask(SOUND, tool_choice={"type": "function", "function": {"name": "undeclared"}})
    again, broken, refused, invalid = lines(caplog)
    assert again.startswith("GLM was asked again: call_id='") and "request_id='" in again and "asks='2'" in again
    assert broken.startswith("GLM failed: ") and "error='MalformedToolArguments'" in broken
    assert "cause='rate_limit' code='1302'" in refused
    assert "error='InvalidRequest'" in invalid
    assert not any(text in again + broken for text in (CHATTY.text, BROKEN.reasoning, "def f("))


def test_a_callers_id_cannot_forge_a_line(host, caplog):
    caplog.set_level("INFO", "litellm_glm")
    host.script(BROKEN, SOUND)
    litellm.completion(**sdk_target(host), messages=MESSAGES, tools=TOOLS, litellm_call_id="a\nGLM failed")
    (line,) = lines(caplog)
    assert r"call_id='a\nGLM failed'" in line


ON_DEMAND = """
import json, sys, litellm, litellm_glm
litellm_glm.register()
def ask():
    litellm.completion(**json.loads(sys.argv[1]), messages=[{"role": "user", "content": "Hi"}])
ask()
assert "prometheus_client" not in sys.modules
from prometheus_client import REGISTRY
ask()
assert "litellm_glm.plugin.metrics" not in sys.modules
litellm.success_callback = ["prometheus"]
ask()
print(REGISTRY.get_sample_value("litellm_glm_turns_total", {"model": "glm-5.2", "host": "zai", "outcome": "sound"}))
"""


def test_nothing_is_imported_or_counted_until_prometheus_is_on(host):
    pytest.importorskip("prometheus_client")
    host.script(SOUND)
    done = subprocess.run(
        [sys.executable, "-c", ON_DEMAND, json.dumps(sdk_target(host))], capture_output=True, text=True
    )
    assert done.stdout.split() == ["1.0"], done.stderr


@contextmanager
def two_workers(host, folder):
    config = {
        "model_list": [deployment(host, name="alone"), deployment(host, "*", name="glm/*")],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "litellm_settings": PROVIDER_ENTRY | {"callbacks": ["prometheus", "tests.plugin.ledger.IN_PROXY"]},
        "general_settings": {"master_key": MASTER_KEY},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    port, path = free_port(), os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    # In a process group of its own, so that the workers end with it.
    command = [sys.executable, "-c", "import os; os.setsid(); import litellm; litellm.run_server()"]
    command += f"--config config.yaml --num_workers 2 --host 127.0.0.1 --port {port} --telemetry False".split()
    env = {"TMPDIR": str(folder), "PYTHONPATH": path, FILE_VARIABLE: str(folder / "ledger")}
    with serving(command, port, folder, env) as proxy:
        try:
            deadline = time.monotonic() + 180
            while proxy.log.read_text().count("Application startup complete") < 2:
                assert time.monotonic() < deadline, proxy.log.read_text()[-3000:]
                time.sleep(0.1)
            yield proxy
        finally:
            os.killpg(proxy.process.pid, signal.SIGKILL)


def scrape(proxy):
    from prometheus_client.parser import text_string_to_metric_families

    text = httpx.get(f"{proxy.url}/metrics/", headers=AUTHORIZED, timeout=60).raise_for_status().text
    found = {}
    for sample in (sample for family in text_string_to_metric_families(text) for sample in family.samples):
        if sample.name.startswith("litellm_glm_") and sample.value:
            assert sample.labels.pop("host") == "zai"
            name = sample.name.removeprefix("litellm_glm_").removesuffix("_total")
            model = sample.labels.pop("model")
            key = (name, model, *sample.labels.values())
            found[key] = sample.value
    return found


def workers_that_counted(folder):
    return sum(b"litellm_glm_turns" in file.read_bytes() for file in folder.glob("*/counter_*.db"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_proxy_with_two_workers_counts_what_the_host_injected(host, tmp_path):
    pytest.importorskip("prometheus_client")
    pytest.importorskip("fastapi")
    cases = [  # replies, outcome, delta, wasted asks
        ([CALL], "sound", None, 0),
        ([FAULTS["trailing_comma"](CALL)], "repaired", "trailing_comma", 0),
        ([FAULTS["lost_calls"](CALL), CALL], "asked_again", "calls_missing", 1),
        ([FAULTS["lost_calls"](CALL)], "failed", "calls_missing", 2),
    ]
    injected, ledger = Counter(), Ledger(tmp_path / "ledger")

    def chat(model="alone", messages=MESSAGES, client=httpx):
        body = {"model": model, "messages": messages, "tools": TOOLS}
        return client.post(f"{proxy.url}/v1/chat/completions", json=body, headers=AUTHORIZED, timeout=60)

    with two_workers(host, tmp_path) as proxy:
        gateway = Gateway("proxy", host, None, proxy)
        for route, stream in APIS:
            for replies, outcome, delta, wasted in cases:
                ledger.renew()
                gateway.ask(route, *replies, stream=stream, history=ledger.messages)
                report = report_in(ledger.wait_for("failure" if outcome == "failed" else "success"))
                assert report and report["deltas"] == ([delta] if delta else []), (route, stream, outcome)
                injected["turns", "glm-5.2", outcome] += 1
                injected["errors", "glm-5.2", "bad_gateway"] += outcome == "failed"
                injected["deltas", "glm-5.2", delta] += bool(delta)
                injected["wasted_tokens", "glm-5.2", "prompt"] += wasted * USAGE.prompt
                injected["wasted_tokens", "glm-5.2", "completion"] += wasted * USAGE.completion
                injected["wasted_dollars", "glm-5.2"] += wasted * COST

        host.script(CALL)
        with httpx.Client() as client:  # one connection, and so one worker's memory
            (call,) = chat(client=client).json()["choices"][0]["message"]["tool_calls"]
            host.script(SOUND)
            for each in (call, {"id": "x", "type": "function", "function": {"name": "run_tests", "arguments": "{}"}}):
                result = {"role": "tool", "tool_call_id": each["id"], "content": "Done."}
                chat("alone", [*MESSAGES, {"role": "assistant", "tool_calls": [each]}, result], client)
        injected["turns", "glm-5.2", "sound"] += 3
        injected.update([("memory_lookups", "glm-5.2", "hit"), ("memory_lookups", "glm-5.2", "miss")])

        for name in ("glm/invented-1", "glm/invented-2"):
            assert chat(name).is_error
            injected.update([("turns", "other", "failed"), ("errors", "other", "bad_request")])

        deadline = time.monotonic() + 60
        while workers_that_counted(tmp_path) < 2:  # either worker may take a new connection
            assert time.monotonic() < deadline, "one worker served every request"
            chat().raise_for_status()
            injected["turns", "glm-5.2", "sound"] += 1

        assert scrape(proxy) == pytest.approx(dict(+injected))
        log = proxy.log.read_text()
        assert (log.count("GLM was asked again: "), log.count("GLM failed: ")) == (len(APIS), len(APIS) + 2)
        assert "has changed its internals" not in log
