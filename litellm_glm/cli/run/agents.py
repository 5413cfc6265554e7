"""How each coding agent is pointed at a proxy, for one run. Nothing here touches the user's own configuration."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from litellm_glm.catalog.models import Model
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.plugin.patches.commands import codex_prompt
from litellm_glm.plugin.patches.patch import InternalsChanged

_PROVIDER = "litellm-glm"
_KEY_VARIABLE = "LITELLM_GLM_KEY"


@dataclass(frozen=True)
class Access:
    """What an agent is told."""

    url: str
    key: str  # the private proxy's, never the host's; it stays out of arguments, which other users can read
    name: str
    model: Model
    folder: Path  # private, and removed at the end

    def file(self, name: str, content: object) -> str:
        (self.folder / name).write_text(json.dumps(content), encoding="utf-8")
        return str(self.folder / name)


@dataclass(frozen=True)
class Launch:
    variables: dict[str, str]
    arguments: list[str] = field(default_factory=list)  # they go before the user's, so that those win


@dataclass(frozen=True)
class Agent:
    install: str
    launch: Callable[[Access], Launch]


def _claude(access: Access) -> Launch:
    roles = ("MODEL", "SMALL_FAST_MODEL", *(f"DEFAULT_{size}_MODEL" for size in ("FABLE", "OPUS", "SONNET", "HAIKU")))
    clouds = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
    variables = {
        "ANTHROPIC_BASE_URL": access.url,
        "ANTHROPIC_AUTH_TOKEN": access.key,
        "ANTHROPIC_API_KEY": "",
        "CLAUDE_CODE_SUBAGENT_MODEL": access.name,
        **{f"ANTHROPIC_{role}": access.name for role in roles},
        **{f"CLAUDE_CODE_USE_{cloud}": "" for cloud in clouds},
    }
    if access.model.context:
        variables["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(access.model.context)
    # An `env` block in the user's settings beats the environment, and only `--settings` beats that block.
    return Launch(variables, ["--settings", access.file("claude.json", {"env": variables})])


def _codex(access: Access) -> Launch:
    try:
        instructions = codex_prompt()
    except InternalsChanged as error:
        raise Stop(str(error), Exit.BAD_SETUP) from None
    model = access.model
    efforts = model.efforts or ("high",)
    entry = {
        "slug": access.name,
        "display_name": access.name,
        "context_window": model.context,
        "input_modalities": ["text", "image"] if model.vision else ["text"],
        "supported_reasoning_levels": [{"effort": effort, "description": effort} for effort in efforts],
        "default_reasoning_level": "high",
        "base_instructions": instructions,
        "shell_type": "unified_exec",
        "apply_patch_tool_type": "freeform",
        "truncation_policy": {"mode": "tokens", "limit": 10_000},
        "visibility": "list",
        "priority": 1,
        "supported_in_api": True,
        "support_verbosity": False,
        "experimental_supported_tools": [],
    }
    provider = {"name": _PROVIDER, "base_url": f"{access.url}/v1", "env_key": _KEY_VARIABLE, "wire_api": "responses"}
    settings = {
        "model": access.name,
        "model_provider": _PROVIDER,
        "model_catalog_json": access.file("codex.json", {"models": [entry]}),
        **{f"model_providers.{_PROVIDER}.{name}": value for name, value in provider.items()},
    }
    options = [part for name, value in settings.items() for part in ("-c", f"{name}={_toml(value)}")]
    # The shared background server would outlive the run, and would not have its key.
    return Launch({_KEY_VARIABLE: access.key}, ["--no-daemon", *options])


def _opencode(access: Access) -> Launch:
    model, name = access.model, f"{_PROVIDER}/{access.name}"
    entry: dict[str, object] = {
        "reasoning": model.thinking != "none",
        "modalities": {"input": ["text", "image"] if model.vision else ["text"], "output": ["text"]},
    }
    if model.context:
        entry["limit"] = {"context": model.context, "output": model.max_output or 0}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{access.url}/v1", "apiKey": access.key},
        "models": {access.name: entry},
    }
    try:  # the user's own may hold permissions
        config = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        config |= {"model": name, "small_model": name, "provider": config.get("provider", {}) | {_PROVIDER: provider}}
    except ValueError, TypeError, AttributeError:
        raise Stop("OPENCODE_CONFIG_CONTENT must be a plain JSON object, to be added to.", Exit.BAD_SETUP) from None
    return Launch({"OPENCODE_CONFIG_CONTENT": json.dumps(config)})


def _aider(access: Access) -> Launch:
    # Not `openai/`: Aider lets a .env file replace OPENAI_API_KEY and OPENAI_API_BASE.
    model, name = access.model, f"litellm_proxy/{access.name}"
    entry = {
        "litellm_provider": "litellm_proxy",
        "mode": "chat",
        "max_input_tokens": model.context,
        "max_output_tokens": model.max_output,
        "supports_vision": model.vision,
    }
    metadata = access.file("aider.json", {name: entry})
    return Launch(
        {"LITELLM_PROXY_API_BASE": f"{access.url}/v1", "LITELLM_PROXY_API_KEY": access.key},
        ["--model", name, "--model-metadata-file", metadata, "--edit-format", "diff"],
    )


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


AGENTS = {
    "claude": Agent("npm install -g @anthropic-ai/claude-code", _claude),
    "codex": Agent("npm install -g @openai/codex", _codex),
    "opencode": Agent("npm install -g opencode-ai", _opencode),
    "aider": Agent("pipx install aider-chat", _aider),
}
