import json
import re
import signal
import textwrap
from contextlib import contextmanager

import httpx
import litellm
import pytest
import yaml

import litellm_glm
from litellm_glm.testing import CHARACTERS, FAULTS
from tests.cli import processes
from tests.support.samples import MESSAGES, TOOLS

REQUEST = {"model": "glm-5.2", "messages": MESSAGES, "tools": TOOLS}


@contextmanager
def simulating(*arguments):
    with processes.start("simulate", "--port", 0, "--pace", 0, *arguments) as process:
        try:
            yield process
        finally:
            process.kill()


def test_it_tells_what_it_injected_and_refused():
    with simulating("--json", "--fault", "lost_arguments", "--rate", 1, "--character", "vllm") as process:
        url = json.loads(process.stdout.readline())["url"]
        reply = httpx.post(f"{url}/chat/completions", json=REQUEST).json()
        httpx.post(f"{url}/chat/completions", json={"model": "glm-5.2", "messages": MESSAGES, "stream": True})
        httpx.post(f"{url}/chat/completions", json={"model": "glm-5.2"})
        process.send_signal(signal.SIGTERM)
        done = processes.finish(process)
    *served, end = map(json.loads, done.stdout.splitlines())
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/v1", url)
    assert reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert [(each["status"], each["stream"], each["fault"]) for each in served] == [
        (200, False, "lost_arguments"),
        (200, True, None),
        (400, False, None),
    ]
    assert "model and messages" in served[2]["refusal"]
    assert (done.returncode, end) == (0, {"event": "end", "requests": 3, "injected": {"lost_arguments": 1}})


def test_its_instructions_work_and_ctrl_c_ends_it_with_a_summary():
    with simulating("--fault", "think_tags", "--rate", 1) as process:
        printed = ""
        while "Ctrl-C" not in printed and (line := process.stdout.readline()):
            printed += line
        _, agent, sdk, proxy, _ = [textwrap.dedent(block.partition("\n")[2]) for block in printed.split("\n\n")]
        by_sdk = eval(sdk, {"litellm": litellm, "messages": MESSAGES})
        by_proxy = litellm.Router(yaml.safe_load(proxy)["model_list"]).completion("glm-5.2", MESSAGES)
        url = re.search(r"OPENAI_BASE_URL=(\S+)", agent)[1]
        httpx.post(f"{url}/chat/completions", json=REQUEST | {"model": "\x1b[2J\nfake"})
        process.send_signal(signal.SIGINT)
        done = processes.finish(process)
    assert [litellm_glm.report(each).deltas for each in (by_sdk, by_proxy)] == [["think_tags"]] * 2
    assert (done.returncode, done.stderr) == (0, "")
    assert r"\x1b[2J fake" in done.stdout and "Served 3 requests, and injected 2 faults." in done.stdout


@pytest.mark.parametrize(("option", "said"), [("--fault", "cut_arguments"), ("--character", "openrouter")])
def test_an_unknown_name_lists_the_known_ones(cli, option, said):
    result = cli("simulate", option, "nonesuch")
    assert result.exit_code == 2 and said in result.stderr


def test_a_port_in_use(cli, host):
    result = cli("simulate", "--port", host.port)
    assert result.exit_code == 3 and "--port" in result.stderr


def test_the_list(cli):
    printed = cli("simulate", "--list").stdout
    assert all(name in printed for name in [*FAULTS, *CHARACTERS])
