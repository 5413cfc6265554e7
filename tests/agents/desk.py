"""A throw-away home and project, and how each agent is given one prompt there."""

import json
import os
import subprocess
import sys
from pathlib import Path

from litellm_glm.testing import Call
from litellm_glm.testing.offline import OFFLINE
from tests.support.samples import KEY

ROOT = Path(__file__).parents[2]
_HUNG = 300
_SWITCHES = (
    *("DO_NOT_TRACK", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"),
    *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENCODE_PURE"),
    *(f"OPENCODE_DISABLE_{part}" for part in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")),
)
_QUIET = OFFLINE | dict.fromkeys(_SWITCHES, "1") | {"npm_config_offline": "true"}
_NOWHERE = "http://127.0.0.1:9"

# The user's own configuration: telemetry off, and another provider, which `run` must win over and leave as it is.
_CODEX_FEATURES = ("apps", "plugins", "remote_plugin", "daemon_updates", "in_app_updates", "api_key_model_discovery")
OWN_FILES = {
    ".claude/settings.json": json.dumps(
        {"model": "other", "env": {"ANTHROPIC_BASE_URL": _NOWHERE, "ANTHROPIC_AUTH_TOKEN": "other"}}
    ),
    ".codex/config.toml": "\n".join(
        [
            'model = "other"',
            'model_provider = "other"',
            f'model_providers.other = {{name = "other", base_url = "{_NOWHERE}"}}',
            f'chatgpt_base_url = "{_NOWHERE}"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            'otel = {exporter = "none", trace_exporter = "none", metrics_exporter = "none"}',
            *(f"features.{feature} = false" for feature in _CODEX_FEATURES),
            "features.model_catalog_lookup = false",
            "features.unbounded_connection_retries = false",
        ]
    ),
    ".config/opencode/opencode.json": json.dumps(
        {"$schema": "https://opencode.ai/config.json", "model": "other/other", "share": "disabled"}
    ),
    ".aider.conf.yml": "model: gpt-4o\nanalytics: false\ncheck-update: false\nshow-release-notes: false\n",
    ".env": f"OPENAI_API_KEY=other\nOPENAI_API_BASE={_NOWHERE}\n",
}

ONE_PROMPT = {
    "claude": ["--allowedTools", "Bash,Read", "--permission-mode", "acceptEdits", "-p"],
    "codex": ["exec", "--sandbox", "danger-full-access"],
    "opencode": ["run", "--auto", "--title", "Test"],
    "aider": ["--yes-always", "--no-git", "--no-pretty", "--message"],
}
NEXT_PROMPT = {"codex": [*ONE_PROMPT["codex"], "resume", "--last"]}
_SHELLS = {"claude": ("Bash", "command"), "codex": ("exec_command", "cmd"), "opencode": ("bash", "command")}


class Desk:
    def __init__(self, name, host, folder):
        self.name, self.host = name, host
        self.home, self.project = folder / "home", folder / "project"
        self.project.mkdir()
        subprocess.run(["git", "init", "--quiet"], cwd=self.project, check=True)
        for path, text in OWN_FILES.items():
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_text(text)

    def shell(self, command):
        """A call to the agent's own shell tool."""
        tool, parameter = _SHELLS[self.name]
        return Call(tool, {parameter: command, **({} if self.name == "codex" else {"description": "Run it"})})

    def ask(self, prompt, *after, options=(), before=None, succeeds=True, **variables):
        """`options` are ours. `before` and `after` are the agent's, on either side of the prompt."""
        ours = [sys.executable, "-m", "litellm_glm", "run", *options]
        agent = [Path(os.environ["AGENTS_BIN"], self.name), *(before or ONE_PROMPT[self.name]), prompt, *after]
        host = {"ZAI_API_BASE": self.host.url, "ZAI_API_KEY": KEY}
        done = self.run([*ours, *agent], **host, **variables)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done

    def run(self, command, **variables):
        path = os.pathsep.join([os.environ["AGENTS_BIN"], os.environ["PATH"]])
        return subprocess.run(
            command,
            cwd=self.project,
            env=_QUIET | {"PATH": path, "HOME": str(self.home), "LANG": "C.UTF-8", "PYTHONPATH": str(ROOT)} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=_HUNG,
        )
