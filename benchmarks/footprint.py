"""The memory and CPU that one long stream adds, measured in a fresh process."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path

import litellm
import psutil

from benchmarks.lab import Lab, target
from benchmarks.workloads import WORKLOADS


def footprint(lab, interface, provider, workload):
    """Megabytes at the peak, and milliseconds of CPU."""
    command = [sys.executable, "-m", "benchmarks.footprint", interface, provider, lab.host.url, workload.name]
    output = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True, check=True)
    return json.loads(output.stdout.splitlines()[-1])


async def _drain(interface, provider, origin, name):
    arguments = target(provider, f"{origin}/{name}") | WORKLOADS[name].request
    if interface == "sync":
        chunks = sum(1 for _ in litellm.completion(**arguments))
    else:
        chunks = sum([1 async for _ in await litellm.acompletion(**arguments)])
    assert chunks
    await asyncio.sleep(0.5)  # LiteLLM logs the whole response after the last chunk


def _peak():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024


if __name__ == "__main__":
    *way, name = sys.argv[1:]
    with Lab() as lab:
        lab.run(_drain(*way, "burst-10"))
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        memory, cpu = psutil.Process().memory_info().rss, time.process_time()
        lab.run(_drain(*way, name))
        print(json.dumps([(_peak() - memory) / 1e6, 1000 * (time.process_time() - cpu)]))
