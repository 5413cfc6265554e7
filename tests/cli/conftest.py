from contextlib import closing

import pytest
from typer.testing import CliRunner

from litellm_glm.cli import app
from tests.cli.stand_ins import Bench
from tests.support.samples import KEY


@pytest.fixture
def cli():
    """Runs a command in this process. An exception that escapes it fails the test."""

    def invoke(*arguments, stdin=None, **variables):
        return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, env=variables, catch_exceptions=False)

    return invoke


@pytest.fixture
def bench(tmp_path, host):
    """For `run`, set up for the simulated host."""
    with closing(Bench(tmp_path)) as bench:
        bench.variables |= {"ZAI_API_BASE": host.url, "ZAI_API_KEY": KEY}
        yield bench
