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
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from instance_table import PENALTY, InstanceTable, Meter, OutOfTime
from snakesweep.model.config import as_text
from snakesweep.model.numbers import typed
from snakesweep.model.space.parameter import Parameter
from snakesweep.model.space.space import Space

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

    # Until the first race has a ranking: the costs on the first instance.
    opening: dict[int, dict[int, float]] = {}

    def run(codes: list[str], instance: int, bound: float) -> tuple[float, float]:
        cost, seconds = _run(table, meter, row := row_of(codes), instance, bound)
        opening.setdefault(instance, {})[row] = cost
        return cost, seconds

    if best := race(_scenario(table, runs, seed), run):
        return row_of(best)
    costs = next(iter(opening.values()), {})
    return min(costs, key=costs.__getitem__, default=None)


def race(
    scenario: str, run: Callable[[list[str], int, float], tuple[float, float]]
) -> list[str] | None:
    """The best config's values. `scenario` is R code.

    `run` takes a config's values, an instance and a bound. It gives the cost and the time, or
    raises OutOfTime.
    """
    best = None
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        Path(folder, "scenario.R").write_text(scenario)
        with subprocess.Popen(
            ["Rscript", str(SCRIPT), "scenario.R"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=folder,
            text=True,
        ) as process:
            for line in process.stdout or ():
                match line.split():
                    case ["best", *values]:
                        best = values
                    case ["run", instance, bound, *values]:
                        try:
                            reply = " ".join(map(str, run(values, int(instance), float(bound))))
                        except OutOfTime:
                            reply = "stop"
                        print(reply, file=process.stdin, flush=True)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"irace failed:\n{errors.read()}")
    return best


def tune_times(
    space: Space,
    baseline: Mapping[str, Any],
    seconds: Callable[[dict[str, Any], int, float], float],
    *,
    instances: int,
    timeout: float,
    budget: float,
    seed: int,
) -> dict[str, Any]:
    """The best config of a space without conditions, starting from its `baseline`.

    `seconds` takes a config, an instance and a bound, and raises OutOfTime once time is up.
    """

    def config(values: list[str]) -> dict[str, Any]:
        return dict(zip(space.names, map(typed, values), strict=True))

    def run(values: list[str], instance: int, bound: float) -> tuple[float, float]:
        milliseconds = max(min(1000 * seconds(config(values), instance, bound / 1000), bound), 1)
        return milliseconds, milliseconds

    first = (
        f"{one.name} = {str(baseline[one.name]) if one.values else float(baseline[one.name])!r}"
        for one in space.parameters
    )
    settings = _settings(map(_parameter, space.parameters), instances, seed) | {
        "initConfigurations": f"data.frame({', '.join(first)})",
        "capping": "TRUE",
        "maxTime": round(1000 * budget),
        "boundMax": round(1000 * timeout),
        "minMeasurableTime": 1,
    }
    best = race(_as_r(settings), run)
    return config(best) if best else dict(baseline)


def _parameter(one: Parameter) -> str:
    if one.values:
        return f'param_cat("{one.name}", c({", ".join(repr(as_text(v)) for v in one.values)}))'
    kind, scale = "real" if one.continuous else "int", "log" * (one.log or one.kind == "log")
    return f'param_{kind}("{one.name}", {one.low}, {one.high}, transf = "{scale}")'


def _settings(parameters: Iterable[str], instances: int, seed: int) -> dict[str, object]:
    return {
        "parameters": f"parametersNew({', '.join(parameters)})",
        "instances": f"0:{instances - 1}",
        "seed": seed + 1,
        "deterministic": "TRUE",
        "quiet": "TRUE",
        "logFile": '""',
        "testType": '"t-test"',
    }


def _as_r(settings: Mapping[str, object]) -> str:
    return "list(" + ", ".join(f"{name} = {value}" for name, value in settings.items()) + ")\n"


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
    parameters = (
        f"param_{'cat' if p.numbers is None or len(p.values) < 3 else 'ord'}"
        f'("p{i}", as.character(0:{len(p.values) - 1}))'
        for i, p in enumerate(table.parameters)
    )
    settings = _settings(parameters, len(table.instances), seed)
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
    return _as_r(settings)
