"""GLM for LiteLLM: a turn that is right by OpenAI's rules, or a named error.

Importing this package has no side effect and does not import LiteLLM. `register()`, or reading `handler`, does.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from litellm_glm.catalog.deltas import DELTAS, Delta
from litellm_glm.errors import (
    BrokenTurn,
    ConstraintViolation,
    GLMError,
    HostError,
    HostTimeout,
    HostUnreachable,
    IncompleteTurn,
    InvalidRequest,
    InvalidSettings,
    LimitExceeded,
    MalformedToolArguments,
    MissingKey,
    StreamAssemblyError,
    UnsupportedProtocolShape,
    UnsupportedRequest,
)

if TYPE_CHECKING:
    from litellm_glm.client.wrapping import wrap
    from litellm_glm.library import Normalized, assemble_stream, deltas_present, denormalize_request, normalize_response
    from litellm_glm.plugin.history import clean_history
    from litellm_glm.plugin.provider import Provider
    from litellm_glm.plugin.setup import register
    from litellm_glm.reports import Report, report
    from litellm_glm.settings import Settings

    handler: Provider

# These cost an import of pydantic, openai or LiteLLM, which is put off until one is used.
_LAZY = {
    "Normalized": "library",
    "assemble_stream": "library",
    "deltas_present": "library",
    "denormalize_request": "library",
    "normalize_response": "library",
    "wrap": "client.wrapping",
    "Report": "reports",
    "Settings": "settings",
    "clean_history": "plugin.history",
    "register": "plugin.setup",
    "report": "reports",
}

__all__ = [
    "DELTAS",
    "BrokenTurn",
    "ConstraintViolation",
    "Delta",
    "GLMError",
    "HostError",
    "HostTimeout",
    "HostUnreachable",
    "IncompleteTurn",
    "InvalidRequest",
    "InvalidSettings",
    "LimitExceeded",
    "MalformedToolArguments",
    "MissingKey",
    "Normalized",
    "Report",
    "Settings",
    "StreamAssemblyError",
    "UnsupportedProtocolShape",
    "UnsupportedRequest",
    "assemble_stream",
    "clean_history",
    "deltas_present",
    "denormalize_request",
    "normalize_response",
    "register",
    "report",
    "wrap",
]

if not TYPE_CHECKING:  # type checkers would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name == "handler":
            # A proxy's one YAML entry reads this attribute, so reading it sets everything up.
            setup = import_module("litellm_glm.plugin.setup")
            setup.register()
            return setup.HANDLER
        if name in _LAZY:
            return getattr(import_module(f"litellm_glm.{_LAZY[name]}"), name)
        raise AttributeError(f"module 'litellm_glm' has no attribute {name!r}")
