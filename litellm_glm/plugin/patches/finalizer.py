"""Keeps LiteLLM's stream finalizer from crashing the process.

It sets context variables. Up to Python 3.11 a garbage collection can begin inside `ContextVar.set`, and a second `set`
from there frees what the first is still reading. Any provider's stream can do this, so it is skipped for all.
"""

from litellm_glm.plugin.patches.patch import Call, Patch


def _changes_nothing(call: Call) -> bool:
    """Unless `request_correlation_in_logs` is on, it would set the values that the variables already have."""
    fields = vars(call["self"])
    return all(fields.get(f"_own_{name}", 0) == fields.get(f"_pre_call_{name}") for name in ("trace_id", "session_id"))


IDLE_FINALIZER = Patch(
    "litellm.litellm_core_utils.litellm_logging:Logging._restore_correlation_context_if_unclaimed",
    needs=("self",),
    applies=_changes_nothing,
    around=lambda call: None,
    loss="Python 3.11 and older may crash while they collect a finished stream",
)
