"""How long a live stream takes to show its first reasoning and its first text."""

import asyncio
import json
import statistics
import time

import litellm

from benchmarks.lab import PROVIDERS, target

REASONING, TEXT = "reasoning_content", "content"


def first_tokens(lab, interface, workload, rounds, wanted=REASONING):
    """Median milliseconds until the first delta of a kind, by provider."""
    waits = {provider: [] for provider in PROVIDERS}
    for round in range(rounds + 1):
        for provider in PROVIDERS[:: -1 if round % 2 else 1]:
            arguments = target(provider, lab.address(workload)) | workload.request
            if interface == "sync":
                wait = _first_blocking(arguments, wanted)
            elif interface == "async":
                wait = lab.run(_first_awaited(arguments, wanted))
            else:
                wait = lab.run(first_through_proxy(lab.session, lab.proxy, provider, workload, wanted))
            waits[provider].append(1000 * wait)
            lab.run(asyncio.sleep(0.05))  # the hang-up is logged
    return {provider: statistics.median(each[1:]) for provider, each in waits.items()}


def _has(chunk, wanted):
    return bool(chunk.choices and getattr(chunk.choices[0].delta, wanted, None))


def _first_blocking(arguments, wanted):
    start, stream = time.perf_counter(), litellm.completion(**arguments)
    next(chunk for chunk in stream if _has(chunk, wanted))
    wait = time.perf_counter() - start
    stream.close()
    return wait


async def _first_awaited(arguments, wanted):
    start, stream = time.perf_counter(), await litellm.acompletion(**arguments)
    while not _has(await anext(stream), wanted):
        pass
    wait = time.perf_counter() - start
    await stream.aclose()
    return wait


async def first_through_proxy(session, proxy, provider, workload, wanted=REASONING, *, to_the_end=False):
    content = json.dumps({"model": f"{provider}-{workload.name}", **workload.request}).encode()
    start = time.perf_counter()
    async with session.post(f"{proxy.url}/v1/chat/completions", data=content) as response:
        async for line in response.content:
            if line.startswith(b"data: {") and json.loads(line[5:])["choices"][0]["delta"].get(wanted):
                wait = time.perf_counter() - start
                if to_the_end:
                    assert (await response.read()).rstrip().endswith(b"[DONE]")
                return wait
    raise AssertionError(f"The stream had no {wanted}.")
