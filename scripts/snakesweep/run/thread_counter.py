"""A small process that counts the threads that runners' programs keep ready to run.

Inside Snakemake, the interpreter lock would stretch one count over a tenth of a second. A line
`+PID` starts counting for a runner and `-PID` ends it; any line is answered with the means so far.
"""

import json
import select
import sys
import time

from snakesweep.run.tree import runnable_threads

#: Fewer samples than this can all fall on the instant of a fork.
_FEWEST_SAMPLES = 3
#: Seconds between samples: at least this, and this many times the CPU time of one.
_INTERVAL, _PAUSE_FACTOR = 0.01, 50


class _Sums:
    samples = 0
    threads = 0
    #: The threads of all runners, while they competed with this one's.
    competing = 0


def serve() -> None:
    """The argument is the number of cores. An answer has each runner's threads and competition."""
    cores, sums, due = int(sys.argv[1]), dict[int, _Sums](), 0.0
    with open(0, "rb", buffering=0) as requests:
        while True:
            patience = max(due - time.monotonic(), 0) if sums else None
            if not select.select([requests], [], [], patience)[0]:
                began = time.process_time()
                _sample(sums, cores)
                cost = time.process_time() - began
                due = time.monotonic() + max(_INTERVAL, _PAUSE_FACTOR * cost)
            elif line := requests.readline():
                print(json.dumps(_means(sums)), flush=True)
                if line.startswith(b"+"):
                    sums[int(line[1:])] = _Sums()
                elif line.startswith(b"-"):
                    del sums[int(line[1:])]
            else:
                return


def _sample(sums: dict[int, _Sums], cores: int) -> None:
    threads = {pid: count for pid in sums if (count := runnable_threads(pid)) is not None}
    total = sum(threads.values())
    for pid, own in threads.items():
        sums[pid].samples += 1
        sums[pid].threads += own
        sums[pid].competing += total if 0 < own < total else min(total, cores)


def _means(sums: dict[int, _Sums]) -> dict[int, tuple[float, float]]:
    return {
        pid: (own.threads / own.samples, own.competing / own.samples)
        for pid, own in sums.items()
        if own.samples >= _FEWEST_SAMPLES
    }
