"""The frames of a Messages stream, and what LiteLLM's bridge leaves out of a message's end."""

import re
import uuid
from collections.abc import Iterator

from litellm_glm.plugin.bridge import Bridge
from litellm_glm.schema import jsontext
from litellm_glm.schema.jsontext import Json

_DATA = re.compile(rb"^data: ?(\{.*)", re.MULTILINE)


def event_in(frame: bytes) -> Json:
    found = _DATA.search(frame)
    return (found and jsontext.decode(found[1])) or {}


def frame_of(event: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), jsontext.encode(event))


class Ending:
    """The stop sequence that matched, and a search's sources. They follow the text, as Z.ai may name them last."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._blocks = 0

    def mend_message(self, message: Json) -> None:
        blocks = self._search_blocks()
        message["content"] = [*message["content"], *blocks]
        self._finish(message, message, searched=bool(blocks))

    def frames_for(self, frame: bytes) -> Iterator[bytes]:
        self._blocks += frame.startswith(b"event: content_block_start")
        if not frame.startswith(b"event: message_delta"):
            yield frame
            return
        blocks, event = self._search_blocks(), event_in(frame)
        for index, block in enumerate(blocks, self._blocks):
            yield frame_of({"type": "content_block_start", "index": index, "content_block": block})
            yield frame_of({"type": "content_block_stop", "index": index})
        self._finish(event, event["delta"], searched=bool(blocks))
        yield frame_of(event)

    def _finish(self, holder: Json, stop: Json, *, searched: bool) -> None:
        if self._bridge.matched_stop is not None and stop.get("stop_reason") == "end_turn":
            stop.update(stop_reason="stop_sequence", stop_sequence=self._bridge.matched_stop)
        if searched:
            count = 1 if self._bridge.sources else 0  # as it is billed
            holder["usage"] = {**(holder.get("usage") or {}), "server_tool_use": {"web_search_requests": count}}

    def _search_blocks(self) -> list[Json]:
        """A request that exists to search gets them even without a source, or its text would pass for results."""
        search, sources = self._bridge.search, self._bridge.sources
        if search is None or sources is None or not (sources or search.required):
            return []
        use = {"type": "server_tool_use", "id": f"srvtoolu_{uuid.uuid4().hex}", "name": "web_search", "input": {}}
        results = [{"type": "web_search_result", **source._asdict(), "encrypted_content": ""} for source in sources]
        return [use, {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": results}]
