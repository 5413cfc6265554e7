"""What stands in for the GPU under vLLM and SGLang. It reads script.json and leaves prompt.txt, and has no grammar."""

import asyncio
import json
from itertools import takewhile
from operator import eq
from pathlib import Path

from vocabulary import IDS, TOKENS

_SECONDS_A_TOKEN = 0.001  # without a pause, the servers would send many tokens in one event


class Engine:
    def __init__(self):
        self._last_prompt = []

    def prefill(self, prompt):
        """How many of the prompt's tokens were cached."""
        Path("prompt.txt").write_bytes(b"".join(TOKENS[number] for number in prompt))
        cached, self._last_prompt = sum(takewhile(bool, map(eq, self._last_prompt, prompt))), list(prompt)
        return cached

    async def decode(self, limit):
        """Each token's id, with `stop` or `length` beside the last."""
        script = [IDS[token.encode("latin-1")] for token in json.loads(Path("script.json").read_text())]
        for count, number in enumerate(script[:limit], 1):
            await asyncio.sleep(_SECONDS_A_TOKEN)
            yield number, "stop" if count == len(script) else "length" if count == limit else None
