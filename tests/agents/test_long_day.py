"""What a working day brings: an attachment, a call that takes long to write, and a full context."""

import base64
import json
import re

import pytest

from litellm_glm.testing import Call, Refusal, Turn
from tests.agents.desk import NEXT_PROMPT

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PDF = b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Count 0>>endobj\n%%EOF\n"
ATTACH = {"codex": ["--image", "shot.png"], "opencode": ["--file", "shot.png"], "aider": ["shot.png"]}

PATIENCE = 20  # seconds of silence, in place of the agents' 300. LiteLLM pings on Messages every 15
SLOW_CALL = PATIENCE + 6


def show(desk, file, model="glm-5.2"):
    """Gives the agent a file, in its own way. Returns the conversation that the model then gets."""
    (desk.project / "shot.png").write_bytes(base64.b64decode(PNG))
    (desk.project / "paper.pdf").write_bytes(PDF)
    reading = [Turn(calls=[Call("Read", {"file_path": str(desk.project / file)})])] if desk.name == "claude" else []
    desk.host.script(*reading, Turn("I have looked."))
    done = desk.ask("What does it show?", *ATTACH.get(desk.name, ()), options=["--model", model])
    assert "I have looked." in done.stdout
    return desk.host.bodies[-1]["messages"]


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "aider"])
def test_a_vision_model_gets_the_image(desk):
    assert '"url": "data:image/' in json.dumps(show(desk, "shot.png", "glm-5.3-flash"))


@pytest.mark.parametrize(
    "name, file", [("claude", "shot.png"), ("claude", "paper.pdf"), ("codex", "shot.png"), ("opencode", "shot.png")]
)
def test_the_model_is_told_of_an_attachment_that_it_cannot_read(desk, file):
    last = json.dumps(show(desk, file)[-1])
    assert re.search("left out|omitted|cannot read", last, re.IGNORECASE), last  # our words, or the agent's own


def impatient(desk):
    """The agent's own settings for giving up on a silent stream, and for not trying again."""
    limit = PATIENCE * 1000
    if desk.name == "codex":
        with (desk.home / ".codex/config.toml").open("a") as config:
            provider = f'name = "any", stream_idle_timeout_ms = {limit}, stream_max_retries = 0'
            config.write(f"\nmodel_providers.litellm-glm = {{{provider}}}")
    options = {"chunkTimeout": limit, "headerTimeout": limit}
    (desk.project / "opencode.json").write_text(json.dumps({"provider": {"litellm-glm": {"options": options}}}))
    return dict.fromkeys(("API_TIMEOUT_MS", "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS"), str(limit))


@pytest.mark.parametrize("reasoning", ["", "Write it."], ids=["at-once", "after-reasoning"])
@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_slow_call_is_waited_for(desk, host, reasoning):
    call = desk.shell(f"echo {'x' * 400} > written")
    slow = Turn(reasoning=reasoning, calls=[call], pace=SLOW_CALL / (len(call.argument_text) / 8))
    host.script(Turn(calls=[desk.shell("true")]), slow, Turn("Written."))  # the first also waits for the proxy's start
    desk.ask("Write the file.", **impatient(desk))
    assert (host.hangups, host.request_count) == (0, 3)
    assert (desk.project / "written").read_text() == "x" * 400 + "\n"


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_full_context_is_compacted(desk, host):
    bulk = [Turn(calls=[desk.shell(f"seq -s , {number}000 {number}900")]) for number in (1, 2, 3)]
    host.script(*bulk, Refusal(1261), Turn("<summary>The numbers were listed.</summary>"), Turn("Carried on."))
    done = desk.ask("List the numbers.", succeeds=desk.name == "claude")  # the others report the error
    if desk.name in NEXT_PROMPT:  # Codex ends that turn, and compacts before the next
        done = desk.ask("Go on.", before=NEXT_PROMPT[desk.name])

    refused, last = (json.dumps(host.bodies[index]["messages"]) for index in (3, -1))
    assert "Carried on." in done.stdout
    assert "1899" in refused
    assert "The numbers were listed." in last and "1899" not in last
