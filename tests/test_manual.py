"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import openai
import pytest

from litellm_glm.testing import Turn
from tests.support.processes import MASTER_KEY, proxy_process
from tests.support.samples import KEY, MESSAGES

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def output_of(*arguments, **variables):
    environment = os.environ | {"PYTHONUTF8": "1", **variables}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def variables(host):
    host.script(Turn("Hi there."))
    return {"ZAI_API_KEY": KEY, "ZAI_API_BASE": host.url}


def test_the_readmes_python_runs(variables):
    (program,) = blocks("README.md", "python")
    assert output_of("-c", program, **variables) == "Hi there.\n[]\n"


def test_the_readmes_yaml_serves_the_model(variables, tmp_path):
    (config,) = blocks("README.md", "yaml")
    (path := tmp_path / "config.yaml").write_text(config)
    with proxy_process(path, tmp_path, variables | {"LITELLM_MASTER_KEY": MASTER_KEY}) as proxy:
        client = openai.OpenAI(base_url=proxy.url, api_key=MASTER_KEY)
        response = client.chat.completions.create(model="glm-5.2", messages=MESSAGES)
    assert response.choices[0].message.content == "Hi there."


def test_the_readme_shows_the_demos_real_output():
    (shown,) = blocks("README.md", "text")
    assert shown.split() == output_of("-m", "litellm_glm", "demo").split()


def test_the_librarys_examples_run(variables):
    wrapping, normalizing = blocks("docs/clients.md", "python")
    assert output_of("-c", wrapping, **variables) == "Hi there. []\n"
    assert output_of("-c", normalizing) == '{"path": "a.py"}\n'


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(.*?)\)", (ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2])
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub("```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
