import json

import pytest

from litellm_glm.catalog.models import MODELS
from litellm_glm.cli.demo import runs, script, view
from litellm_glm.cli.screen import Screen
from litellm_glm.testing import Refusal, SimulatedHost, Turn
from tests.cli import processes
from tests.support.samples import KEY


@pytest.fixture(scope="module")
def both():
    return [runs.simulated_run(provider, "glm-5.2") for provider in ("zai", "glm")]


def test_it_needs_no_key_and_ignores_the_users_variables(tmp_path):
    with SimulatedHost(Refusal(1113)) as decoy:
        names = ("GLM_API_BASE", "ZAI_API_BASE", "OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY")
        (tmp_path / ".env").write_text(f"HTTP_PROXY={decoy.origin}\nLITELLM_LOG=DEBUG\n")
        done = processes.run("demo", folder=tmp_path, GLM_API_KEY=KEY, **dict.fromkeys(names, decoy.origin))
    assert (done.returncode, done.stderr, decoy.connections) == (0, "", 0)
    lines = done.stdout.splitlines()
    assert "SIMULATED" in lines[0]
    assert all(len(line) <= 100 and line == line.rstrip() and line.isprintable() for line in lines)


def test_glm_meets_every_fault_and_does_the_task(both):
    glm = both[1]
    assert glm.task_done and glm.error is None
    assert [bool(turn.deltas) for turn in glm.turns] == [bool(step.fault) for step in script.STEPS]


def test_zai_meets_every_fault_too_and_gets_past_those_that_an_agent_can(both):
    zai = both[0]
    faulty = [index for index, step in enumerate(script.STEPS) if step.fault]
    assert sorted({turn.step for turn in zai.turns}) == faulty
    assert zai.turns[-1].text.startswith("<tool_call>write_file")
    assert not zai.task_done and zai.error is None


def test_litellms_cost_is_that_of_all_tokens_that_the_host_counted(both):
    assert both[1].requests == len(both[1].turns) + 2
    for run in both:
        assert run.cost == pytest.approx(run.tokens.cost(MODELS["glm-5.2"].price))


def test_without_faults_both_sides_do_the_task_and_the_table_says_so(monkeypatch, capsys):
    monkeypatch.setattr(script, "STEPS", [script.Step(step.aim, step.turn) for step in script.STEPS])
    view.show_simulated(Screen(as_json=False), [runs.simulated_run(name, "glm-5.2") for name in ("zai", "glm")])
    printed = capsys.readouterr().out
    assert ["Task", "done", "yes", "yes"] in [line.split() for line in printed.splitlines()]
    assert "repaired" not in printed and "not reached" not in printed


def test_live_uses_the_users_address_and_key(cli, host):
    host.script(script.Script())
    result = cli("demo", "--live", "--json", ZAI_API_BASE=host.url, ZAI_API_KEY=KEY)
    (run,) = json.loads(result.stdout)["runs"]
    assert (result.exit_code, run["task_done"], run["requests"]) == (0, True, host.request_count)
    assert KEY not in result.output


def test_live_tells_of_a_task_that_was_not_done(cli, host):
    host.script(Turn(f"\x1b[2J[red]I give up, {KEY}"))
    result = cli("demo", "--live", GLM_API_BASE=host.url, GLM_API_KEY=KEY)
    assert result.exit_code == 1
    assert r"\x1b[2J[red]I give up, [key]" in result.stdout
    assert "SIMULATED" not in result.stdout


def test_live_with_a_wrong_key(cli, host):
    result = cli("demo", "--live", GLM_API_BASE=host.url, GLM_API_KEY="another-key")
    assert result.exit_code == 3
    assert "Authentication failed" in result.stderr and "doctor" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [(["--live"], 3, "GLM_API_KEY"), (["--host", "vllm"], 2, "need --live"), (["-m", "gpt-4"], 2, "no such model")],
)
def test_what_stops_it_before_it_runs(cli, arguments, code, said):
    result = cli("demo", *arguments)
    assert (result.exit_code, result.stdout) == (code, "")
    assert said in result.stderr
