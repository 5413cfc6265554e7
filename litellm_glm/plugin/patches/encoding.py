"""FastAPI walks a response in Python, on the event loop. On Messages that takes in each value of a call's input."""

import asyncio
from typing import Any

from pydantic_core import to_json

from litellm_glm.plugin.patches.patch import Call, Patch

_LARGE = 128 * 1024  # bytes of input


def _has_large_calls(call: Call) -> bool:
    response = call["response_content"]
    if not (isinstance(response, dict) and response.get("type") == "message" and call["field"] is None):
        return False
    blocks = response.get("content")
    inputs = [block.get("input") for block in blocks if isinstance(block, dict)] if isinstance(blocks, list) else []
    try:
        return len(to_json(inputs)) > _LARGE
    except ValueError:  # such as half a surrogate pair, which is for FastAPI to deal with
        return False


def _encode_apart(call: Call) -> Any:
    return asyncio.to_thread(lambda: asyncio.run(call.proceed()))


APART = Patch(
    "fastapi.routing:serialize_response",
    needs=("field", "response_content"),
    applies=_has_large_calls,
    around=_encode_apart,
    loss="a very large call on Messages pauses the proxy's other requests",
)
