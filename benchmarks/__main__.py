"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import os
import platform
import statistics
from importlib.metadata import version

from benchmarks import capacity, chart
from benchmarks.cpu import compare
from benchmarks.footprint import footprint
from benchmarks.lab import PROVIDERS, Lab
from benchmarks.latency import END, REASONING, TEXT, waits
from benchmarks.workloads import WORKLOADS

DOORS = ("sync", "async", "proxy")
TARGETED = ("live-10", "live-50", "burst-5000", "plain-14KB", "plain-1MB")
UNTARGETED = ("live-answer", "live-chat", "live-vllm", "burst-10", "plain-vllm")
UNTARGETED += ("plain-tiny", "plain-long-call", "memory-hits", "schema-small", "schema-large")
OTHER_WAYS = ("messages", "responses", "metrics", "wrap", "http")
ON_OTHER_WAYS = ("live-10", "burst-5000", "plain-14KB", "plain-1MB")


def _table(title, *columns):
    print(f"\n### {title}\n")
    _row(*columns)
    _row(*["---"] * len(columns))


def _row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _cpu_table(lab, options, title, names, interfaces):
    _table(f"{title}: CPU of zai/ divided by ours (ms for one request)", "Work", *interfaces)
    ratios = {}
    for name in names:
        costs = {interface: compare(lab, interface, WORKLOADS[name], options.rounds) for interface in interfaces}
        ratios[name] = {interface: cost["zai"] / cost["glm"] for interface, cost in costs.items()}
        _row(
            name,
            *[f"**{ratios[name][way]:.2f}** ({cost['zai']:.1f} / {cost['glm']:.1f})" for way, cost in costs.items()],
        )
    return ratios


def targets(lab, options):
    ratios = _cpu_table(lab, options, "Streams and plain requests", TARGETED, DOORS)
    if options.chart:
        chart.draw(ratios, options.chart)


def shapes(lab, options):
    _cpu_table(lab, options, "Other shapes of work", UNTARGETED, DOORS)


def ways(lab, options):
    _cpu_table(lab, options, "Other ways in", ON_OTHER_WAYS, OTHER_WAYS)


def latency(lab, options):
    _table("A live answer without tools (median ms, zai/ and glm/; the slowest of glm/)", "Until", *DOORS)
    seen = [waits(lab, door, WORKLOADS["live-short"], 5 * options.rounds) for door in DOORS]
    for moment in (REASONING, TEXT, END):
        pairs = [(each["zai"][moment], each["glm"][moment]) for each in seen]
        median = statistics.median
        _row(moment, *[f"{median(zai):.1f} and {median(glm):.1f}; {max(glm):.1f}" for zai, glm in pairs])


def memory(lab, options):
    _table("One stream of 13,000 deltas (MB added, ms of CPU)", "Interface", *PROVIDERS)
    for door in ("sync", "async"):
        figures = [footprint(lab, door, provider, WORKLOADS["burst-13000"]) for provider in PROVIDERS]
        _row(door, *[f"{megabytes:.0f} MB, {cpu:.0f} ms" for megabytes, cpu in figures])


def streams(lab, options):
    _table("Live streams on one proxy worker", "Provider", "Agents", "First token, p95 (s)", "Whole turn, median (s)")
    for provider in PROVIDERS:
        for agents, first, turn in capacity.ramp(lab, provider):
            _row(provider, agents, f"{first:.2f}", f"{turn:.1f}")


PARTS = {part.__name__: part for part in (targets, shapes, ways, latency, memory, streams)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="measurements of which the median is taken")
    parser.add_argument("--chart", help="write a chart of the first table to this SVG file")
    options = parser.parse_args()
    print(f"Simulated host, {os.cpu_count()} cores, Python {platform.python_version()}, LiteLLM {version('litellm')}")
    with Lab() as lab:
        for name in options.only:
            PARTS[name](lab, options)


if __name__ == "__main__":
    main()
