"""A machine with a known kind of noise, and whole sweeps on it."""

import functools
import math
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from simulation import Result, play
from snakesweep import Trial
from snakesweep.model.plan import PlannedRun
from snakesweep.store.stored import RoundData

SPREAD, DRIFT = 0.05, 0.15
#: A busy spell slows runs by this factor, starts at this share of runs and lasts this many.
BUSY_FACTOR, BUSY_START, BUSY_RUNS = 1.5, 0.03, 6
#: Each is a kind of noise, on a time or on a score. Lower is better in both.
NOISES = [
    *("normal score", "log-normal score"),
    *("normal time", "log-normal time", "outliers time", "busy time", "drift time"),
]


class Machine:
    """Gives the factor by which each run misses its config's true value."""

    def __init__(self, noise: str, seed: int, runs: int, drift: float = 0.0) -> None:
        self._kind, self._rng = noise.split()[0], random.Random(seed)
        self._step = (DRIFT if self._kind == "drift" else drift) / runs
        self._step *= self._rng.choice([1, -1 / (1 + DRIFT)])
        self._count, self._busy = 0, self._rng.random() < BUSY_START * BUSY_RUNS
        #: The slowness that drift gave to each run.
        self.slowness: dict[PlannedRun, float] = {}

    def factor(self, run: PlannedRun | None = None) -> float:
        rng, self._count = self._rng, self._count + 1
        factor = rng.gauss(1, SPREAD)
        if self._kind == "log-normal":  # skewed, with the same mean and spread
            factor = 1 + SPREAD * (rng.lognormvariate(0, 0.5) - 1.1331) / 0.6039
        elif self._kind == "outliers" and rng.random() < 0.05:
            factor *= 3
        elif self._kind == "busy":
            self._busy = rng.random() > 1 / BUSY_RUNS if self._busy else rng.random() < BUSY_START
            factor *= BUSY_FACTOR if self._busy else 1
        slowness = 1 + self._step * self._count
        if run:
            self.slowness[run] = slowness
        return factor * slowness


@functools.cache
def noise_figures(noise: str) -> tuple[float, float]:
    """The factor's true value, by the objective's fold, and its standard deviation."""
    machine = Machine(noise, 0, runs=10**12)
    factors = [machine.factor() for _ in range(200_000)]
    middle = statistics.median(factors) if noise.endswith("time") else 1.0
    return middle, statistics.stdev(factors)


class Sweep(NamedTuple):
    data: RoundData
    machine: Machine


def sweep(
    noise: str,
    seed: int,
    slots: int,
    space: Mapping[str, Sequence[int]],
    truth: Callable[[Mapping[str, Any]], float],
    rep: int,
    drift: float = 0.0,
    **settings: Any,
) -> Sweep:
    """A grid with its defaults, and the first value of each parameter as its baseline."""
    timed = noise.endswith("time")
    machine = Machine(noise, seed, rep * math.prod(map(len, space.values())), drift)
    given = {"space": space, "rep": rep, "seed": seed, "confirm": True}
    given |= {"objective": "min-elapsed" if timed else "min-score"}
    given |= {"baseline": {name: values[0] for name, values in space.items()}, **settings}

    def program(trial: Trial) -> Result:
        value = truth(trial.params) * machine.factor(
            PlannedRun(trial.id, trial.rep, "", trial.stage)
        )
        return Result(value) if timed else Result(1.0, value)

    return Sweep(play(given, program, slots).study.result.data, machine)
