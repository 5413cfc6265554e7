import pytest
from typer.testing import CliRunner

from litellm_glm.cli import app


@pytest.fixture
def cli():
    """Runs a command in this process. An exception that escapes it fails the test."""

    def invoke(*arguments, stdin=None, **variables):
        return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, env=variables, catch_exceptions=False)

    return invoke
