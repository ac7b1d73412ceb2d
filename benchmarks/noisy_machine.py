"""A machine with a known kind of noise, and whole sweeps on it."""

import functools
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from simulation import Result, simulate
from snakesweep.ledger.rounds import Round
from snakesweep.ledger.stored import RoundData
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config
from snakesweep.records.confirmation import ConfirmLimit
from snakesweep.records.objective import OBJECTIVES
from snakesweep.records.plan import PlannedRun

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

    def before_confirmation(self) -> RoundData:
        """The search is the same with and without it."""
        return replace(self.data, later_runs=(), confirmation=None)


def sweep(
    noise: str,
    seed: int,
    configs: Sequence[Config],
    truth: Callable[[Config], float],
    drift: float = 0.0,
    **options: Any,
) -> Sweep:
    """With a space's defaults, unless `options` say otherwise."""
    timed = noise.endswith("time")
    objective = OBJECTIVES["min-elapsed" if timed else "min-score"]._replace(fold="mean")
    options = {"interleaved": timed, "confirm": ConfirmLimit(), "baseline": "0", **options}
    exempt = frozenset([str(options["baseline"])])
    policy = Policy(objective, 1e9, 1e9, fill=True, seed=seed, exempt=exempt, **options)
    machine = Machine(noise, seed, sum(config.rep for config in configs), drift)

    def program(config: Config, run: PlannedRun, began: float) -> Result:
        value = truth(config) * machine.factor(run)
        return Result(value) if timed else Result(1.0, value)

    standings = Standings(policy, configs)
    simulate(Planner(Context(standings), configs), program)
    return Sweep(round_data(standings), machine)


def round_data(standings: Standings) -> RoundData:
    policy = standings.policy
    return RoundData(
        Round(Path("simulated")),
        {
            "baseline": policy.baseline,
            "interleaved": policy.interleaved,
            "instances": len(policy.instances) * bool(policy.objective.aggregate),
            "test_instances": len(policy.test_instances),
        },
        policy.objective,
        "complete",
        standings.configs,
        dict(standings.rows),
        {name: list(own.values()) for name, own in standings.runs.items()},
        list(standings.later.values()),
        standings.confirmation,
    )
