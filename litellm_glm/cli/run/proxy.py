"""The private proxy, as the command sees it. `server.py` is the other end, and describes what the two say."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from litellm_glm.cli.deployment import Deployment
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.proxies import require_yaml_name
from litellm_glm.cli.screen import Screen
from litellm_glm.schema.jsontext import Json
from litellm_glm.testing.offline import OFFLINE

# With our own import path: `-m` would run whatever in the user's project is named like a module.
_START = "import sys; sys.path[:] = sys.argv[1:]; from litellm_glm.cli.run.server import main; main()"
# LiteLLM acts on hundreds of variables, and a developer's shell has some of them for another purpose.
_NEEDED = re.compile(r"(GLM|LC|LD|DYLD|SSL|LITELLM_LOCAL)_.*|PYTHON.*|.*_(?i:PROXY)|.*_CA_BUNDLE|PATH|HOME|LANG|TMPDIR")
_NOT_MEANT_FOR_IT = re.compile(r"DATABASE_.*|DIRECT_URL|LITELLM_CONFIG_BUCKET_.*")
_STOP_SECONDS = 10


@dataclass(frozen=True)
class Setup:
    config: Path
    name: str | None  # of the agent's model; None for the first
    variables: dict[str, str]
    directory: str = "/"  # where the configuration's relative paths start


def setup_for(deployment: Deployment, timeout: int | None, folder: Path) -> Setup:
    """The key and the address, which may hold one, travel in the environment and not in the file."""
    endpoint = deployment.endpoint
    entry = {
        "model_name": deployment.name,
        "litellm_params": {"model": f"glm/{deployment.model}", "timeout": timeout},
        "model_info": {"glm": deployment.settings},
    }
    router = {"num_retries": 0, "disable_cooldowns": True}  # every agent retries by itself
    config = folder / "proxy.yaml"
    config.write_text(json.dumps({"model_list": [entry], "router_settings": router}), encoding="utf-8")
    variables = {name: value for name, value in os.environ.items() if _NEEDED.fullmatch(name)}
    return Setup(config, None, variables | {"GLM_API_BASE": endpoint.url, "GLM_API_KEY": endpoint.key or ""})


def setup_from(config: Path, name: str | None) -> Setup:
    if not config.is_file():
        raise Stop(f"--config needs a proxy's configuration, and there is no file {config}.")
    require_yaml_name(config)
    variables = {name: value for name, value in os.environ.items() if not _NOT_MEANT_FOR_IT.fullmatch(name)}
    return Setup(config.absolute(), name, variables, os.getcwd())


class PrivateProxy:
    """A LiteLLM proxy on a free loopback port, which lives no longer than this process."""

    def __init__(self, screen: Screen, setup: Setup, folder: Path) -> None:
        self._screen = screen
        self.key = f"sk-{secrets.token_hex(24)}"
        # No downloads before the start; agents show narration; YAML is UTF-8 in any locale.
        defaults = OFFLINE | {"GLM_PREAMBLE": "keep", "PYTHONUTF8": "1"}
        fixed = {"LITELLM_MODE": "PRODUCTION", "LITELLM_MASTER_KEY": self.key, "CONFIG_FILE_PATH": str(setup.config)}
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
                env=defaults | setup.variables | fixed,
                cwd="/",  # LiteLLM puts ../.. first on the import path
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # its log would break into the agent's screen
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C and Ctrl-Z are for the agent
                encoding="utf-8",
            )
            self._tell(socket=listener.fileno(), folder=str(folder), name=setup.name, directory=setup.directory)

    def __enter__(self) -> PrivateProxy:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=_STOP_SECONDS)
        self.process.kill()
        self.process.wait()

    def wait_until_ready(self) -> Json:
        """The agent's model: its `name`, the host's `model`, its `context` and its `max_output`."""
        return self._hear("ready")

    def guard(self, target: int) -> None:
        """If we are killed, the proxy ends this process or group."""
        self._tell(guard=target)

    def finish(self) -> str:
        """The tally of the run."""
        self._tell(finish=True)
        return str(self._hear("tally")["line"])

    def _tell(self, **message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `_hear` says why
            os.write(self.process.stdin.fileno(), f"{json.dumps(message)}\n".encode())

    def _hear(self, event: str) -> Json:
        for line in self.process.stdout or ():
            message: Json = json.loads(line)
            for secret in message.get("secrets", ()):
                self._screen.keep_secret(secret)
            if message["event"] == "error":
                raise Stop(f"The proxy could not start: {message['message']}", Exit.BAD_SETUP)
            if message["event"] == event:
                return message
        raise Stop("The proxy was ended before the agent.", Exit.BAD_SETUP)
