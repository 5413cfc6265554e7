"""`run --`, for Python programs that call LiteLLM themselves."""

import re
import sys
import venv
from pathlib import Path

import pytest

from litellm_glm.testing import Turn
from tests.cli.processes import finish
from tests.support.samples import KEY

ASKS = """
response = litellm.completion("glm/glm-5.2", [{"role": "user", "content": "Go."}], reasoning_effort="none")
print(response.choices[0].message.content)
sys.exit(5)
"""
PROJECT = (Path(__file__).parents[2] / "pyproject.toml").read_text()
OLDEST = re.search(r"litellm>=([\d.]+)", PROJECT)[1]
OLDEST_PYTHON = re.search(r'requires-python = ">=([\d.]+)', PROJECT)[1]


@pytest.mark.parametrize("imports", ["import litellm", "from litellm_glm import clean_history; import litellm"])
def test_the_program_gets_the_provider(bench, host, imports):
    host.play("vllm")
    host.script(Turn("Hi there."))
    options = ["--host", "vllm", "--api-base", host.url, "--key-env", "MINE"]
    program = f"import sys; {imports}{ASKS}"
    done = finish(bench.start(*options, "--", sys.executable, "-c", program, MINE=KEY, ZAI_API_KEY="", ZAI_API_BASE=""))
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (5, ["Hi there."]), done.stderr
    assert "chat_template_kwargs" in host.bodies[0]  # vLLM's way to stop thinking


def test_a_program_without_litellm_is_left_as_it_was(bench):
    (bench.bin / "sitecustomize.py").write_text("OWN = True")
    program = (
        "import os, sys, sitecustomize as s; print(s.OWN, os.getpid(), [m for m in sys.modules if 'litellm' in m])"
    )
    path = f"{bench.bin}:{bench.variables['PYTHONPATH']}"
    process = bench.start("--", sys.executable, "-c", program, PYTHONPATH=path)
    assert finish(process).stdout == f"True {process.pid} []\n"


@pytest.mark.parametrize(
    ("release", "told"), [("1.81.10", f"and needs {OLDEST} or later"), ("1.109.2", "which is not supported")]
)
def test_a_program_with_an_old_litellm_of_its_own_is_told_and_goes_on(bench, tmp_path, release, told):
    venv.create(tmp_path / "own", symlinks=True)
    (packages,) = tmp_path.glob("own/lib/*/site-packages")
    (packages / "litellm.py").touch()
    (packages / f"litellm-{release}.dist-info").mkdir()
    (packages / f"litellm-{release}.dist-info/METADATA").write_text(f"Name: litellm\nVersion: {release}\n")
    done = finish(bench.start("--", tmp_path / "own/bin/python", "-c", "import litellm; print('Went on.')"))
    assert done.stdout == "Went on.\n"
    assert f"it has LiteLLM {release}, {told}" in done.stderr


def test_a_program_on_an_old_python_is_told_and_goes_on(bench):
    (bench.project / "litellm.py").write_text("print('Loaded.')")
    done = finish(bench.start("--", sys.executable, "-c", "import sys; sys.version = '3.12.1 (main)'; import litellm"))
    assert (done.returncode, done.stdout) == (0, "Loaded.\n")
    assert f"it has Python 3.12.1, and needs {OLDEST_PYTHON} or later" in done.stderr


@pytest.mark.parametrize(
    ("before", "states"),
    [("pass", "False False\nTrue False\n"), ("gc.disable()", "False False\n" * 2), ("gc.freeze()", "True True\n" * 2)],
)
def test_the_collector_pauses_for_the_import_unless_the_program_manages_it(bench, before, states):
    tell = "print(gc.isenabled(), gc.get_freeze_count() > 0)"
    (bench.project / "litellm.py").write_text(f"import gc; {tell}")
    done = finish(bench.start("--", sys.executable, "-c", f"import gc; {before}; import litellm; {tell}"))
    assert done.stdout == states


def test_a_program_that_cannot_be_started(bench):
    done = finish(bench.start("--", "agent.py"))
    assert done.returncode == 3
    assert "put python before it" in done.stderr
