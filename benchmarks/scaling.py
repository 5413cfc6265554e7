"""Every dimension that a client or a host controls, at a usual size and at ten times that.

Each case runs through an `Exchange` in a fresh process, in a thread beside an event loop, as large work does in the
async driver. `Held` is the most CPU time that passed between two turns of that loop. Words on the command line pick
cases by name, and a number multiplies every size.
"""

import asyncio
import gc
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.dimensions import DIMENSIONS
from litellm_glm.errors import GLMError
from tests.replies.playing import begin

READ = 2**16  # bytes that the network gives at once


def exchange(case, reads):
    """How the request ended."""
    try:
        running = begin(**case.request)
        while running.recall.wanted:
            running.recall.supply(case.stored)
        while ask := running.next_ask():
            ask.begin(200, {})
            for data in reads:
                running.feed(data)
            running.conclude()
    except GLMError as error:
        return type(error).__name__
    return ", ".join(running.report()["deltas"]) or "sound"


async def beside_a_loop(work):
    held, task = 0, asyncio.create_task(asyncio.to_thread(work))
    while not task.done():
        before = time.process_time()
        await asyncio.wait([task], timeout=0.002)
        held = max(held, time.process_time() - before)
    return task.result(), held


def measure(name, size):
    case = DIMENSIONS[name].build(size)
    reply = b"".join(case.reply(case.request) if callable(case.reply) else case.reply)
    reads = [reply[at : at + READ] for at in range(0, len(reply), READ)]
    gc.freeze()  # the inputs are not ours to collect

    def timed():
        began = time.thread_time()
        return exchange(case, reads), time.thread_time() - began

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    (outcome, seconds), held = asyncio.run(beside_a_loop(timed))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return seconds, held, grown / (2**20 if sys.platform == "darwin" else 2**10), outcome


def main(words):
    factor = next((int(word) for word in words if word.isdigit()), 1)
    wanted = [word for word in words if not word.isdigit()]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.dimensions"])
    print("| Dimension | Size | CPU, ms | At 10 times, ms | Growth | Held, ms | Peak grew by, MB | Outcome |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, dimension in DIMENSIONS.items():
            if wanted and not any(word in name for word in wanted):
                continue
            size = dimension.usual * factor
            (usual, *_), (large, held, grown, outcome) = pool.map(measure, [name] * 2, [size, size * 10])
            times = f"{usual * 1e3:,.1f} | {large * 1e3:,.1f} | {large / usual:.1f} | {held * 1e3:,.0f}"
            print(f"| {name} | {size:,} | {times} | {grown:.0f} | {outcome} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
