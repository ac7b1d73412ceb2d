"""All that a round has measured and decided so far."""

import bisect
from collections.abc import Iterable, Iterator, Mapping

from snakesweep.ledger.decisions import Decision
from snakesweep.planning.policy import Policy
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedRun
from snakesweep.records.run import FINAL_OUTCOMES, Run
from snakesweep.statistics.noise import Noise, estimate_noise
from snakesweep.statistics.summary import Summary, best_of, summarise_runs

#: Noise is judged from this many of the configs repeated most recently.
_NOISE_WINDOW = 100


class Standings:
    def __init__(
        self, policy: Policy, configs: Iterable[Config] = (), runs: Iterable[Run] = ()
    ) -> None:
        self.policy = policy
        self.configs = {config.id: config for config in configs}
        self.runs: dict[str, dict[PlannedRun, Run]] = {}
        #: The summaries that have been decided on: the rows of results.csv.
        self.rows: dict[str, Summary] = {}
        self.best: Summary | None = None
        self._unwritten: list[Config | Summary] = []
        self._drafts: dict[str, Summary] = {}
        self._durations: list[float] = []
        self._repeated: dict[str, None] = {}
        self._noise: list[Noise | None] = []
        for run in runs:
            self.add(run)

    def add_config(self, config: Config) -> None:
        if config.id not in self.configs:
            self._unwritten.append(config)
        self.configs[config.id] = config

    def add(self, run: Run) -> None:
        own = self.runs.setdefault(run.id, {})
        own[run.planned] = run
        self._drafts.pop(run.id, None)
        if run.wall:
            bisect.insort(self._durations, run.busy)
        if len(own) > 1:
            self._repeated[run.id] = None
            if len(self._repeated) > _NOISE_WINDOW:
                del self._repeated[next(iter(self._repeated))]
            self._noise.clear()

    def forget(self, run: Run) -> None:
        """Make a run due again. Its config's row stands until a new one replaces it."""
        del self.runs[run.id][run.planned]
        self._drafts.pop(run.id, None)
        if not self.runs[run.id]:
            del self.runs[run.id]

    def missing(self, config: Config) -> Iterator[PlannedRun]:
        """The runs that are still worth launching."""
        done = self.runs.get(config.id, {})
        if not self.given_up(config.id):
            planned = (PlannedRun(config.id, rep) for rep in range(1, config.rep + 1))
            yield from (run for run in planned if run not in done)

    def is_complete(self, config: Config) -> bool:
        return config.id in self.runs and not any(self.missing(config))

    def given_up(self, config_id: str) -> bool:
        runs = self.runs.get(config_id, {}).values()
        if self.policy.races(config_id):
            return bool(runs) and not self.summary(config_id).correct
        return any(run.outcome in FINAL_OUTCOMES for run in runs)

    def summary(self, config_id: str) -> Summary:
        """Of all the config's runs so far, whether or not it has a row."""
        if config_id not in self._drafts:
            self._drafts[config_id] = self._fold(self.runs[config_id].values())
        return self._drafts[config_id]

    def decide(self, row: Summary) -> None:
        """Make this its config's row."""
        self._unwritten.append(row)
        self._put(row)

    def take_unwritten(self) -> list[Config | Summary]:
        """The new configs and rows since the last call, in order."""
        taken, self._unwritten = self._unwritten, []
        return taken

    def restore(self, decisions: Mapping[str, Decision]) -> None:
        """Give a row to every config that is due one, in the order of the earlier `decisions`."""
        for config_id in dict.fromkeys([*decisions, *self.runs]):
            if config_id not in self.runs or config_id not in self.configs:
                continue
            row, before = self.summary(config_id), decisions.get(config_id)
            if self.is_complete(self.configs[config_id]) or (before and not row.correct):
                self._put(row)
            elif before and before.status == "raced":
                self._put(row.raced())
            elif before and before.status == "ok" and before.runs <= row.runs_done:
                # `rep` was raised: the old row stands until all the new repetitions are in.
                self._put(self._fold(before.runs_among(self.runs[config_id].values())))

    def noise(self) -> Noise | None:
        if self.best is None:
            return None
        if not self._noise:
            samples = (self.summary(name).values for name in self._repeated if name in self.runs)
            near = self.best.estimate or 0
            self._noise.append(estimate_noise(samples, self.policy.objective, near))
        return self._noise[0]

    def duration(self, quantile: float) -> float:
        """How long runs have held their slot; 0 before the first."""
        known = self._durations
        return known[min(int(quantile * len(known)), len(known) - 1)] if known else 0.0

    def _fold(self, runs: Iterable[Run]) -> Summary:
        return summarise_runs(runs, self.policy.objective, self.policy.timeout)

    def _put(self, row: Summary) -> None:
        self.rows[row.id] = row
        refolded = self.best is not None and self.best.id == row.id
        rivals = self.rows.values() if refolded else filter(None, (self.best, row))
        best = best_of(rivals, self.policy.objective)
        if best is not self.best:
            self.best = best
            self._noise.clear()
