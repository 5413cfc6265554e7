"""An ordinary task, with the host's faults on the way."""

import json
import re

import pytest

from litellm_glm.testing import FAULTS, Call, Turn
from tests.agents.desk import OWN_FILES
from tests.support.samples import KEY


def tally(done):
    return done.stderr.splitlines()[-1]


def assert_no_trace(desk):
    assert {path: (desk.home / path).read_text() for path in OWN_FILES} == OWN_FILES
    files = [path for path in desk.home.parent.rglob("*") if path.is_file()]
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []
    assert {body["model"] for body in desk.host.bodies} == {"glm-5.2"}


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_tool_loop_with_faults(desk, host):
    def step(command, text=""):
        return Turn(text, reasoning="One more step.", calls=[desk.shell(command)])

    host.script(
        FAULTS["object_arguments"](step("echo one >> steps", "I will look around first.")),
        FAULTS["cut_arguments"](step("echo two >> steps")),
        step("echo two >> steps"),
        FAULTS["markup_in_text"](step("echo three >> steps")),
        FAULTS["network_error"](step("env > variables")),
        step("env > variables"),
        Turn("All four steps are done."),
    )
    done = desk.ask("Do the steps.")

    assert (desk.project / "steps").read_text() == "one\ntwo\nthree\n"
    assert "HOME=" in (desk.project / "variables").read_text()
    assert "All four steps are done." in done.stdout
    assert re.fullmatch(r"litellm-glm: 5 turns, 2 repairs, 2 second asks, \$0\.\d*[1-9]\d*", tally(done))
    if desk.name != "claude":  # with -p, it prints only the answer
        assert "I will look around first." in done.stdout + done.stderr
    assert_no_trace(desk)


@pytest.mark.parametrize("name", ["aider"])
def test_an_edit_with_faults(desk, host):
    (desk.project / "shop.ini").write_text("port=5342\n")
    block = "shop.ini\n```\n<<<<<<< SEARCH\nport=5342\n=======\nport=5432\n>>>>>>> REPLACE\n```\n"
    edit = Turn(block, reasoning="The digits are swapped.")
    host.script(FAULTS["reasoning_only"](edit), FAULTS["think_tags"](edit))
    done = desk.ask("Fix the port.", "shop.ini")

    assert (desk.project / "shop.ini").read_text() == "port=5432\n"
    assert "Unknown context window" not in done.stdout
    assert tally(done).startswith("litellm-glm: 1 turn, 1 repair, 1 second ask, $0.")
    assert_no_trace(desk)


@pytest.mark.parametrize("name", ["codex"])
def test_codex_edits_with_apply_patch(desk, host):
    def patching(body):
        functions = [tool["function"] for tool in body["tools"] if tool["type"] == "function"]  # not the web search
        (tool,) = [function for function in functions if function["name"] == "apply_patch"]
        (parameter,) = tool["parameters"]["properties"]
        return Turn(
            calls=[Call("apply_patch", {parameter: "*** Begin Patch\n*** Add File: a\n+made\n*** End Patch\n"})]
        )

    host.script(patching, Turn("Done."))
    desk.ask("Make the file.", "-c", 'model_reasoning_effort="high"')  # its own -c must not displace ours
    assert (desk.project / "a").read_text() == "made\n"


@pytest.mark.parametrize("name", ["claude"])
def test_claude_code_knows_the_context_size(desk, host):
    host.script(Turn("Hello."))
    done = desk.ask("Hello.", "--output-format", "json", options=["--model", "glm-4.5-air"])
    assert json.loads(done.stdout)["modelUsage"]["glm-4.5-air"]["contextWindow"] == 128_000
