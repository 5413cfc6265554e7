"""Keeps the SDK's `num_retries`, which repeats a call after any exception, from asking a host whose quota is spent."""

import sys
from typing import NoReturn

from litellm_glm.plugin.exceptions import is_spent_quota
from litellm_glm.plugin.patches.patch import Call, Patch


def _give_up(_call: Call) -> NoReturn:
    raise  # LiteLLM calls these functions while it handles the exception


NO_RETRY = Patch(
    *(f"litellm:{name}_with_retries" for name in ("completion", "acompletion", "responses", "aresponses")),
    needs=(),
    applies=lambda _call: is_spent_quota(sys.exception()),
    around=_give_up,
    loss="num_retries asks again when a quota is spent",
)
