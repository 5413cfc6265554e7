"""Real proxy and Redis processes on loopback."""

import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

MASTER_KEY = "sk-test-0123456789abcdef0123456789abcdef"
PROVIDER_ENTRY = {"custom_provider_map": [{"provider": "glm", "custom_handler": "litellm_glm.handler"}]}
_START_SECONDS = 180


@dataclass
class Running:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


def free_port():
    """Below the ports that the system hands out, one of which could go to someone else while a server starts."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextmanager
def serving(command, port, folder, env=None):
    """Run a command until the block ends, entering it once the port takes connections."""
    log = Path(folder) / f"{port}.log"
    with log.open("a") as output:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | (env or {}), stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)
        yield Running(process, port, log)
    finally:
        process.kill()
        process.wait()


def proxy_process(config, folder, env=None):
    """A LiteLLM proxy. `config` is a file as it is, or a mapping that gets the provider's entry and a master key."""
    if not find_spec("fastapi"):
        pytest.skip("LiteLLM is installed without its proxy extra")
    port = free_port()
    if isinstance(config, dict):
        whole = config | {
            "litellm_settings": PROVIDER_ENTRY | config.get("litellm_settings", {}),
            "general_settings": {"master_key": MASTER_KEY} | config.get("general_settings", {}),
        }
        config = Path(folder) / f"{port}.yaml"
        config.write_text(yaml.safe_dump(whole))
    command = [sys.executable, "-c", "import litellm; litellm.run_server()", "--config", str(config)]
    return serving([*command, "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"], port, folder, env)


def redis_process(folder, port=None):
    port = port or free_port()
    return serving(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], port, folder)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
