"""Lets a fallback take over a Messages or Responses stream that has carried only reasoning.

The Router would refuse, or start a second response inside the first. Here the client gets one response: GLM's
reasoning is closed as its first block, and the fallback's blocks follow.
"""

import inspect
import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from litellm_glm.plugin.exceptions import allows_takeover
from litellm_glm.plugin.responses import ENDINGS, Mender
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

Recovery = Callable[..., AsyncGenerator[Any, None]]

_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_FRAME_END = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"^data: ?(\{.*)", re.MULTILINE)


def on_responses(original: Recovery) -> Recovery:
    signature = inspect.signature(original)

    def fall_back(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, None]:
        given = signature.bind(*args, **kwargs).arguments
        source = given["source_iterator"]
        mender = getattr(source, "mender", None)
        if not (mender and mender.has_reasoned):
            return original(*args, **kwargs)
        if "output_started" in given:
            given["output_started"] = False
        source.collected_chat_completion_chunks = []  # or their usage is added to that of the answer delivered
        return _after_reasoning_item(mender, original(**given))

    return fall_back


def on_messages(original: Recovery) -> Recovery:
    signature = inspect.signature(original)

    def recover(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, None]:
        given = signature.bind(*args, **kwargs).arguments
        progress = given.get("progress")  # later versions of LiteLLM gather their flags here
        committed = progress.has_generated_content if progress else given.get("has_generated_content")
        if not (committed and allows_takeover(given["stream_error"])):
            return original(*args, **kwargs)
        if progress:
            given["progress"] = replace(progress, has_generated_content=False, message_start_sent=False)
        else:
            given["has_generated_content"] = False
        return _after_thinking_block(original(**given))

    return recover


async def _after_reasoning_item(mender: Mender, fallback: AsyncGenerator[Any, None]) -> AsyncGenerator[Any, None]:
    async with aclosing(fallback):
        async for event in fallback:
            mender.close()
            while mender.ready:
                yield mender.ready.popleft()
            kind = getattr(event, "type", None)
            if kind in ENDINGS:
                response = event.response.model_copy(update={"output": [mender.item, *event.response.output]})
                yield event.model_copy(update={"response": response})
            elif (index := getattr(event, "output_index", None)) is not None:
                yield event.model_copy(update={"output_index": index + 1})
            elif kind not in _OPENINGS:
                yield event


async def _after_thinking_block(fallback: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    rest = b""
    usage: Json = {}
    async with aclosing(fallback):
        async for data in fallback:
            *frames, rest = _FRAME_END.split(rest + data)  # Anthropic's own stream comes as it was read, not by frame
            for frame in frames:
                for moved in _moved_on(frame, usage):
                    yield moved


def _moved_on(frame: bytes, usage: Json) -> Iterator[bytes]:
    """The fallback's frame as part of the message that has begun. `usage` keeps what its own start said."""
    found = _DATA.search(frame)
    event = (found and jsontext.decode(found[1])) or {}
    if event.get("type") == "message_start":
        usage |= event["message"].get("usage") or {}
        yield _frame({"type": "content_block_stop", "index": 0})
    elif event.get("type") == "message_delta":
        yield _frame(event | {"usage": usage | (event.get("usage") or {})})
    elif "index" in event:
        yield _frame(event | {"index": event["index"] + 1})
    else:
        yield frame + b"\n\n"


def _frame(event: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), jsontext.encode(event))
