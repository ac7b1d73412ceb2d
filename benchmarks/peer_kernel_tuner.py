"""Kernel Tuner's (1.5.0) own strategies, with a runner that pays through a `Meter`.

They have their default options, which its authors tuned on tables like these, and the table's
rows as a real constraint. As with its cache, asking for a config again is free. A strategy that
ends with time left starts again.
"""

import contextlib
import functools
import importlib
import importlib.util
import io
import math
import random
import types
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from instance_table import OutOfTime
from timing_table import MEDIAN_SECONDS, Meter, Table

STRATEGIES = (
    "bayes_opt",
    "genetic_algorithm",
    "dual_annealing",
    "simulated_annealing",
    "diff_evo",
    "pso",
    "mls",
    "greedy_ils",
    "gen_hybrid_vndx",
    "gen_adaptive_tabu_greywolf",
)
BEST = "simulated_annealing"
_STARTS = 100


def available() -> bool:
    return importlib.util.find_spec("kernel_tuner") is not None


def search(meter: Meter, seed: int, strategy: str = BEST) -> None:
    from kernel_tuner.interface import Options
    from kernel_tuner.util import StopCriterionReached, TuningBudget

    module = importlib.import_module(f"kernel_tuner.strategies.{strategy}")
    space = _space(meter.table)
    random.seed(seed)
    np.random.seed(seed)
    # Some strategies pace themselves by this count.
    expected = min(max(round(meter.allowed / MEDIAN_SECONDS), 21), space.size)
    for _ in range(_STARTS):
        options = Options(
            tune_params=space.tune_params,
            restrictions=space.restrictions,
            objective=["time"],
            objective_higher_is_better=[False],
            strategy_options=Options(max_fevals=expected),
            max_fevals=expected,
            budget=TuningBudget(max_fevals=expected),
            verbose=False,
        )
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.suppress(StopCriterionReached),
        ):
            module.tune(space, _Runner(meter), options)


@functools.cache
def _rows(table: Table) -> dict[tuple[int, ...], int]:
    return {tuple(map(int, point)): row for row, point in enumerate(table.listing())}


@functools.cache
def _space(table: Table) -> Any:
    """A value is its level's number."""
    from kernel_tuner.searchspace import Searchspace

    levels = {f"p{i}": list(range(len(p.values))) for i, p in enumerate(table.parameters)}
    cache = {
        ",".join(map(str, codes)): dict(zip(levels, codes, strict=True)) for codes in _rows(table)
    }
    listed = {"tune_params": levels, "tune_params_keys": list(levels), "cache": cache}
    return Searchspace(None, None, None, from_cache=listed)


class _Runner:
    def __init__(self, meter: Meter) -> None:
        self._meter, self._rows = meter, _rows(meter.table)
        self._asked: set[int] = set()
        self.dev = types.SimpleNamespace(max_threads=math.inf)

    def add_strategy_time(self, seconds: float) -> None:
        """Thinking is free."""

    def available_parallelism(self) -> int:
        return 1

    def run(self, configs: Iterable[Sequence[int]], options: Any) -> list[dict[str, Any]]:
        return [self._result(tuple(map(int, config)), options) for config in configs]

    def _result(self, codes: tuple[int, ...], options: Any) -> dict[str, Any]:
        from kernel_tuner.util import InvalidConfig, RuntimeFailedConfig

        params = dict(zip(options.tune_params, codes, strict=True))
        if len(self._meter.seen) == len(self._rows):
            raise OutOfTime
        if (row := self._rows.get(codes)) is None:
            return params | {"__error__": InvalidConfig()}
        options.budget.add_evaluations(row not in self._asked)
        self._asked.add(row)
        seconds = self._meter.run(row)
        return params | ({"time": seconds} if seconds else {"__error__": RuntimeFailedConfig()})
