"""How many live streams one proxy worker holds before the first token takes a second."""

import asyncio
import statistics
import time

from benchmarks.latency import END, REASONING, through_proxy
from benchmarks.workloads import WORKLOADS

LIMIT = 1.0  # seconds until the first token
STEPS = (10, 20, 30, 40, 50, 75, 100, 125, 150, 175, 200, 250, 300, 400, 500, 750, 1000)
_WORKLOAD = WORKLOADS["live-10"]
_TURN_SECONDS = 3.5
_TURNS = 3


def ramp(lab, provider):
    """For more and more agents: the 95th percentile of the first token, and the median whole turn, in seconds."""
    lab.run(through_proxy(lab.session, lab.proxy, provider, _WORKLOAD))
    for agents in STEPS:
        firsts, turns = zip(*lab.run(_load(lab, provider, agents)), strict=True)
        first = statistics.quantiles(firsts, n=20)[-1]
        yield agents, first, statistics.median(turns)
        if first > LIMIT:
            return
        time.sleep(2)


async def _load(lab, provider, agents):
    """Agents start evenly over the length of a turn, and each asks again as soon as it has its answer."""

    async def agent(position):
        await asyncio.sleep(_TURN_SECONDS * position / agents)
        timings = []
        for _ in range(_TURNS):
            watch = await through_proxy(lab.session, lab.proxy, provider, _WORKLOAD)
            timings.append((watch.seconds[REASONING], watch.seconds[END]))
        return timings

    return [timing for timings in await asyncio.gather(*map(agent, range(agents))) for timing in timings]
