"""CPU for each request, with the two providers taking turns in one run."""

import asyncio
import ctypes
import gc
import inspect
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.interfaces import requester
from benchmarks.lab import PROVIDERS
from benchmarks.routes import ROUTES

_IDLE_WINDOW = 0.1  # seconds
_IDLE_SHARE = 0.02
_PLAIN_ROUNDS = 3  # times as many: the two sides are close there, and a machine's speed drifts


def compare(lab, interface, workload, rounds):
    """Median milliseconds of CPU for one request, by provider."""
    clock = clock_of(lab.proxy_for(interface).process.pid) if interface in ROUTES else time.process_time
    asks = {provider: requester(lab, interface, provider, workload) for provider in PROVIDERS}
    _remember(lab, interface, workload)
    for ask in asks.values():
        _run(lab, ask, workload.at_once, min(workload.repeats, 5))

    costs = {provider: [] for provider in PROVIDERS}
    for round in range(rounds * (1 if workload.streamed else _PLAIN_ROUNDS)):
        for provider in PROVIDERS[:: -1 if round % 2 else 1]:
            gc.collect()
            before = lab.run(once_idle(clock))
            answers = _run(lab, asks[provider], workload.at_once, workload.repeats)
            costs[provider].append(1000 * (lab.run(once_idle(clock)) - before) / len(answers))
            for answer in answers:
                answer.check(workload.turn)
                assert answer.memory_hits == (len(workload.remembered) if provider == "glm" else 0)
    return {provider: statistics.median(each) for provider, each in costs.items()}


def _remember(lab, interface, workload):
    opening = replace(workload, request=workload.request | {"messages": workload.request["messages"][:2]})
    ask = requester(lab, interface, "glm", opening)
    for position in range(len(workload.remembered)):
        _run(lab, ask, 1, 1, extra_headers={"x-remembered": str(position)})


def _run(lab, ask, lanes, repeats, **extra):
    async def lane():
        return [await ask(**extra) for _ in range(repeats)]

    async def together():
        return await asyncio.gather(*(lane() for _ in range(lanes)))

    if inspect.iscoroutinefunction(ask):
        by_lane = lab.run(together())
    else:
        with ThreadPoolExecutor(lanes) as pool:
            by_lane = list(pool.map(lambda _: [ask(**extra) for _ in range(repeats)], range(lanes)))
    return [answer for answers in by_lane for answer in answers]


def clock_of(pid):
    """Another process's CPU clock. The figures in /proc move in steps of 10 ms."""
    clock = ctypes.c_int()
    if failure := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(failure, "The proxy's CPU clock cannot be read.")
    return lambda: time.clock_gettime(clock.value)


async def once_idle(clock, share=_IDLE_SHARE):
    """The clock's reading, once the logging that follows a response has ended."""
    while True:
        before = clock()
        await asyncio.sleep(_IDLE_WINDOW)
        if clock() - before < _IDLE_WINDOW * share:
            return before
