"""What several commands know of LiteLLM's proxy and its configuration."""

from importlib.util import find_spec
from pathlib import Path

from litellm_glm.cli.exits import Stop
from litellm_glm.core.credentials import secrets_in
from litellm_glm.schema.jsontext import Json

HANDLER = "litellm_glm.handler"
PROVIDER_LINE = f"custom_provider_map: [{{provider: glm, custom_handler: {HANDLER}}}]"
ENTRY_NEEDS = "needs a model_name, and litellm_params with a model."


def has_proxy_extra() -> bool:
    return all(map(find_spec, ("fastapi", "uvicorn", "apscheduler")))


def require_yaml_name(path: Path) -> None:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise Stop(f"LiteLLM reads only a configuration whose name ends in .yaml or .yml, not {path}.")


def parameters_of(entry: object) -> Json | None:
    """The `litellm_params` of an entry of `model_list`. None for a shape on which LiteLLM raises a bare KeyError."""
    match entry:
        case {"model_name": _, "litellm_params": {"model": str()} as parameters}:
            return dict(parameters)
    return None


def secrets_among(named: Json, address: str = "") -> tuple[str, ...]:
    texts = {str(name).lower(): value.strip() for name, value in named.items() if isinstance(value, str)}
    return secrets_in(address.strip(), texts)
