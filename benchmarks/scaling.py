"""Every dimension that a client or a host controls, at a usual size and at ten times that.

Each case runs through an `Exchange` in a fresh process. Words on the command line pick cases by name, and a number
multiplies every size.
"""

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


def measure(name, size):
    case = DIMENSIONS[name].build(size)
    reply = b"".join(case.reply(case.request) if callable(case.reply) else case.reply)
    reads = [reply[at : at + READ] for at in range(0, len(reply), READ)]
    gc.freeze()  # the inputs are not ours to collect
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    outcome, seconds = exchange(case, reads), time.process_time() - began
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return seconds, grown / (2**20 if sys.platform == "darwin" else 2**10), outcome


def main(words):
    factor = next((int(word) for word in words if word.isdigit()), 1)
    wanted = [word for word in words if not word.isdigit()]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.dimensions"])
    print("| Dimension | Size | CPU, ms | At 10 times, ms | Growth | Peak grew by, MB | Outcome |")
    print("|---|--:|--:|--:|--:|--:|---|")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, dimension in DIMENSIONS.items():
            if wanted and not any(word in name for word in wanted):
                continue
            size = dimension.usual * factor
            (usual, *_), (large, grown, outcome) = pool.map(measure, [name] * 2, [size, size * 10])
            times = f"{usual * 1e3:,.1f} | {large * 1e3:,.1f} | {large / usual:.1f}"
            print(f"| {name} | {size:,} | {times} | {grown:.0f} | {outcome} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
