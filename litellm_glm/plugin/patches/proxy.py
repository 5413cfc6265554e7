"""The globals of the proxy that this process is, if it is one."""

import sys
from typing import Any

from litellm_glm.plugin.patches.patch import Reliance

_SERVER = "litellm.proxy.proxy_server"  # looked up, never imported: that takes seconds and needs the proxy extra
GLOBALS = Reliance("the proxy's deployments and its Redis cannot be found, and its workers may not share memory")


def is_loaded() -> bool:
    return _SERVER in sys.modules


def router() -> Any:
    return _global("llm_router")


def caches() -> list[object]:
    """Those that may be a Redis."""
    found = [_global("redis_usage_cache")]
    if (running := router()) is not None:
        with GLOBALS.guard():
            # Newer LiteLLM deprecates `Router.cache`.
            found.append((running.health().store if hasattr(running, "health") else running.cache).redis_cache)
    return found


def _global(name: str) -> Any:
    if is_loaded():
        with GLOBALS.guard():
            return getattr(sys.modules[_SERVER], name)
    return None
