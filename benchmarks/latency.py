"""How long a live stream takes to show its first reasoning, its first text and its end."""

import asyncio
import json
import time

import litellm

from benchmarks.lab import PROVIDERS

REASONING, TEXT, END = "reasoning_content", "content", "finish_reason"


def waits(lab, interface, workload, rounds):
    """Milliseconds until each of the three, in every round, by provider."""
    seen = {provider: [] for provider in PROVIDERS}
    for round in range(rounds + 1):
        for provider in PROVIDERS[:: -1 if round % 2 else 1]:
            arguments, watch = lab.target(provider, workload) | workload.request, Stopwatch()
            if interface == "sync":
                for chunk in litellm.completion(**arguments):
                    watch.take_object(chunk)
            elif interface == "async":
                lab.run(_awaited(arguments, watch))
            else:
                watch = lab.run(through_proxy(lab.session, lab.proxy, provider, workload))
            seen[provider].append(watch.seconds)
            lab.run(asyncio.sleep(0.05))  # the turn is logged
    return {
        provider: {moment: [1000 * each[moment] for each in rounds[1:]] for moment in rounds[0]}
        for provider, rounds in seen.items()
    }


class Stopwatch:
    def __init__(self):
        self.seconds, self._start = {}, time.perf_counter()

    def take(self, fields):
        for moment in filter(fields.get, (REASONING, TEXT, END)):
            self.seconds.setdefault(moment, time.perf_counter() - self._start)

    def take_object(self, chunk):
        for choice in chunk.choices:
            self.take({END: choice.finish_reason, **dict(choice.delta)})


async def _awaited(arguments, watch):
    async for chunk in await litellm.acompletion(**arguments):
        watch.take_object(chunk)


async def through_proxy(session, proxy, provider, workload):
    content = json.dumps({"model": f"{provider}-{workload.name}", **workload.request}).encode()
    watch = Stopwatch()
    async with session.post(f"{proxy.url}/v1/chat/completions", data=content) as response:
        async for line in response.content:
            # Few lines are parsed, so that hundreds of these leave the cores to the proxy.
            if any(b'"%b":"' % each.encode() in line for each in (REASONING, TEXT, END) if each not in watch.seconds):
                for choice in json.loads(line[5:])["choices"]:
                    watch.take(choice | choice["delta"])
    assert END in watch.seconds, "The stream had no finish reason."
    return watch
