"""The real irace (R package, 4.4), paying for its runs through a `Meter`.

The set-up follows its user guide: an elitist race on deterministic instances, with numeric levels
as ordinals, and the t-test, since the aim is a mean and not a rank.

- Times: `maxTime`, with adaptive capping, `boundMax` at the table's timeout and `boundPar` 10.
  irace lowers `boundMax` to twice its estimate of a run, and penalises the runs that reach it.
  That buys it many more runs: `maxExperiments`, which keeps the true timeout, did worse.
- Scores: `maxExperiments`, and a cost of minus the log score, whose mean ranks as the geometric
  mean does. Races and survivors are cut only where irace would refuse so small a budget.

The rest is irace's defaults: an earlier or later `firstTest`, fewer survivors and another
`budgetEstimation` were no clear gain. irace may stop with some time left, too little for a race.
If the time ends first, the answer is the best survivor of the current race, by irace's own ranking.
"""

import math
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from instance_table import PENALTY, InstanceTable, Meter, OutOfTime

SCRIPT = Path(__file__).resolve().with_suffix(".R")
#: irace wants whole numbers for its limits, so it counts in this many parts of a median run.
TICKS = 10_000


@cache
def available() -> bool:
    if shutil.which("Rscript") is None:
        return False
    check = ["Rscript", "-e", 'quit(status = !nzchar(system.file(package = "irace")))']
    return subprocess.run(check, capture_output=True, check=False).returncode == 0


def tune(table: InstanceTable, runs: int, seed: int) -> int | None:
    """The row of irace's incumbent when the time is used up."""
    if len(table.values) == 1:
        return 0
    meter, rng = Meter(table, runs), np.random.default_rng(seed)
    rows: dict[tuple[str, ...], int] = {}

    def row_of(codes: list[str]) -> int:
        if tuple(codes) not in rows:
            rows[tuple(codes)] = table.nearest(np.array(codes, dtype=float), rng)
        return rows[tuple(codes)]

    best: int | None = None
    # Until the first race has a ranking: the costs on the first instance.
    opening: dict[int, dict[int, float]] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as errors,
    ):
        scenario = Path(folder, "scenario.R")
        scenario.write_text(_scenario(table, runs, seed))
        with subprocess.Popen(
            ["Rscript", str(SCRIPT), str(scenario)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=folder,
            text=True,
        ) as process:
            assert process.stdin is not None and process.stdout is not None
            for line in process.stdout:
                match line.split():
                    case ["best", *codes]:
                        best = row_of(codes)
                    case ["run", instance, bound, *codes]:
                        row = row_of(codes)
                        try:
                            cost, seconds = _run(table, meter, row, int(instance), float(bound))
                        except OutOfTime:
                            print("stop", file=process.stdin, flush=True)
                        else:
                            opening.setdefault(int(instance), {})[row] = cost
                            print(cost, seconds, file=process.stdin, flush=True)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"irace failed:\n{errors.read()}")
    if best is None and opening:
        costs = next(iter(opening.values()))
        return min(costs, key=costs.__getitem__)
    return best


def _run(
    table: InstanceTable, meter: Meter, row: int, instance: int, bound: float
) -> tuple[float, float]:
    """The cost and the time to tell irace, which applies the penalty itself."""
    if not table.is_time:
        return -math.log(meter.run(row, instance).value), 1.0
    tick = table.seconds(1) / TICKS
    run = meter.run(row, instance, bound * tick)
    unfinished = run.capped or table.timed_out[row, instance]
    ticks = bound if unfinished else max(run.seconds / tick, 1.0)
    return ticks, ticks


def _scenario(table: InstanceTable, runs: int, seed: int) -> str:
    """As R code. Parameters and levels go by number, so that no name needs quoting."""
    parameters = ", ".join(
        f"param_{'cat' if p.numbers is None or len(p.values) < 3 else 'ord'}"
        f'("p{i}", as.character(0:{len(p.values) - 1}))'
        for i, p in enumerate(table.parameters)
    )
    settings: dict[str, object] = {
        "parameters": f"parametersNew({parameters})",
        "instances": f"0:{len(table.instances) - 1}",
        "seed": seed + 1,
        "deterministic": "TRUE",
        "quiet": "TRUE",
        "logFile": '""',
        "testType": '"t-test"',
    }
    sizes = [len(p.values) for p in table.parameters if len(p.values) > 1]
    # irace's default, both for the survivors of a race and for the number of races.
    default = int(2 + math.log2(len(sizes)))
    survivors, races = min(default, math.prod(sizes) - 1), default
    if table.is_time:
        settings |= {
            "capping": "TRUE",
            "boundMax": math.ceil(table.timeout / table.seconds(1) * TICKS),
            "boundPar": PENALTY,
            "minMeasurableTime": 1,
            "maxTime": runs * TICKS,
        }
    else:
        settings["maxExperiments"] = runs
        # With `maxTime` irace shrinks its plan to the budget. Here it would refuse to start.
        while (survivors + 1) * races * (6 + races) > runs and races > 1:
            survivors, races = min(survivors, races - 1), races - 1
        if races < default:
            settings["nbIterations"] = races
    settings["minNbSurvival"] = survivors
    return "list(" + ", ".join(f"{name} = {value}" for name, value in settings.items()) + ")\n"
