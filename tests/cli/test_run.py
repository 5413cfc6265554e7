"""`run` with stand-in agents. Only the tests with "proxy" in their names wait for LiteLLM to load."""

import json
import os
import pty
import signal
import socket
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest
import yaml

from litellm_glm.catalog.models import MODELS
from litellm_glm.cli.run.agents import AGENTS
from litellm_glm.cli.run.tally import Tally
from litellm_glm.cli.tokens import Tokens
from litellm_glm.reports import Report
from litellm_glm.testing import FAULTS, Call, Refusal, Turn, Usage
from tests.cli.processes import finish
from tests.cli.stand_ins import TELLS_ALL, children_of, eventually, heard, state_of
from tests.support.samples import KEY

pytestmark = pytest.mark.skipif(not find_spec("fastapi"), reason="LiteLLM is installed without its proxy extra")

NOTHING_DONE = "litellm-glm: 0 turns, 0 repairs, 0 second asks, $0.0000\n"
USAGE = Usage(prompt=100_000, completion=1_000)
TAKES_THE_TERMINAL = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)"
NAMES_SIGNALS = """
wanted = {signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM}
assert not signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
say(pid=os.getpid(), terminal=os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp())
while (number := signal.sigwait(wanted)) != signal.SIGTERM:
    say(got=number)
sys.exit(7)
"""


def price(model, asks):
    return asks * Tokens(USAGE.prompt, USAGE.completion).cost(MODELS[model].price)


def told(bench, name, *options, **variables):
    bench.install(name, TELLS_ALL)
    done = finish(bench.start(*options, name, "--model", "-h", "--", "two words", **variables))
    assert (done.returncode, done.stderr) == (0, NOTHING_DONE)
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_gets_its_arguments_and_its_model_but_not_the_key(bench, host, name):
    options = ["--model", "zai-org/GLM-4.5-Air", "--key-env", "MINE", "--api-base", f"{host.url}?token=in-the-address"]
    seen = told(bench, name, *options, MINE="my-own-key-123", COPY="Bearer my-own-key-123", EDITOR="ed")
    everything = json.dumps(seen)
    assert seen["arguments"][-4:] == ["--model", "-h", "--", "two words"]
    assert "glm-4.5-air" in everything and "128000" in everything
    assert seen["variables"]["EDITOR"] == "ed"
    assert [secret for secret in (KEY, "my-own-key", "in-the-address") if secret in everything] == []
    assert "sk-" in json.dumps(seen["variables"]) and "sk-" not in json.dumps(seen["arguments"])
    assert [*bench.temporary.iterdir(), *bench.project.iterdir()] == []


def test_codexs_catalog_comes_from_our_table(bench):
    files = told(bench, "codex", "--model", "glm-5.3-flash")["files"]
    ((entry,),) = [json.loads(text)["models"] for path, text in files.items() if path.endswith("codex.json")]
    assert (entry["context_window"], entry["input_modalities"]) == (1_000_000, ["text", "image"])
    assert [level["effort"] for level in entry["supported_reasoning_levels"]] == ["low", "high", "max"]
    assert "apply_patch" in entry["base_instructions"]


def test_a_bad_setting_is_named_before_the_agent_starts(bench, cli):
    bench.install("claude", "")
    assert "GLM_HOST" in cli("run", "claude", PATH=str(bench.bin), GLM_HOST="zia").stderr


def test_the_users_variables_are_added_to(bench):
    own = {"permission": {"bash": "deny"}, "provider": {"other": {}}}
    variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(own), "NO_PROXY": "intranet", "EDITOR": "/opt/ollama/ed"}
    seen = told(bench, "opencode", GLM_API_KEY="ollama", **variables)["variables"]
    config = json.loads(seen["OPENCODE_CONFIG_CONTENT"])
    assert (config["permission"], list(config["provider"])) == (own["permission"], ["other", "litellm-glm"])
    assert (seen["no_proxy"], seen["EDITOR"]) == ("intranet,127.0.0.1", "/opt/ollama/ed")


@pytest.mark.parametrize("ending, code", [("sys.exit(int(input()))", 42), ("signal.raise_signal(9)", 137)])
def test_the_exit_code_is_the_agents(bench, ending, code):
    bench.install("claude", ending)
    process = bench.start("claude")
    assert process.communicate("42\n") == ("", NOTHING_DONE)
    assert process.returncode == code


def test_each_signal_reaches_the_agent_once(bench):
    bench.install("claude", NAMES_SIGNALS)
    process = bench.start("claude")
    heard(process)
    for send, number in [(os.kill, signal.SIGINT), (os.killpg, signal.SIGINT), (os.kill, signal.SIGHUP)]:
        send(process.pid, number)
        assert heard(process) == {"got": number}
    process.terminate()
    done = finish(process)
    assert (done.returncode, done.stdout, done.stderr) == (7, "", NOTHING_DONE)


def test_the_agent_has_the_terminal_and_ctrl_c(bench):
    bench.install("claude", NAMES_SIGNALS)
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        process = bench.start("claude", prelude=TAKES_THE_TERMINAL, stdin=stdin)
        assert heard(process)["terminal"]
        process.send_signal(signal.SIGSTOP)  # so that a copy from us could not merge with the terminal's
        keys.write(b"\x03")
        assert heard(process) == {"got": signal.SIGINT}
        process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGUSR1)
        assert heard(process) == {"got": signal.SIGUSR1}
        process.terminate()
        done = finish(process)
    assert (done.returncode, done.stdout, done.stderr) == (7, "", NOTHING_DONE)


def test_nothing_is_left_when_the_command_is_killed(bench):
    bench.install("claude", NAMES_SIGNALS)
    process = bench.start("claude")
    heard(process)
    process.send_signal(signal.SIGUSR1)
    heard(process)
    children = children_of(process.pid)
    process.kill()
    assert len(children) == 2
    assert eventually(lambda: not any(map(state_of, children)))
    assert list(bench.temporary.iterdir()) == []


def test_the_agent_is_ended_when_its_server_dies(bench):
    bench.install("claude", NAMES_SIGNALS)
    process = bench.start("claude")
    agent = heard(process)["pid"]
    (server,) = children_of(process.pid) - {agent}
    os.kill(server, signal.SIGKILL)
    done = finish(process)
    assert (done.returncode, state_of(agent)) == (3, "")
    assert "The proxy was ended before the agent" in done.stderr


@pytest.mark.parametrize(
    "arguments, code, said",
    [
        (["codex"], 3, "npm install -g @openai/codex"),
        (["claude"], 3, "set GLM_API_KEY"),
        (["gemini"], 2, "claude, codex, opencode, aider"),
        (["gemini", "--"], 2, "put -- before it"),
        (["--config", "absent.yaml", "claude"], 2, "no file absent.yaml"),
        (["--config", __file__, "claude"], 2, ".yaml or .yml"),
        (["--config", "a.yaml", "--host", "vllm", "claude"], 2, "the file gives the host"),
        (["--model", "glm-5", "--", "python"], 2, "for agents"),
    ],
)
def test_what_stops_it_gets_one_line(bench, cli, arguments, code, said):
    bench.install("claude", "")
    result = cli("run", *arguments, PATH=str(bench.bin))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert said in result.stderr


def test_a_missing_extra_gets_one_line(bench):
    bench.install("claude", "say()")
    done = finish(bench.start("claude", prelude="sys.modules['uvicorn'] = None"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    assert "proxy extra" in done.stderr


def test_a_litellm_without_codexs_prompt_gets_one_line(bench):
    bench.install("codex", "say()")
    moved = "from litellm_glm.plugin.patches import commands; commands._CODEX_PROMPT = 'litellm/moved.md'"
    done = finish(bench.start("codex", prelude=moved))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    assert "so Codex cannot be given its instructions. Upgrade litellm-glm." in done.stderr


def test_the_tally_of_failures_and_unknown_prices():
    tally = Tally()
    tally.end("a", Report(asks=1, deltas=["preamble", "call_id"]), None, served=True)
    assert tally.settled() == "1 turn, 1 repair, 0 second asks, no price known"
    tally.end("b", Report(asks=2, deltas=["call_id"]), 0.5, served=False)
    assert tally.settled() == "1 turn, 1 failed request, 1 repair, 1 second ask, at least $0.5000"


ON_EVERY_API = """
question, schema = [{"role": "user", "content": "Go."}], {"type": "object"}
chat = {"messages": question, "tools": [{"type": "function", "function": {"name": "look", "parameters": schema}}]}
say(
    url=os.environ["ANTHROPIC_BASE_URL"],
    stranger=post("/v1/chat/completions", chat, key="sk-guess").status_code,
    chat=post("/v1/chat/completions", chat).json()["choices"][0]["message"]["content"],
    responses=post("/v1/responses", {"input": "Go.", "stream": True}).text,
    refused=post("/v1/messages", {"messages": question, "max_tokens": 9000}).text,
    messages=post("/v1/messages", {"messages": question, "max_tokens": 9000, "stream": True}).text,
    files=files(),
)
"""


def test_the_proxy_serves_every_api_and_counts(bench, host):
    look = Turn("I will look.", calls=[Call("look", {"path": "a"})], usage=USAGE)
    second, third = Turn("Second.", usage=USAGE, piece=20), Turn("Third.", usage=USAGE)
    host.script(FAULTS["cut_arguments"](look), FAULTS["trailing_comma"](look), second, Refusal(1210, KEY), third)
    bench.install("claude", ON_EVERY_API)
    (bench.project / "uvicorn.py").write_text("raise SystemExit('The project is not ours to run.')")
    # The project's own, which LiteLLM would take for its database and its path.
    done = finish(bench.start("claude", DATABASE_URL="sqlite:///shop.db", SERVER_ROOT_PATH="/shop"))

    cost = price("glm-5.2", asks=4)
    assert done.stderr == f"litellm-glm: 3 turns, 2 failed requests, 1 repair, 1 second ask, ${cost:.4f}\n"
    seen = json.loads(done.stdout)
    assert (seen["stranger"] in (400, 401), host.request_count) == (True, 5)
    assert (seen["chat"], "Second." in seen["responses"], "Third." in seen["messages"]) == ("I will look.", True, True)
    assert "1210" in seen["refused"] and KEY not in done.stdout
    address = urlsplit(seen["url"])
    assert address.hostname == "127.0.0.1"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))


def test_a_proxy_configuration_gives_fallbacks(bench, host):
    def entry(name, model, **info):
        parameters = {"model": model, "api_base": host.url, "api_key": "os.environ/TEAM_KEY"}
        return {"model_name": name, "litellm_params": parameters, "model_info": info}

    models = [entry("backup", "glm/glm-4.7"), entry("main", "glm/glm-5.2", max_input_tokens=90_000)]
    config = {
        "include": ["models.yaml"],
        "router_settings": {"num_retries": 0, "fallbacks": [{"main": ["backup"]}]},
        "general_settings": {"master_key": "sk-1234", "database_url": "os.environ/DATABASE_URL"},
    }
    (bench.project / "models.yaml").write_text(yaml.safe_dump({"model_list": models}))
    (bench.project / "team.yaml").write_text(yaml.safe_dump(config))
    host.script(Turn(usage=USAGE), Turn(usage=USAGE), Turn("From the backup.", usage=USAGE))
    ask = """post("/v1/chat/completions", {"messages": [{"role": "user", "content": "Go."}]}).text"""
    bench.install("claude", f"say(answer={ask}, variables=dict(os.environ), files=files())")
    options = ["--config", "team.yaml", "--model", "main"]
    done = finish(bench.start(*options, "claude", TEAM_KEY=KEY, ZAI_API_KEY="", DATABASE_URL="sqlite:///shop.db"))

    cost = price("glm-5.2", asks=2) + price("glm-4.7", asks=1)
    assert done.stderr == f"litellm-glm: 1 turn, 0 repairs, 1 second ask, ${cost:.4f}\n"
    seen = json.loads(done.stdout)
    assert "From the backup." in seen["answer"] and KEY not in done.stdout
    assert seen["variables"]["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] == "90000"


def test_a_proxy_configuration_that_lacks_the_model_starts_no_agent(bench):
    (bench.project / "team.yaml").write_text("model_list: [{model_name: main, litellm_params: {model: glm/glm-5.2}}]")
    bench.install("claude", "say()")
    done = finish(bench.start("--config", "team.yaml", "--model", "mian", "claude"))
    assert (done.returncode, done.stdout) == (3, "")
    assert done.stderr.endswith("--model must name a model that the configuration serves: main.\n")
