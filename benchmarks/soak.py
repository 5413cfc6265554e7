"""Many streams through a real proxy, from a host that breaks a fifth of its replies, to clients that misbehave."""

import argparse
import asyncio
import json
import random
import sys
from collections import Counter

import psutil

import litellm_glm
from benchmarks.answers import Answer, events_in
from benchmarks.lab import Lab, deployment
from benchmarks.workloads import prose
from litellm_glm.testing import DONE, FAULTS, Call, Events, SimulatedHost, Turn, chunk
from tests.support.samples import tool

AT_ONCE, WAVE = 200, 1000
BROKEN, SLOW, HANGING_UP = 0.2, 0.05, 0.05  # shares
_TOOL = tool("write_file", ["path", "text"], strict=True, path="string", text="string")
_ERRORS = [name for name in litellm_glm.__all__ if isinstance(getattr(litellm_glm, name), type)]
_FLOOD, _FLOOD_PIECE = 15_000_000, 1000  # characters
_STALL_SECONDS = 5


def _own_turn(number):
    """The only right answer to one request."""
    reasoning, text = f"Request {number}. {prose(300, number)}", f"Answer {number}. {prose(700, number)}"
    if number % 3 == 0:
        return Turn(text, reasoning=reasoning, piece=40, pace=0.02)
    return Turn(
        reasoning=reasoning, calls=[Call("write_file", {"path": f"{number}.md", "text": text})], piece=40, pace=0.02
    )


class Soak:
    def __init__(self, lab):
        self.outcomes, self.injected = Counter(), Counter()
        self._chance = random.Random(0)
        self.host = lab.enter_context(SimulatedHost(self._reply, record=False))
        models = [deployment("glm", "glm", self.host.url)]
        self.proxy = lab.start_proxy(
            {"model_list": models, "router_settings": {"num_retries": 0, "disable_cooldowns": True}}
        )
        self._session, self._url = lab.session, f"{self.proxy.url}/v1/chat/completions"

    def _reply(self, body):
        turn = _own_turn(int(body["messages"][-1]["content"].split()[0]))
        if self._chance.random() < BROKEN:
            for name in self._chance.sample(sorted(FAULTS), len(FAULTS)):
                if (faulty := FAULTS[name](turn)) != turn:
                    self.injected[name] += 1
                    return faulty
        return turn

    async def wave(self, numbers):
        async def client():
            for number in numbers:
                self.outcomes[await self._ask(number)] += 1

        await asyncio.gather(*(client() for _ in range(AT_ONCE)))

    async def _ask(self, number):
        turn, manner = _own_turn(number), self._chance.random()
        body = {"model": "glm", "stream": True, "messages": [{"role": "user", "content": str(number)}]}
        body |= {"tools": [_TOOL], "tool_choice": "required"} if turn.calls else {}
        async with self._session.post(self._url, json=body) as response:
            if manner < HANGING_UP:
                await response.content.readany()
                response.close()
                return "hung up"
            content = b""
            while manner < HANGING_UP + SLOW and (data := await response.content.read(500)):
                content += data
                await asyncio.sleep(0.2)
            content += await response.read()
        return _verdict(events_in(content, response.status == 200), turn)

    async def flood(self):
        """What the host can write of a huge answer, and how the proxy grows, while the client reads nothing."""
        written = 0

        def events():
            nonlocal written
            while written < _FLOOD:
                yield chunk(content="x" * _FLOOD_PIECE)
                written += _FLOOD_PIECE
            yield from (chunk(finish="stop"), DONE)

        self.host.script(Events(events()))
        before = self.levels()["MB"]
        body = {"model": "glm", "stream": True, "messages": [{"role": "user", "content": "Go on."}]}
        async with self._session.post(self._url, json=body, read_bufsize=2**16) as response:
            await asyncio.sleep(_STALL_SECONDS)
            stalled_at = written
            await asyncio.sleep(_STALL_SECONDS)
            grown, held_back = self.levels()["MB"] - before, written == stalled_at < _FLOOD
            assert (await response.read()).count(b"x") >= _FLOOD
        return held_back, stalled_at, grown

    def levels(self):
        process = psutil.Process(self.proxy.process.pid)
        memory = round(process.memory_info().rss / 1e6)
        return {"threads": process.num_threads(), "sockets": len(process.net_connections()), "MB": memory}


def _verdict(events, turn):
    answer, errors = Answer(), [event["error"] for event in events if "error" in event]
    for event in events:
        if "error" not in event:
            answer.take_chat(event)
    text, arguments = "".join(answer.text), "".join(answer.arguments)
    if errors:
        named = any(name in errors[0]["message"] for name in _ERRORS)
        return "named error" if named and not arguments and turn.text.startswith(text) else "WRONG"
    calls = [json.loads(arguments)] if arguments else []
    # Each try's reasoning is shown.
    own_reasoning = turn.reasoning in "".join(answer.reasoning)
    return (
        "right" if own_reasoning and (text, calls) == (turn.text, [call.arguments for call in turn.calls]) else "WRONG"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--waves", type=int, default=8, help=f"of {WAVE} streams each")
    waves = parser.parse_args().waves
    with Lab() as lab:
        soak = Soak(lab)
        print(f"{waves} waves of {WAVE} streams, {AT_ONCE} at once. The proxy at the start: {soak.levels()}")
        for wave in range(waves):
            lab.run(soak.wave(iter(range(wave * WAVE, (wave + 1) * WAVE))))
            lab.run(asyncio.sleep(2))
            print(f"after wave {wave + 1}: {soak.levels()}", flush=True)
        print(f"outcomes: {dict(soak.outcomes)}")
        print(f"asks: {soak.host.request_count}, broken: {soak.injected.total()}, in {len(soak.injected)} ways")
        held_back, written, grown = lab.run(soak.flood())
        print(f"a client that stops reading: the host is held back: {held_back}, after {written:,} characters")
        print(f"of {_FLOOD:,}, and the proxy grows by {grown} MB")
    return int("WRONG" in soak.outcomes or not held_back)


if __name__ == "__main__":
    sys.exit(main())
