"""The private parts of LiteLLM that only our commands use. Importing this does not import LiteLLM."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from litellm_glm.plugin.patches.patch import Reliance
from litellm_glm.schema.jsontext import Json

INCLUDES = Reliance("the files that a configuration includes are not checked")
CODEX_PROMPT = Reliance("Codex cannot be given its instructions")
PRIVATE_PROXY = Reliance("a proxy cannot be given our key and our provider")
_CODEX_PROMPT = "litellm/proxy/common_utils/codex_base_instructions.md"


async def with_includes(root: Json, location: str, load: Callable[[str], Awaitable[Json]]) -> Json:
    """A configuration as the proxy merges it. The rest of the proxy's loader would contact other machines."""
    if "include" in root:
        with INCLUDES.guard():
            from litellm.proxy.common_utils.config_includes import resolve_include_file_path, resolve_includes

            locate = partial(resolve_include_file_path, root_config_path=location)
            return await resolve_includes(root, location, locate, load)
    return root


def codex_prompt() -> str:
    """Codex's own, which LiteLLM ships."""
    with CODEX_PROMPT.required():
        return Path(str(distribution("litellm").locate_file(_CODEX_PROMPT))).read_text(encoding="utf-8")


def proxy_app(amend: Callable[[Json], Json]) -> Any:
    """The proxy's ASGI application. It will serve what `amend` makes of its configuration."""

    async def amended(*args: Any, **kwargs: Any) -> Json:
        return amend(await read(*args, **kwargs))

    from litellm.proxy import proxy_server  # its own error names the package that is missing

    with PRIVATE_PROXY.required():
        read = proxy_server.proxy_config.get_config
        proxy_server.proxy_config.get_config = amended  # type: ignore[method-assign]
        return proxy_server.app
