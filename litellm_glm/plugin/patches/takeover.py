"""Lets a fallback take over a Messages or Responses stream that has carried only reasoning or pulses.

The Router would refuse, or start a second response inside the first. Here the client gets one response: GLM's
reasoning is closed as its first block, and the fallback's blocks follow.
"""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from litellm_glm.plugin.exceptions import allows_takeover
from litellm_glm.plugin.frames import event_in, frame_of
from litellm_glm.plugin.patches.events import ENDINGS, Mender, is_pulse
from litellm_glm.plugin.patches.patch import Call, Patch
from litellm_glm.schema.jsontext import Json

_ROUTER_STREAMS = "litellm.router_rust.invoke.streaming"
_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_FRAME_END = re.compile(rb"\r?\n\r?\n")


def _follows_our_reasoning(call: Call) -> bool:
    mender = getattr(call["source_iterator"], "mender", None)
    return isinstance(mender, Mender) and mender.has_opened


def _on_responses(call: Call) -> AsyncGenerator[Any]:
    source = call["source_iterator"]
    with ON_RESPONSES.guard():
        source.collected_chat_completion_chunks.clear()  # or their usage is added to that of the answer delivered
    fallback = call.proceed(output_started=False) if call["output_started"] else call.proceed()
    return _after_reasoning_item(source.mender, fallback)


def _follows_our_thinking(call: Call) -> bool:
    progress = call["progress"]  # later versions of LiteLLM gather their flags here
    return allows_takeover(call["stream_error"]) and bool(
        progress.has_generated_content if progress else call["has_generated_content"]
    )


def _on_messages(call: Call) -> AsyncGenerator[bytes]:
    changes: Json = {}
    with ON_MESSAGES.guard():
        if progress := call["progress"]:
            changes["progress"] = replace(progress, has_generated_content=False, message_start_sent=False)
        else:
            changes["has_generated_content"] = False
    return _after_thinking_block(call.proceed(**changes))


async def _after_reasoning_item(mender: Mender, fallback: AsyncGenerator[Any]) -> AsyncGenerator[Any]:
    async with aclosing(fallback):
        async for event in fallback:
            mender.close()
            while mender.ready:
                yield mender.ready.popleft()
            kind = getattr(event, "type", None)
            if kind in _OPENINGS and not is_pulse(event):
                continue
            if mender.item is None:
                yield event
            elif kind in ENDINGS:
                response = event.response.model_copy(update={"output": [mender.item, *event.response.output]})
                yield event.model_copy(update={"response": response})
            elif (index := getattr(event, "output_index", None)) is not None:
                yield event.model_copy(update={"output_index": index + 1})
            else:
                yield event


async def _after_thinking_block(fallback: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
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
    event = event_in(frame)
    if event.get("type") == "message_start":
        usage |= event["message"].get("usage") or {}
        yield frame_of({"type": "content_block_stop", "index": 0})
    elif event.get("type") == "message_delta":
        yield frame_of(event | {"usage": usage | (event.get("usage") or {})})
    elif "index" in event:
        yield frame_of(event | {"index": event["index"] + 1})
    else:
        yield frame + b"\n\n"


ON_RESPONSES = Patch(
    "litellm.router:Router._aresponses_fallback_attempt",
    f"{_ROUTER_STREAMS}:_responses_fallback_attempt",
    needs=("source_iterator",),
    applies=_follows_our_reasoning,
    around=_on_responses,
    loss="a Responses stream does not fall back cleanly after reasoning",
)
ON_MESSAGES = Patch(
    "litellm.router:Router._aanthropic_messages_recover_stream_error",
    f"{_ROUTER_STREAMS}:_anthropic_recover_stream_error",
    needs=("stream_error",),
    applies=_follows_our_thinking,
    around=_on_messages,
    loss="a Messages stream does not fall back after reasoning",
)
