"""The property tests' generator and oracle, over many turns. Each script is two: one plain, and one streamed."""

import argparse
import hashlib
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import batched
from pprint import pp

from litellm_glm.testing import FAULTS
from tests.replies import oracle
from tests.replies.scripts import script_for

_SEEDS_IN_A_RUN = 10**9  # so that runs with different seeds share no script
_BATCH = 2000
_SHOWN = 10
_WRONG = "Wrong"
_COLUMNS = _PARSED, _RAW = "Parsed by the host", "Your own server"


@dataclass
class Tally:
    endings: Counter = field(default_factory=Counter)  # by ending and column
    faults: set = field(default_factory=set)
    digests: set = field(default_factory=set)  # of what the model wrote
    wrong: list = field(default_factory=list)
    seconds: float = 0  # of CPU

    def add(self, other):
        self.endings += other.endings
        self.faults |= other.faults
        self.digests |= other.digests
        self.wrong += other.wrong
        self.seconds += other.seconds


def tally_of(seeds):
    tally, start = Tally(), time.process_time()
    for script in map(script_for, seeds):
        try:
            endings = oracle.check(script)
        except Exception as error:  # a crash is as wrong as a wrong turn
            endings = [_WRONG] * 2
            tally.wrong.append(
                f"{script.host.name}, {script.fault or 'sound'}: {error!r:.200}\n  {error.__notes__[-1]}"
            )
        tally.endings.update((ending, _RAW if script.on_own_server else _PARSED) for ending in endings)
        tally.faults.add(script.fault)
        tally.digests.add(hashlib.blake2b(script.words.encode(), digest_size=8).digest())
    tally.seconds = time.process_time() - start
    return tally


def show(tally):
    print(f"| Outcome | {' | '.join(_COLUMNS)} |\n|---|--:|--:|")
    for ending in (*oracle.ENDINGS, _WRONG):
        print(f"| {ending} | {' | '.join(f'{tally.endings[ending, column]:,}' for column in _COLUMNS)} |")
    turns = tally.endings.total()
    print(f"\n{turns:,} turns from {turns // 2:,} scripts, of which {len(tally.digests):,} differ in their words.")
    print(f"{len(tally.faults - {None})} of {len(FAULTS)} faults. {turns / tally.seconds:,.0f} turns a second of CPU.")
    for each in tally.wrong[:_SHOWN]:
        print(f"\nWRONG: {each}")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.turns", description=__doc__)
    parser.add_argument("--turns", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="processes; the outcomes do not depend on it")
    parser.add_argument("--replay", type=int, metavar="SCRIPT", help="show one script, and how it ends")
    options = parser.parse_args()
    if not 2 <= options.turns <= _SEEDS_IN_A_RUN or options.seed < 0 or options.jobs < 1:
        parser.error(f"--turns is from 2 to {_SEEDS_IN_A_RUN:,}, --seed at least 0, and --jobs at least 1")
    if options.replay is not None:
        script = script_for(options.replay)
        pp(vars(script) | {"host": script.host.name}, width=120)
        print(oracle.check(script))
        return 0

    first, tally = options.seed * _SEEDS_IN_A_RUN, Tally()
    with ProcessPoolExecutor(options.jobs) as pool:
        for each in pool.map(tally_of, batched(range(first, first + options.turns // 2), _BATCH, strict=False)):
            tally.add(each)
    show(tally)
    return int(bool(tally.wrong))


if __name__ == "__main__":
    sys.exit(main())
