"""One run of a coding agent, from the checks before it to the line after it."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from litellm_glm.catalog.models import model_for
from litellm_glm.cli.deployment import KEY_VARIABLES, Deployment
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.proxies import has_proxy_extra
from litellm_glm.cli.run.agents import AGENTS, Access
from litellm_glm.cli.run.foreground import Foreground
from litellm_glm.cli.run.proxy import PrivateProxy, setup_for, setup_from
from litellm_glm.cli.screen import Screen

_HOST_VARIABLES = (*KEY_VARIABLES, "GLM_API_BASE", "ZAI_API_BASE", "LITELLM_MASTER_KEY")


def find_agent(command: list[str]) -> list[str]:
    """The command with its program's whole path, once all that a run needs is known to be installed."""
    program, *arguments = command
    if not (path := shutil.which(program)):
        install = AGENTS[Path(program).name].install
        raise Stop(f"{program} was not found: install it with `{install}`.", Exit.BAD_SETUP)
    if not has_proxy_extra():
        install = "pip install 'litellm[proxy]>=1.108.22'"  # without a bound, pip may go back to a very old one
        raise Stop(f"An agent needs the proxy extra: `{install}`.", Exit.BAD_SETUP)
    return [path, *arguments]


def run_on_deployment(screen: Screen, command: list[str], deployment: Deployment, timeout: int | None) -> int:
    """The agent starts while LiteLLM is loading. The port is already open, so its first request only waits."""
    with TemporaryDirectory(prefix="litellm-glm-") as folder:
        setup = setup_for(deployment, timeout, Path(folder))
        with PrivateProxy(screen, setup, Path(folder)) as proxy:
            access = Access(proxy.url, proxy.key, deployment.name, model_for(deployment.model), Path(folder))
            return _run(screen, command, proxy, access, deployment.key_variable)


def run_on_config(screen: Screen, command: list[str], config: Path, name: str | None) -> int:
    """The agent waits, because only LiteLLM can say what a configuration serves and which keys it uses."""
    setup = setup_from(config, name)
    with TemporaryDirectory(prefix="litellm-glm-") as folder, PrivateProxy(screen, setup, Path(folder)) as proxy:
        with screen.spinner("Starting the proxy"):
            served = proxy.wait_until_ready()
        model = model_for(served["model"])
        model = replace(model, context=served["context"], max_output=served["max_output"] or model.max_output)
        return _run(screen, command, proxy, Access(proxy.url, proxy.key, served["name"], model, Path(folder)))


def _run(
    screen: Screen, command: list[str], proxy: PrivateProxy, access: Access, key_variable: str | None = None
) -> int:
    program, *arguments = command
    launch = AGENTS[Path(program).name].launch(access)
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in (*_HOST_VARIABLES, key_variable) and not screen.holds_secret(value)
    }
    # An HTTP proxy could not reach this machine's loopback, and would be shown every prompt.
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), "*" if direct.startswith("*,") else direct)
    with Foreground([program, *launch.arguments, *arguments], variables | launch.variables) as agent:
        proxy.guard(agent.target)
        code = agent.wait(needs=proxy.process)
        screen.line(f"litellm-glm: {proxy.finish()}")
    return code
