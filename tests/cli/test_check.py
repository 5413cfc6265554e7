import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from litellm_glm.cli.check import proof
from litellm_glm.plugin import setup
from litellm_glm.plugin.patches import commands
from litellm_glm.testing import SimulatedHost
from tests.cli import processes
from tests.support.processes import PROVIDER_ENTRY

ROOT = Path(__file__).parents[2]
KEY = "made-up-key-0123456789"


def config(params=None, entry=None, **sections):
    model = {"model_name": "glm", "litellm_params": {"model": "glm/glm-5.2", "api_key": KEY} | (params or {})}
    return {"model_list": [model | (entry or {})], "litellm_settings": PROVIDER_ENTRY} | sections


@pytest.fixture
def check(cli, tmp_path, monkeypatch):
    """Checks a configuration, without the proof."""
    monkeypatch.setattr(proof, "prove", list)
    for name in [name for name in os.environ if name.startswith(("GLM_", "ZAI_", "REDIS_", "NUM_WORKERS"))]:
        monkeypatch.delenv(name)

    def run(content, *options, **variables):
        path = tmp_path / "config.yaml"
        path.write_bytes(content if isinstance(content, bytes) else yaml.safe_dump(content).encode())
        done = cli("check", path, *options, **variables)
        assert KEY not in done.output
        return done

    return run


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (config(litellm_settings={}), "custom_handler: litellm_glm.handler"),
        (
            config(litellm_settings={"custom_provider_map": [{"provider": "glm", "custom_handler": "litellm_glm"}]}),
            "not litellm_glm.handler",
        ),
        (config({"model": "zai/glm-5.2"}), "No model here begins with glm/"),
        (config(entry={"model_info": {"glm": {"reask": 2}}}), "'reask' is not a setting"),
        (config(entry={"model_info": {"glm": {"host": KEY}}}), "host is '[key]'"),
        (config(entry={"model_info": {"host": "vllm"}}), "not model_info.host"),
        (config(entry={"glm": {"reasks": 2}}), "not beside model_name"),
        (config({"glm": {"reasks": 2}}), "not under litellm_params"),
        (config(environment_variables={"GLM_REASKS": "many"}), "GLM_REASKS cannot be used"),
        (config({"rpm": KEY}), "LiteLLM refuses litellm_params.rpm"),
        (config({"api_key": None}), "No key for zai"),
        (config({"api_key": "os.environ/ABSENT"}), "The variable ABSENT is not set"),
        (config({"api_key": f"os.environ/{KEY}"}), "The variable after os.environ/ is not set"),
        (config({"api_key": "os.environ/LATE"}, environment_variables={"LATE": KEY}), "LATE comes too late"),
        (config({"api_base": "https://api.z.ai/api/anthropic"}), "Z.ai's Anthropic endpoint"),
        (config({"api_base": "https://open.bigmodel.cn/api/anthropic/v1/messages"}), "bigmodel.cn/api/coding/paas/v4"),
        (config(environment_variables={"ZAI_API_BASE": "https://api.z.ai/api/v1/"}), "Z.ai's Responses endpoint"),
        (config({"api_base": KEY}), "is not a URL"),
        (config(model_list={"model_name": "glm"}), "It must be a list"),
        (config(model_list=[*config()["model_list"], "glm"]), "It needs a model_name"),
    ],
)
def test_each_problem_is_named_once(check, content, said):
    done = check(content)

    assert done.exit_code == 1
    assert "1 problem." in " ".join(done.stdout.split())
    assert said in done.stdout


@pytest.mark.parametrize(
    "content",
    [
        config({"api_key": "os.environ/MINE"}),
        config({"api_key": None}, environment_variables={"ZAI_API_KEY": "os.environ/MINE"}),
        config({"api_key": None, "api_base": "http://127.0.0.1:8000/v1"}),
        config({"api_base": "https://openrouter.ai/api/v1"}),
        config(
            {"api_key": None, "litellm_credential_name": "z"},
            credential_list=[{"credential_name": "z", "credential_values": {"api_key": "os.environ/MINE"}}],
        ),
    ],
)
def test_a_sound_configuration_has_no_findings(check, content):
    done = check(content, "--json", MINE=KEY)

    assert (done.exit_code, json.loads(done.stdout)["findings"]) == (0, [])
    assert "ZAI_API_KEY" not in os.environ


@pytest.mark.parametrize(
    "sections",
    [
        {"general_settings": {"key_management_system": "hashicorp_vault"}},
        {"environment_variables": {"ZAI_API_KEY": KEY}},
    ],
)
def test_a_key_that_may_still_be_found_is_a_note(check, sections):
    done = check(config({"api_key": "os.environ/ZAI_API_KEY"}, **sections), "--json")

    assert (done.exit_code, [each["level"] for each in json.loads(done.stdout)["findings"]]) == (0, ["note"])


def test_includes_are_merged(check, tmp_path):
    (tmp_path / "more.yaml").write_text(yaml.safe_dump(config({"api_key": None})))

    done = check({"include": ["more.yaml"], "model_list": config()["model_list"]}, "--json")

    assert [each["place"] for each in json.loads(done.stdout)["findings"]] == ["model_list entry 2 (glm)"]


def test_includes_that_litellm_no_longer_merges_for_us_fail_the_check(check, monkeypatch):
    monkeypatch.setitem(sys.modules, "litellm.proxy.common_utils.config_includes", None)
    monkeypatch.setattr(commands.INCLUDES, "warned", False)
    assert check(config()).exit_code == 0

    done = check(config(include=["more.yaml"]), "--json")

    assert done.exit_code == 1
    assert commands.INCLUDES.loss in json.loads(done.stdout)["guarantees"][-1]["failure"]


@pytest.mark.parametrize(
    ("sections", "is_shared"),
    [
        ({}, False),
        ({"litellm_settings": PROVIDER_ENTRY | {"cache": True, "cache_params": {"type": "local"}}}, False),
        ({"litellm_settings": PROVIDER_ENTRY | {"cache_params": {"host": "127.0.0.1"}}}, False),
        ({"litellm_settings": PROVIDER_ENTRY | {"cache": True, "cache_params": {"host": "127.0.0.1"}}}, True),
        ({"router_settings": {"redis_host": "127.0.0.1", "redis_port": 1}}, True),
        ({"general_settings": {"coordination_redis": {"host": "127.0.0.1"}}}, True),
        ({"environment_variables": {"REDIS_HOST": "127.0.0.1"}}, True),
    ],
)
def test_several_workers_need_redis(check, sections, is_shared):
    done = check(config(**sections), NUM_WORKERS="2")

    assert (done.exit_code, "2 workers have no Redis" in done.stdout) == ((0, False) if is_shared else (1, True))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b"- a", "must be a mapping"),
        (f"a: 1\napi_key: {KEY}: x".encode(), "not valid YAML at line 2"),
        (f"api_key: *{KEY}".encode(), "undefined alias"),
        ("a: 1".encode("utf-16"), "not UTF-8"),
        (b"a: &a {b: *a}", "nested too deeply"),
        (b"include: [absent.yaml]", "absent.yaml cannot be read"),
        (b"include: more.yaml", "must be a list"),
    ],
)
def test_an_unreadable_file_is_bad_input(check, content, said):
    done = check(content)

    assert (done.exit_code, said in done.stderr) == (2, True)


def test_the_sample_has_no_problems(check):
    keys = dict.fromkeys(("ZAI_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "LITELLM_MASTER_KEY"), KEY)

    assert check((ROOT / "proxy_config.yaml").read_bytes(), **keys).exit_code == 0


def test_the_guarantees_hold_and_nothing_configured_is_contacted(tmp_path):
    with SimulatedHost() as watched:
        redis = {"redis_host": "127.0.0.1", "redis_port": urlsplit(watched.url).port}
        content = config({"api_base": watched.url}, router_settings=redis, environment_variables={"GLM_REASKS": 0})
        (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(content))

        done = processes.run("check", path, "--json", HTTP_PROXY=watched.url, GLM_REASONING="hide")

    assert (done.returncode, done.stderr, watched.connections) == (0, "", 0), done.stdout
    assert [each["failure"] for each in json.loads(done.stdout)["guarantees"]] == [None] * 8


def test_the_proof_fails_where_a_patch_is_off():
    """In a process of its own, as the proof has its own event loop and loads the proxy."""
    script = (
        "from litellm_glm.plugin.patches import opening, takeover\n"
        "for patch in (opening.EARLY_OPENING, takeover.ON_MESSAGES, takeover.ON_RESPONSES):\n"
        "    patch.install = lambda: None\n"
        "from litellm_glm.cli import app\n"
        "app(['check', '--json'])"
    )

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=processes.HUNG)

    assert done.returncode == 1
    assert [each["guarantee"] for each in json.loads(done.stdout)["guarantees"] if each["failure"]] == [
        "An early 429 on an async stream keeps its class",
        "A fallback follows reasoning on Messages",
        "A fallback follows reasoning on Responses",
        "No patch warns that it had no effect",
    ]


@pytest.mark.parametrize(("installed", "lines"), [("1.99.0", 0), (setup.NEWEST_TESTED, 0), ("1.1000.0rc1", 1)])
def test_a_newer_litellm_logs_one_line_that_points_to_check(monkeypatch, caplog, installed, lines):
    monkeypatch.setattr(setup, "version", lambda _: installed)
    setup._warn_if_untested.cache_clear()

    setup.register()
    setup.register()

    assert caplog.text.count("`litellm-glm check`") == lines


def test_the_newest_tested_litellm_is_the_pinned_one():
    assert re.findall(r"^litellm==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE) == [setup.NEWEST_TESTED]
