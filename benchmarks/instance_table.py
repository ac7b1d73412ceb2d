"""A table of configs measured on many instances, and the rules by which every method pays."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from snakesweep.model.space.parameter import Floats
from table_space import TableSpace

PENALTY = 10


class InstanceTable(TableSpace):
    """Times are minimised by their mean, and scores maximised by their geometric mean."""

    def __init__(self, path: Path, timeout: float | None = None) -> None:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        names = [
            name
            for name in frame.columns
            if name.partition(":")[0] not in ("time", "score", "size")
        ]
        self.is_time = any(name.startswith("time:") for name in frame.columns)
        figures = [n for n in frame.columns if n.startswith("time:" if self.is_time else "score:")]
        if not names or not figures:
            raise SystemExit(f"{path} needs parameters, then columns time:NAME or score:NAME.")
        # Rows that differ in nothing but their figures are one config: the first.
        frame = frame.drop_duplicates(names)
        super().__init__(frame[names])
        self.instances = [name.partition(":")[2] for name in figures]
        found = frame[figures].apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
        missing = np.isnan(found)
        if missing.any() and not (self.is_time and timeout):
            raise SystemExit(f"{path} has empty cells. For times, give their --timeout.")
        #: Without one, no run reaches it.
        self.timeout = (timeout or 2 * float(found.max())) if self.is_time else 2.0
        self.timed_out = missing | (found > self.timeout) if self.is_time else missing
        #: By row and instance: the seconds that a run takes, and what it counts as.
        self.costs = np.where(self.timed_out, self.timeout, found if self.is_time else 1.0)
        self.values = np.where(self.timed_out, PENALTY * self.timeout, found)
        with np.errstate(divide="ignore"):
            self._losses = self.values.mean(1) if self.is_time else np.exp(-np.log(found).mean(1))

    def seconds(self, runs: int) -> float:
        """The time allowed: this many runs of the table's median time."""
        return runs * float(np.median(self.costs))

    def ratio(self, row: int | None) -> float:
        """The row's true aggregate against the best one's, 1 at best. None counts as the worst."""
        return float(
            (self._losses.max() if row is None else self._losses[row]) / self._losses.min()
        )

    def nearest(self, point: Floats, rng: np.random.Generator) -> int:
        """The row for these codes, which the table may lack. Ties are broken at random."""
        return int((self.distances(point) + 1e-6 * rng.random(len(self.values))).argmin())


class OutOfTime(Exception):
    """The run did not end within the time allowed."""


class Measurement(NamedTuple):
    #: The cap, for a run that it stopped.
    value: float
    seconds: float
    capped: bool


class Meter:
    """One slot, for a method that does not go through the planner."""

    def __init__(self, table: InstanceTable, runs: int) -> None:
        self._table, self.left = table, table.seconds(runs)

    def run(self, row: int, instance: int, cap: float | None = None) -> Measurement:
        seconds, value = self._table.costs[row, instance], self._table.values[row, instance]
        capped = cap is not None and cap < seconds
        if cap is not None and capped:
            seconds = value = cap
        self.left -= seconds
        if self.left < 0:
            raise OutOfTime
        return Measurement(float(value), float(seconds), bool(capped))
