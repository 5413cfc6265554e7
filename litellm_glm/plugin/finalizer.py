"""Keeps LiteLLM's stream finalizer from crashing the process.

It sets context variables. Up to Python 3.11 a garbage collection can begin inside `ContextVar.set`, and a second `set`
from there frees what the first is still reading. Any provider's stream can do this, so it is skipped for all.
"""

from typing import Any

from litellm_glm.plugin import Function


def skip_when_idle(original: Function) -> Function:
    def restore_if_unclaimed(logging_obj: Any) -> None:
        # Unless `request_correlation_in_logs` is on, it would set the values that the variables already have.
        fields = vars(logging_obj)
        if any(fields.get(f"_own_{id}", 0) != fields.get(f"_pre_call_{id}") for id in ("trace_id", "session_id")):
            original(logging_obj)

    return restore_if_unclaimed
