"""The variables under which a command loads LiteLLM into its own process."""

import os
from contextlib import AbstractContextManager
from unittest.mock import patch

from litellm_glm.testing.offline import OFFLINE

_QUIET = OFFLINE | {"LITELLM_LOG": "CRITICAL"}
NO_ENV_FILE = {"LITELLM_MODE": "PRODUCTION"}  # in its default mode LiteLLM loads a .env file, keys and all
# Any other variable might set a proxy, a licence to verify or a setting of ours.
_HARMLESS = ("PATH", "HOME", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE")


def quiet(**more: str) -> AbstractContextManager[object]:
    """The user's variables, while LiteLLM downloads nothing and logs nothing. Whatever is set inside is undone."""
    return patch.dict(os.environ, _QUIET | more)


def sealed() -> AbstractContextManager[object]:
    """For work against the simulated host, which nothing in the user's shell may change or draw off this machine."""
    kept = {name: os.environ[name] for name in _HARMLESS if name in os.environ}
    return patch.dict(os.environ, kept | _QUIET | NO_ENV_FILE | {"NO_PROXY": "*"}, clear=True)
