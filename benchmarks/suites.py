"""Gates on a suite of benchmarks, with a known truth, through the planner and `compare`.

    python benchmarks/suites.py [CASE ...] [--seeds N] [--benchmarks N]

Each benchmark has 3% noise of its own, and the gate is at 5%.
"""

import argparse
import os
import random
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from snakesweep.analysis.comparison import Comparison
from snakesweep.analysis.side import Side
from snakesweep.drivers.round.core import Core
from snakesweep.drivers.round.journal import Journal
from snakesweep.drivers.round.resume import Resumption
from snakesweep.drivers.round.selection import select_configs
from snakesweep.drivers.round.timetable import Clock, Timetable
from snakesweep.model.plan import PlannedRun
from snakesweep.model.run import Run
from snakesweep.report.console import Console
from snakesweep.settings.loading import load_settings
from snakesweep.store.fingerprint import Fingerprints
from snakesweep.store.round import Round
from snakesweep.store.stored import RoundData

NOISE, TOLERANCE = 0.03, 0.05
SETTINGS = {"space": {"v": ["0", "1"]}, "command": "true", "measure": "go", "tolerance": "5%"}


class Case(NamedTuple):
    #: The share by which one benchmark is slower.
    loss: float
    #: The share of runs in which a busy machine slows all benchmarks by half, and the share of
    #: figures that are three times too large.
    busy: float = 0.0
    outliers: float = 0.0


CASES = {
    "equal": Case(0.0),
    "equal-disturbed": Case(0.0, busy=0.1, outliers=0.02),
    "loss-5": Case(0.05),
    "loss-15": Case(0.15),
    "loss-15-disturbed": Case(0.15, busy=0.1, outliers=0.02),
}


def sweep(measure: Callable[[PlannedRun], dict[str, float]]) -> RoundData:
    """A round in memory. A study would do, but that its trials report no benchmarks."""
    settings, now = load_settings(SETTINGS, Path.cwd()), 0.0
    selection = select_configs(settings, {})
    found = Resumption(settings, Round.unsaved(), selection, Fingerprints(settings.workdir))
    journal = Journal(found, Console())
    core = Core(found, journal, Timetable(settings, Clock(source=lambda: now), None), 1)
    while not core.is_over:
        for batch in core.ask(1, 1).batches:
            for run in batch.runs:
                now += 1
                result = Run(run.config_id, run.rep, str(run), "completed", 0, 1.0, 1.0, 1.0)
                result = result._replace(ended=now, benchmarks=measure(run))
                core.tell(run, result if core.start(run) else None)
            core.observe(batch)
    core.close()
    return journal.data()


def gate(case: Case, count: int, seed: int) -> dict[str, float]:
    rng = random.Random(seed)
    times = {f"b{number}": rng.lognormvariate(-10, 3) for number in range(count)}

    def measure(run: PlannedRun) -> dict[str, float]:
        slowness = 1.5 if rng.random() < case.busy else 1.0
        found = {
            name: time * slowness * rng.lognormvariate(0, NOISE) for name, time in times.items()
        }
        found["b0"] *= 1 + case.loss * int(run.config_id)
        return {name: 3 * t if rng.random() < case.outliers else t for name, t in found.items()}

    data = sweep(measure)
    comparison = Comparison(Side(data, "000"), Side(data, "001"))
    passes = comparison.passes(TOLERANCE)
    worse = {one.name for one in comparison.benchmarks if one.verdict == "worse"}
    return {
        "passes": passes is True,
        "fails and names it": passes is False and "b0" in worse,
        "an unchanged one called worse": bool(worse - {"b0"} if case.loss else worse),
        "runs": data.run_count,
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--benchmarks", type=int, default=30)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args(argv)
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in options.cases:
            task = partial(gate, CASES[name], options.benchmarks)
            found = list(pool.map(task, range(options.seeds), chunksize=5))
            runs = statistics.median(one.pop("runs") for one in found)
            shares = (
                f"{key} {statistics.fmean(one[key] for one in found):.1%}" for key in found[0]
            )
            print(name, *shares, f"median runs {runs:g}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
