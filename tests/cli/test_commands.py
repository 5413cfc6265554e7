import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from litellm_glm.cli import app
from litellm_glm.cli.screen import Screen

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")


def imported_by(*arguments, stdin=""):
    command = [sys.executable, "-X", "importtime", "-m", "litellm_glm", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"litellm", "openai", "pydantic", "httpx"}


@pytest.mark.parametrize(
    "arguments", [["audit"], ["simulate", "--list"], ["doctor", "--dry-run", "--api-base", "http://127.0.0.1:1"]]
)
def test_these_do_not_import_litellm(arguments):
    imported = imported_by(*arguments, stdin='{"choices": [{"message": {"content": "Hi"}}]}')
    assert "typer" in imported
    assert "litellm" not in imported


def test_version(cli):
    assert cli("--version").stdout == f"litellm-glm {version('litellm-glm')}\n"


def test_the_manual_has_every_option():
    commands = typer.main.get_command(app).commands.values()
    options = {name for command in commands for each in command.params for name in each.opts if name.startswith("--")}
    assert "--save" in options
    assert [name for name in options if f"`{name}" not in MANUAL] == []


def test_no_way_of_printing_passes_escapes_markup_or_keys(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = '\x1b]0;title\x07\x9b2J\r\u202e\ud83d[bold]:smile: secret"key-1234'
    screen = Screen(as_json=False)
    screen.keep_secret('secret"key-1234')
    for show in (screen.say, screen.verbatim, screen.note, screen.error, screen.json):
        show(text)
    screen.table(["Head"], [[text]])
    printed = re.sub(r"\x1b\[[\d;]*m", "", "".join(capsys.readouterr()))
    assert printed.replace("\n", "").isprintable()
    assert printed.count("[bold]:smile: [key]") == 6
