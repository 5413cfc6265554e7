"""Loaded into a proxy as a callback. `GET /held` gives the longest pause of its event loop since the last such call."""

import asyncio
import gc
import time

from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy.proxy_server import app

_BEAT = 0.002  # seconds


class Heartbeat(CustomLogger):
    task = None
    longest = asleep_since = collected = collecting_since = 0.0

    async def beat(self):
        while True:
            self.asleep_since, self.collected = time.monotonic(), 0.0
            await asyncio.sleep(_BEAT)
            # When a thread has collected, we may run before it can say that it has finished.
            until = self.collecting_since or time.monotonic()
            self.longest = max(self.longest, until - self.asleep_since - self.collected)

    def on_collection(self, phase, _):
        """A collection falls on any request, and takes as long as LiteLLM's heap is large."""
        if phase == "start":
            self.collecting_since = time.monotonic()
        else:
            self.collected += time.monotonic() - max(self.collecting_since, self.asleep_since)
            self.collecting_since = 0.0

    async def held(self):
        self.task = self.task or asyncio.create_task(self.beat())
        longest, self.longest = self.longest, 0.0
        return longest


handler = Heartbeat()
gc.callbacks.append(handler.on_collection)
app.add_api_route("/held", handler.held)
