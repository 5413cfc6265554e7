"""The user's own model, address and key, found as the provider finds them."""

import json
import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from litellm_glm.catalog.hosts import HOSTS
from litellm_glm.catalog.models import Price, model_for
from litellm_glm.cli.exits import Exit, Stop
from litellm_glm.cli.proxies import PROVIDER_LINE
from litellm_glm.cli.screen import Screen
from litellm_glm.core.credentials import secrets_in
from litellm_glm.core.endpoint import Endpoint, find_endpoint
from litellm_glm.errors import GLMError, MissingKey
from litellm_glm.settings import read_settings

KEY_VARIABLES = ("GLM_API_KEY", "ZAI_API_KEY")
_PLAIN_YAML = re.compile(r"[A-Za-z][\w./:-]*[\w/]", re.ASCII)
_OPTIONS_HINT = "On the command line, --api-base gives the address and --key-env names another variable for the key."
_NO_KEY = (
    "This host needs a key: set GLM_API_KEY (or ZAI_API_KEY, for Z.ai's own addresses and ZAI_API_BASE), "
    "or name another variable with --key-env."
)


@dataclass(frozen=True)
class Deployment:
    model: str
    endpoint: Endpoint
    key_variable: str | None
    is_unknown: bool = False  # neither a setting nor the address says what kind of host it is, so it has to be asked

    @property
    def name(self) -> str:
        """What a proxy's clients call the model."""
        return self.model.rpartition("/")[2].lower()

    @property
    def price(self) -> Price | None:
        return model_for(self.model).price

    @property
    def settings(self) -> dict[str, str]:
        """A host's name would keep an unknown server from being asked, and make Ollama's cloud a local server."""
        host = self.endpoint.host
        return {} if self.is_unknown or host is not HOSTS[host.name] else {"host": host.name}

    @property
    def address(self) -> str:
        """Fit to be shown: without a password or a query, which may hold a key."""
        parts = urlsplit(self.endpoint.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.removesuffix('/chat/completions')}"

    @property
    def proxy_entry(self) -> str:
        host, url = self.endpoint.host, self.endpoint.url
        lines = [
            "model_list:",
            f"  - model_name: {_yaml(self.name)}",
            "    litellm_params:",
            f"      model: {_yaml(f'glm/{self.model}')}",
        ]
        if url != f"{self.address}/chat/completions":
            lines.append("      api_base: os.environ/GLM_API_BASE # the address may hold a secret")
        elif self.address != host.address:
            lines.append(f"      api_base: {_yaml(self.address)}")
        if self.key_variable:
            lines.append(f"      api_key: {_yaml(f'os.environ/{self.key_variable}')}")
        if self.settings:
            lines.append(f"    model_info: {{glm: {{host: {host.name}}}}}")
        lines += ["litellm_settings:", f"  {PROVIDER_LINE}"]
        return "\n".join(lines)


def find_deployment(
    screen: Screen, model: str, host: str | None, api_base: str | None, key_env: str | None
) -> Deployment:
    """From here on, the screen keeps its key secret."""
    settings = read_settings({"host": host} if host else {}, os.environ.get)
    model = model.strip().removeprefix("glm/")
    if not model or not model.isprintable():
        raise Stop("--model needs the name of a model, such as glm-5.2.")
    try:
        endpoint = find_endpoint(settings.host, api_base, key_named_by(key_env), os.environ.get)
    except MissingKey:
        raise Stop(_NO_KEY, Exit.BAD_SETUP) from None
    except GLMError as error:
        raise Stop(f"{error}\n{_OPTIONS_HINT}", Exit.BAD_SETUP) from None
    for secret in (endpoint.key, *secrets_in(endpoint.url, {})):
        screen.keep_secret(secret)
    variables = [key_env] if key_env else KEY_VARIABLES
    variable = next((name for name in variables if os.environ.get(name, "").strip() == endpoint.key), None)
    return Deployment(model, endpoint, variable, is_unknown=not settings.host and endpoint.host.name == "generic")


def key_named_by(key_env: str | None) -> str | None:
    if key_env and not os.environ.get(key_env, "").strip():
        # The name stays out of the message: it may be the key itself.
        raise Stop("The variable that --key-env names is not set. Give its name, not the key.", Exit.BAD_SETUP)
    return os.environ[key_env] if key_env else None


def _yaml(text: str) -> str:
    return text if _PLAIN_YAML.fullmatch(text) else json.dumps(text)
