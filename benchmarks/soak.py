"""Many streams through a real proxy, from a host that breaks a fifth of its replies, to clients that misbehave."""

import argparse
import asyncio
import json
import random
import re
import sys
from collections import Counter, defaultdict
from dataclasses import replace

import psutil

import litellm_glm
from benchmarks.answers import events_in
from benchmarks.lab import Lab, deployment
from benchmarks.workloads import prose
from litellm_glm.schema import jsontext
from litellm_glm.testing import DONE, FAULTS, Call, Events, SimulatedHost, Turn, chunk
from tests.replies.scripts import MAY_BE_MEANT, as_asked, spoiled
from tests.support.samples import tool

AT_ONCE, WAVE = 200, 1000
BROKEN, SLOW, HANGING_UP = 0.2, 0.05, 0.05  # shares
_TOOL = tool("write_file", ["path", "text"], strict=True, path="string", text="string", line="integer")
_ERRORS = [name for name in litellm_glm.__all__ if isinstance(getattr(litellm_glm, name), type)]
_FLOOD, _FLOOD_PIECE = 15_000_000, 1000  # characters
_STALL_SECONDS = 5


def _own_turn(number):
    """The only right answer to one request, and what that request demands. Each fault applies to some kind."""
    text, kind = f"Answer {number}. {prose(700, number)}", number % 6
    turn = Turn(reasoning=f"Request {number}. {prose(300, number)}", piece=40, pace=0.02)
    if kind == 0:
        return replace(turn, text=text), {}
    if kind == 1:
        return replace(turn, text=json.dumps({"answer": text})), {"response_format": {"type": "json_object"}}
    paths = [f"{number}.{at}.md" for at in range(1 + kind % 2)]
    calls = [Call("write_file", {"path": path, "text": text, "line": number}) for path in paths]
    return replace(turn, calls=calls), {"tools": [_TOOL]} | ({"tool_choice": "required"} if kind < 4 else {})


class Soak:
    def __init__(self, lab):
        self.outcomes, self.injected = Counter(), Counter()
        self._faults = defaultdict(list)  # by request: the fault of each ask, or None
        self._chance = random.Random(0)
        self.host = lab.enter_context(SimulatedHost(self._reply, record=False))
        models = [deployment("glm", "glm", self.host.url)]
        self.proxy = lab.start_proxy(
            {"model_list": models, "router_settings": {"num_retries": 0, "disable_cooldowns": True}}
        )
        self._session, self._url = lab.session, f"{self.proxy.url}/v1/chat/completions"

    def _reply(self, body):
        number = int(re.search(r"Task (\d+)", json.dumps(body["messages"]))[1])
        (turn, demands), faults = _own_turn(number), self._faults[number]
        if self._chance.random() < BROKEN:
            # The rarest so far comes first, as some apply to few turns.
            for name in sorted(FAULTS, key=self.injected.__getitem__):
                if not (faults and name in MAY_BE_MEANT) and (faulty := spoiled(turn, name, demands)):
                    self.injected[name] += 1
                    faults.append(name)
                    return as_asked(faulty, body)
        faults.append(None)
        return turn

    async def wave(self, numbers):
        async def client():
            for number in numbers:
                self.outcomes[outcome := await self._ask(number)] += 1
                if outcome == "WRONG":
                    print(f"WRONG: request {number}, whose asks had the faults {self._faults[number]}")

        await asyncio.gather(*(client() for _ in range(AT_ONCE)))

    async def _ask(self, number):
        (turn, demands), manner = _own_turn(number), self._chance.random()
        body = {"model": "glm", "stream": True, "messages": [{"role": "user", "content": f"Task {number}"}], **demands}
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
        return _verdict(events_in(content, response.status == 200), turn, self._faults[number])

    async def flood(self):
        """What the host can write of a huge answer, and how the proxy grows, while the client reads nothing."""
        written = 0

        def events():
            nonlocal written
            while written < _FLOOD:
                yield chunk(content=f"~{written}".ljust(_FLOOD_PIECE, "x"))  # numbered, or it would be a loop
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
            assert (await response.read()).count(b"~") == _FLOOD // _FLOOD_PIECE, "some of the answer is lost"
        return held_back, stalled_at, grown

    def levels(self):
        process = psutil.Process(self.proxy.process.pid)
        memory = round(process.memory_info().rss / 1e6)
        return {"threads": process.num_threads(), "sockets": len(process.net_connections()), "MB": memory}


def _verdict(events, turn, faults):
    choices = [choice for event in events for choice in event.get("choices", ())]
    deltas, finishes = [choice["delta"] for choice in choices], [choice.get("finish_reason") for choice in choices]
    text, reasoning = ("".join(delta.get(kind) or "" for delta in deltas) for kind in ("content", "reasoning_content"))
    calls = defaultdict(lambda: {"id": "", "name": "", "arguments": ""})
    for entry in [entry for delta in deltas for entry in delta.get("tool_calls") or ()]:
        for key, value in {"id": entry.get("id"), **entry["function"]}.items():
            calls[entry["index"]][key] += value or ""

    if errors := [event["error"] for event in events if "error" in event]:
        named = any(name in errors[0]["message"] for name in _ERRORS)
        # A sound reply never fails, and nothing but the start of one ask's text may have gone out.
        earned = faults and all(faults) and any(FAULTS[name](turn).text.startswith(text) for name in faults)
        return "named error" if named and earned and not calls and not any(finishes) else "WRONG"
    right = (
        [(call["name"], jsontext.decode(call["arguments"].encode())) for call in calls.values()]
        == [(call.name, call.arguments) for call in turn.calls]
        and len({call["id"] for call in calls.values()} - {""}) == len(calls)
        and list(filter(None, finishes)) == ["tool_calls" if turn.calls else "stop"]
        and text == turn.text
        and turn.reasoning in reasoning  # each try's is shown
    )
    return "right" if right else "WRONG"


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
        if unused := sorted(FAULTS.keys() - soak.injected.keys()):
            print(f"faults that never came: {', '.join(unused)}")
        held_back, written, grown = lab.run(soak.flood())
        print(f"a client that stops reading: the host is held back: {held_back}, after {written:,} characters")
        print(f"of {_FLOOD:,}, and the proxy grows by {grown} MB")
    return int("WRONG" in soak.outcomes or bool(unused) or not held_back)


if __name__ == "__main__":
    sys.exit(main())
