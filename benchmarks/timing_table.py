"""An exhaustively measured table of times, and what a run of one of its rows costs."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from instance_table import OutOfTime
from simulation import Result
from table_space import TableSpace

REPETITIONS = 3
MEDIANS = 180
FAILURE_COST = 0.1
#: A table's unit is arbitrary. The simulated median config takes this many seconds.
MEDIAN_SECONDS = 10.0


class Table(TableSpace):
    def __init__(self, path: Path) -> None:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        if "time" not in frame.columns[1:]:
            raise SystemExit(f"{path} needs a column per parameter, then a column `time`.")
        names = list(frame.columns[: list(frame.columns).index("time")])
        frame = frame.drop_duplicates(names)
        super().__init__(frame[names])
        times = pd.to_numeric(frame["time"], errors="coerce").to_numpy(dtype=float)
        scale = MEDIAN_SECONDS / np.nanmedian(times)
        self.times = times * scale
        singles = frame["times"] if "times" in frame else [""] * len(frame)
        self._singles = [np.array(text.split(), dtype=float) * scale for text in singles]

    def measure(self, row: int, rng: np.random.Generator) -> Result:
        if math.isnan(self.times[row]):
            return Result(FAILURE_COST * MEDIAN_SECONDS, status="failed")
        singles = self._singles[row]
        return Result(float(rng.choice(singles) if len(singles) else self.times[row]))


class Meter:
    """One slot, for a peer. A row is run once, and the fastest run names the winner."""

    def __init__(self, table: Table, share: float, seed: int) -> None:
        self.table, self._rng = table, np.random.default_rng([seed, 1])
        self.allowed = self.left = share * MEDIANS * MEDIAN_SECONDS
        #: By row. None for a failure.
        self.seen: dict[int, float | None] = {}

    @property
    def best(self) -> int | None:
        times = {row: seconds for row, seconds in self.seen.items() if seconds is not None}
        return min(times, key=times.__getitem__, default=None)

    def run(self, row: int) -> float | None:
        """A row that has been run before costs nothing."""
        if row not in self.seen:
            result = self.table.measure(row, self._rng)
            self.left -= result.seconds
            if self.left < 0:
                raise OutOfTime
            self.seen[row] = result.seconds if result.status == "ok" else None
        return self.seen[row]

    def nearest_untried(self, codes: list[int]) -> int:
        if len(self.seen) == len(self.table.times):
            raise OutOfTime
        distances = self.table.distances(np.array(codes, dtype=float))
        distances += 1e-6 * self._rng.random(len(distances))
        distances[list(self.seen)] = np.inf
        return int(distances.argmin())

    def cost(self, row: int) -> float:
        """Its time. A failure counts as the slowest run so far."""
        return self.run(row) or max(filter(None, self.seen.values()), default=10 * MEDIAN_SECONDS)
