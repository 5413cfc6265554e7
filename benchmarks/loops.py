"""The loop check's false alarms, on the standard library's and the installed packages' text files, and its cost."""

import sysconfig
import time
from pathlib import Path

from benchmarks.workloads import PIECE, prose
from litellm_glm.core.loops import ANSWER_RUN, REASONING_RUN, LoopWatch


def texts():
    paths = sysconfig.get_paths()
    library = (path for path in Path(paths["stdlib"]).rglob("*") if "site-packages" not in path.parts)
    for path in (*library, *Path(paths["purelib"]).rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            try:
                yield path, path.read_text(encoding="utf-8")
            except UnicodeDecodeError:
                continue


def false_alarms():
    files, characters, alarms = 0, 0, {REASONING_RUN: [], ANSWER_RUN: []}
    for path, text in texts():
        files, characters = files + 1, characters + len(text)
        for run, found in alarms.items():
            if LoopWatch(run).add(text) is not None:
                found.append(path.name)
    print(f"{files:,} text files, {characters:,} characters")
    for run, found in alarms.items():
        print(f"A run of {run:,}: {len(found)} {found}")


def cost():
    text = prose(500_000)
    increments = [text[at : at + PIECE] for at in range(0, len(text), PIECE)]
    for run in (REASONING_RUN, ANSWER_RUN):
        watch, began = LoopWatch(run), time.process_time()
        for increment in increments:
            watch.add(increment)
        print(f"A run of {run:,}: {(time.process_time() - began) / len(increments) * 1e6:.2f} µs for each increment")


if __name__ == "__main__":
    false_alarms()
    cost()
