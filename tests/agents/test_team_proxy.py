"""The manual's set-ups for a shared proxy, as they are printed."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from litellm_glm.testing import Turn
from tests.agents.desk import ONE_PROMPT, ROOT
from tests.support.processes import MASTER_KEY, proxy_process
from tests.support.samples import KEY

SECTION = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8").partition("## A team's proxy")[2]
SET_UPS = {block.splitlines()[-1].split()[0]: block for block in re.findall(r"```sh\n(.*?)\n```", SECTION, re.DOTALL)}


@pytest.fixture(scope="module")
def team(running_host, tmp_path_factory):
    parameters = {"model": "glm/glm-5.2", "api_base": running_host.url, "api_key": KEY}
    entry = {"model_name": "glm-5.2", "litellm_params": parameters, "model_info": {"glm": {"host": "zai"}}}
    with proxy_process({"model_list": [entry]}, tmp_path_factory.mktemp("team")) as proxy:
        yield proxy


@pytest.mark.parametrize("name", ONE_PROMPT)
def test_the_manuals_set_up_works(desk, host, team):
    (desk.home / ".claude/settings.json").unlink()  # it names another proxy
    host.script(Turn("Hello from the team's proxy."))
    prompt = shlex.join([*ONE_PROMPT[desk.name], "Hello."])
    script = f"PATH=$PATH:{shlex.quote(str(Path(sys.executable).parent))}\n{SET_UPS[desk.name]} {prompt}"
    done = desk.run(["bash", "-ec", script], PROXY_URL=team.url, PROXY_KEY=MASTER_KEY)
    assert "Hello from the team's proxy." in done.stdout, done.stdout + done.stderr
    assert not re.search("Unknown context window|metadata.*not found", done.stdout + done.stderr)
