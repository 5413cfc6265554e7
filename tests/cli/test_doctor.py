import json
import signal
import threading
from dataclasses import replace

import litellm
import pytest
import yaml

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.testing import (
    CHARACTERS,
    FAULTS,
    KEEP_ALIVE,
    Body,
    Events,
    Pause,
    Player,
    Refusal,
    Turn,
    Usage,
    completion,
)
from tests.cli import processes
from tests.simulator.asking import past_call
from tests.support.processes import free_port
from tests.support.samples import KEY, MESSAGES

LONG_CALL = past_call("write_file", json.dumps({"path": "a", "text": " ".join(map(str, range(1300)))}))


@pytest.fixture
def doctor(cli, host):
    def invoke(*arguments, kind="zai", key=KEY, address=None):
        return cli("doctor", "--host", kind, *arguments, GLM_API_BASE=address or host.url, GLM_API_KEY=key)

    return invoke


def verdicts(result, side):
    return {name: sides[side]["verdict"] for name, sides in json.loads(result.stdout)["checks"].items()}


def problem_of(result):
    assert result.exit_code == 3
    report = json.loads(result.stdout)
    assert (report["requests"], report["checks"], report["proxy_entry"]) == (1, {}, None)
    return report["problem"]


def test_zai_fails_raw_what_it_passes_normalized(doctor, host):
    result = doctor("--json")
    report = json.loads(result.stdout)
    failed = [name for name, verdict in verdicts(result, "raw").items() if verdict != "ok"]
    assert failed == ["forced_tool", "json_schema", "thinking_off"]
    assert set(verdicts(result, "normalized").values()) == {"ok"}
    assert report["requests"] == report["estimate"]["requests"] == host.request_count
    warm, usage = report["warm_turn"]["normalized"], host.usages[-1]
    assert warm["tokens"]["reasoning"] == usage.reasoning > 0
    fresh = usage.prompt - usage.cached
    assert warm["cost"] == pytest.approx((fresh * 1.4 + usage.cached * 0.26 + usage.completion * 4.4) / 1e6)


def test_each_side_starts_cold_and_only_ours_gives_the_reasoning_back(doctor, host):
    doctor()
    assert [usage.cached > usage.prompt / 2 for usage in host.usages[-4:]] == [False, True, False, True]
    assert ["reasoning_content" in host.bodies[at]["messages"][2] for at in (-3, -1)] == [False, True]


@pytest.mark.parametrize("character", CHARACTERS)
def test_every_character_is_ready_when_normalized(doctor, host, character):
    host.play(character)
    result = doctor("--json", kind=character)
    thinking = "n/a" if character.endswith("-coding") or character == "bedrock" else "ok"
    others = {"thinking_off": thinking, "cache_hits": "no" if character == "ollama" else "ok"}
    assert verdicts(result, "normalized") == dict.fromkeys(verdicts(result, "raw"), "ok") | others
    assert (result.exit_code, json.loads(result.stdout)["missing_flags"]) == (0, [])


@pytest.mark.parametrize(
    ("server", "check", "detail"),
    [
        ("vllm", "cut_call", "a cut turn is given as whole"),
        ("llamacpp", "white_space", 'it came as "   if done:\\n        return"'),
        ("ollama", "white_space", 'it came as "    if done:\\n        return"'),
    ],
)
def test_an_unnamed_server_is_recognised_and_its_parsers_damage_fails_only_raw(cli, host, server, check, detail):
    host.play(server)
    report = json.loads(cli("doctor", "--json", GLM_API_BASE=host.url, GLM_API_KEY=KEY).stdout)
    assert (report["host"], host.listing_count) == (server, 1)
    assert report["checks"][check]["raw"] == {"verdict": "fail", "detail": detail}
    assert report["checks"][check]["normalized"] == {"verdict": "ok", "detail": ""}
    assert "model_info" not in report["proxy_entry"]  # naming a reseller's server would make it cost nothing


@pytest.mark.parametrize(
    ("turn", "verdict"),
    [
        (Body(completion(finish="tool_calls", tool_calls=[LONG_CALL], usage=Usage(9, 600))), "fail"),
        (Body(completion(finish="tool_calls", tool_calls=[LONG_CALL], usage=Usage(9, 50))), "n/a"),
        (Turn(reasoning=" ".join(map(str, range(2000)))), "n/a"),
    ],
    ids=["hidden", "not cut", "cut in the reasoning"],
)
def test_a_cut_call_passes_only_if_the_limit_cut_it_and_that_was_said(doctor, host, turn, verdict):
    host.script(lambda body: turn if body["max_tokens"] == 600 else Player()(body))
    assert verdicts(doctor("--json"), "normalized")["cut_call"] == verdict


def test_a_named_host_is_not_asked_what_it_is(doctor, host):
    host.play("vllm")
    report = json.loads(doctor("--json", kind="generic").stdout)
    assert (report["host"], host.listing_count) == ("generic", 0)
    assert "host: generic" in report["proxy_entry"]


@pytest.mark.parametrize(
    ("server", "model", "lacking", "flag"),
    [
        ("sglang", "glm-5.2", "parses_calls", "--tool-call-parser glm47"),
        ("sglang", "zai-org/GLM-4.6", "parses_calls", "--tool-call-parser glm45"),
        ("vllm", "glm-5.2", "parses_reasoning", "--reasoning-parser glm45"),
        ("vllm", "glm-5.2", "reports_cache", "--enable-prompt-tokens-details"),
        ("sglang", "glm-5.2", "reports_cache", "--enable-cache-report"),
    ],
)
def test_it_names_the_flag_that_a_server_lacks(doctor, host, server, model, lacking, flag):
    character = CHARACTERS[server]
    host.play(replace(character, software=replace(character.software, **{lacking: False})))
    printed = doctor("--model", model, kind=server).stdout
    assert printed.count("Start the server with:") == 1 and f"with:\n  {flag}\n" in printed


def test_it_names_the_flags_for_which_vllm_refuses_tools(doctor, host):
    refusal = Refusal(None, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser', 400)
    host.play("vllm")
    host.script(lambda body: refusal if "tools" in body else Player()(body))
    (missing,) = json.loads(doctor("--json", kind="vllm").stdout)["missing_flags"]
    assert missing["flag"] == "--enable-auto-tool-choice --tool-call-parser glm47"


def test_a_host_that_enforces_constraints_passes_them_raw(doctor, host):
    host.play("vllm")
    raw = verdicts(doctor("--json", kind="vllm"), "raw")
    assert (raw["forced_tool"], raw["json_schema"]) == ("ok", "ok")


def test_a_model_that_always_thinks(doctor):
    result = doctor("--json", "--model", "glm/glm-5.3")
    assert [verdicts(result, side)["thinking_off"] for side in ("raw", "normalized")] == ["fail", "n/a"]
    assert result.exit_code == 0


def test_it_says_which_model_really_answers(doctor, host):
    host.play("zai-coding")
    result = doctor(kind="zai-coding")
    assert "answers glm-5.2 with glm-5.3" in result.stdout
    assert "Coding Plan's quota" in result.stderr


def test_a_repaired_fault_fails_only_raw(doctor, host):
    host.script(Player(["markup_in_text"]))
    result = doctor("--json")
    assert json.loads(result.stdout)["checks"]["parallel_calls"] == {
        "raw": {"verdict": "fail", "detail": "markup_in_text"},
        "normalized": {"verdict": "ok", "detail": "2 calls; after markup_in_text"},
    }
    assert result.exit_code == 0


def test_a_fault_that_persists_fails_both(doctor, host):
    host.script(Player(["cut_arguments"]))
    result = doctor()
    assert result.exit_code == 1
    assert "Failed even when normalized: Parallel calls, Streaming, Exact white space," in result.stdout


@pytest.mark.parametrize("fault", FAULTS)
def test_saved_fixtures_hold_every_request_and_audit_agrees_with_them(doctor, cli, host, tmp_path, fault):
    host.script(Turn("OK"), Player([fault], rate=0.6))
    report = json.loads(doctor("--json", "--save", tmp_path / "new").stdout)
    fixtures = {path: json.loads(path.read_text()) for path in (tmp_path / "new").iterdir()}
    assert sorted(map(str, fixtures)) == sorted(report["saved"])
    assert sum(len(fixture["replies"]) for fixture in fixtures.values()) == host.request_count
    for path, fixture in fixtures.items():
        audit = json.loads(cli("audit", path, "--json").stdout)
        assert [delta["kind"] for delta in audit["deltas"]] == fixture["expected"]["deltas"]
        assert (audit["error"] or {}).get("name") == fixture["expected"].get("error")


def test_it_announces_count_and_cost_before_any_request(doctor, host):
    result = doctor("--dry-run")
    assert (result.exit_code, host.connections) == (0, 0)
    assert "19 small requests" in result.stderr and "about $0.0" in result.stderr
    progress = doctor().stderr
    assert progress.index("19 small requests") < progress.index("[1/19]") < progress.index("[19/19]")


def test_the_entry_that_it_prints_works(doctor, host, monkeypatch):
    printed = doctor().stdout
    config = yaml.safe_load(printed[printed.index("model_list:") :])
    monkeypatch.setenv("GLM_API_KEY", KEY)
    host.script(Turn("It works."))
    response = litellm.Router(config["model_list"]).completion("glm-5.2", MESSAGES)
    assert response.choices[0].message.content == "It works."


def test_the_entry_survives_an_odd_model_name(doctor, host):
    host.play("vllm")
    entry = json.loads(doctor("--json", "-m", "org/GLM-5.2: #x", kind="vllm").stdout)["proxy_entry"]
    assert yaml.safe_load(entry)["model_list"][0]["litellm_params"]["model"] == "glm/org/GLM-5.2: #x"


def test_a_wrong_key(doctor):
    problem = problem_of(doctor("--json", key="another-key"))
    assert (problem["part"], problem["advice"]) == ("key", "The key came from GLM_API_KEY.")


def test_a_wrong_model_name(doctor):
    problem = problem_of(doctor("--json", "--model", "glm5.2"))
    assert problem["part"] == "model" and "nearest are glm-5.2" in problem["advice"]


@pytest.mark.parametrize(
    ("kind", "other"), [("zai", "zai-coding"), ("bigmodel", "bigmodel-coding"), ("zai-coding", "zai")]
)
def test_a_key_for_the_other_address_is_told_of_it_and_not_sent_there(doctor, host, kind, other):
    host.script(Refusal(1113))
    assert f"--host {other} --api-base {HOSTS[other].address}" in problem_of(doctor("--json", kind=kind))["advice"]


@pytest.mark.parametrize(
    ("reply", "part"),
    [
        (Body(b"<html>Welcome</html>"), "address"),
        (Body({"status": "up"}), "address"),
        (Body(b"", 301, {"location": "/elsewhere"}), "address"),
        (Refusal(None, "The model `glm-5.2` does not exist.", 404), "model"),
        (Refusal(1311), "model"),
        (Refusal(1308), "account"),
        (Refusal(1000, status=200), "key"),
        (Refusal(1305), "host"),
        (Events([KEEP_ALIVE, Pause(0.2)] * 1000), "address"),
        (Turn("Late", delay=600), "address"),
    ],
)
def test_other_first_replies(doctor, host, reply, part):
    host.script(reply)
    slow = isinstance(reply, Events | Turn)
    assert problem_of(doctor("--json", "--timeout", 1 if slow else 60))["part"] == part


def test_a_first_reply_that_is_cut_is_no_problem_of_the_set_up(doctor, host):
    host.script(FAULTS["cut_stream"](Turn("OK")), Player())
    assert doctor().exit_code == 0


def test_a_wrong_path_and_a_closed_port(doctor, host):
    for address in (host.origin, f"http://127.0.0.1:{free_port()}"):
        assert problem_of(doctor("--json", address=address))["part"] == "address"


def test_a_host_that_stops_answering_midway(doctor, host):
    host.script(Turn("OK"), Refusal(1308))
    result = doctor("--json")
    assert set(verdicts(result, "normalized").values()) == {"fail"}
    assert "quota is spent" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ([], 3, "GLM_API_KEY"),
        (["--api-base", "api.z.ai"], 3, "not a URL"),
        (["--key-env", KEY], 3, "its name, not the key"),
        (["--host", "zia"], 2, "zai-coding"),
        (["--model", " "], 2, "--model"),
    ],
)
def test_what_stops_it_before_any_request(cli, arguments, code, said):
    result = cli("doctor", "--dry-run", "--json", *arguments)
    assert result.exit_code == code
    assert said in result.stderr and said in json.loads(result.stdout)["error"]["message"]
    assert KEY not in result.output


def test_the_default_address_and_key(cli):
    report = json.loads(cli("doctor", "--dry-run", "--json", ZAI_API_KEY=KEY).stdout)
    assert (report["address"], report["key_variable"]) == ("https://api.z.ai/api/paas/v4", "ZAI_API_KEY")


def test_another_key_variable_and_nothing_meant_for_openai(cli, host):
    result = cli("doctor", "--api-base", host.url, "--key-env", "MY_KEY", MY_KEY=KEY, OPENAI_ORG_ID="org-private")
    assert "api_key: os.environ/MY_KEY" in result.stdout
    assert not any("org-private" in request.headers.values() for request in host.requests)


@pytest.mark.parametrize("output", [[], ["--json"]])
def test_no_secret_and_no_escape_is_printed_or_saved(doctor, host, tmp_path, output):
    echo = f"\x1b[2J {KEY} query-secret"
    host.script(Turn(echo), Refusal(1210, echo), Turn(echo, piece=100))
    result = doctor("--save", tmp_path, *output, address=f"{host.url}?token=query-secret")
    written = result.output + "".join(path.read_text() for path in tmp_path.iterdir())
    assert "[key]" in result.stdout and "os.environ/GLM_API_BASE" in result.stdout
    assert not any(text in written for text in (KEY, "query-secret", "\x1b"))


def test_it_spends_nothing_if_it_cannot_save_and_overwrites_no_earlier_run(doctor, host, tmp_path):
    (tmp_path / "setup.raw.json").write_text("{}")
    for folder, said in ((tmp_path, "earlier run"), (tmp_path / "setup.raw.json", "Cannot write")):
        result = doctor("--save", folder)
        assert (result.exit_code, host.connections) == (2, 0)
        assert said in result.stderr


def test_ctrl_c_ends_it_quietly_and_keeps_what_was_saved(host, tmp_path):
    waiting = threading.Event()
    host.script(Turn("OK"), Events([waiting.set, Pause(600)]))
    process = processes.start("doctor", "--save", tmp_path, GLM_API_BASE=host.url, GLM_API_KEY=KEY)
    waiting.wait(processes.HUNG)
    process.send_signal(signal.SIGINT)
    done = processes.finish(process)
    assert done.returncode == 130 and "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["setup.raw.json"]
