"""All that a round has measured so far."""

import bisect
from collections.abc import Iterable, Mapping

from snakesweep.planning.policy import Policy
from snakesweep.records.config import Config
from snakesweep.records.noise import Noise, estimate_noise
from snakesweep.records.row import Row, best_row, fold
from snakesweep.records.run import FINAL_OUTCOMES, Run

#: Noise is judged from this many of the configs repeated most recently.
_NOISE_WINDOW = 100


class Standings:
    def __init__(self, policy: Policy, runs: Iterable[Run] = ()) -> None:
        self.policy = policy
        #: By id and repetition.
        self.runs: dict[str, dict[int, Run]] = {}
        self.rows: dict[str, Row] = {}
        self.best: Row | None = None
        self._durations: list[float] = []
        self._repeated: dict[str, None] = {}
        self._noise: list[Noise | None] = []
        for run in runs:
            self.add(run)

    def add(self, run: Run) -> None:
        reps = self.runs.setdefault(run.id, {})
        reps[run.rep] = run
        if run.wall:
            bisect.insort(self._durations, run.busy)
        if len(reps) > 1:
            self._repeated[run.id] = None
            if len(self._repeated) > _NOISE_WINDOW:
                del self._repeated[next(iter(self._repeated))]
            self._noise.clear()

    def forget(self, run: Run) -> None:
        """Make a run due again. Its config's row stands until a new one replaces it."""
        del self.runs[run.id][run.rep]
        if not self.runs[run.id]:
            del self.runs[run.id]

    def missing(self, config: Config) -> list[int]:
        """The repetitions that are still worth launching."""
        reps = self.runs.get(config.id, {})
        if self.given_up(config.id):
            return []
        return [rep for rep in range(1, config.rep + 1) if rep not in reps]

    def given_up(self, config_id: str) -> bool:
        runs = self.runs.get(config_id, {}).values()
        if self.policy.race and config_id not in self.policy.exempt:
            return any(run.notes(self.policy.objective) != "ok" for run in runs)
        return any(run.outcome in FINAL_OUTCOMES for run in runs)

    def fold(self, config_id: str) -> Row:
        return fold(self.runs[config_id].values(), self.policy.objective, self.policy.timeout)

    def put(self, row: Row) -> None:
        self.rows[row.id] = row
        refolded = self.best is not None and self.best.id == row.id
        rivals = self.rows.values() if refolded else filter(None, (self.best, row))
        best = best_row(rivals, self.policy.objective)
        if best is not self.best:
            self.best = best
            self._noise.clear()

    def restore(self, configs: Mapping[str, Config], printed: Mapping[str, Row]) -> None:
        """Fold every config that is due a row, in the order of the rows `printed` earlier."""
        for config_id in dict.fromkeys([*printed, *self.runs]):
            if config_id not in self.runs or config_id not in configs:
                continue
            row, before = self.fold(config_id), printed.get(config_id)
            if not self.missing(configs[config_id]) or (before and not row.correct):
                self.put(row)
            elif before and before.notes == "raced":
                self.put(row.raced())
            elif before and before.correct and before.rep_done <= row.rep_done:
                # `rep` was raised: the old row stands until all the new repetitions are in.
                earlier = sorted(self.runs[config_id].values(), key=lambda run: run.rep)
                policy = self.policy
                self.put(fold(earlier[: before.rep_done], policy.objective, policy.timeout))

    def values(self, config_id: str) -> list[float]:
        values = (run.value(self.policy.objective) for run in self.runs.get(config_id, {}).values())
        return [value for value in values if value is not None]

    def noise(self) -> Noise | None:
        if self.best is None:
            return None
        if not self._noise:
            objective = self.policy.objective
            samples = map(self.values, self._repeated)
            self._noise.append(estimate_noise(samples, objective, self.best.value(objective) or 0))
        return self._noise[0]

    def duration(self, quantile: float) -> float:
        """How long runs have held their slot; 0 before the first."""
        known = self._durations
        return known[min(int(quantile * len(known)), len(known) - 1)] if known else 0.0
