"""All that a round has measured and decided so far."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping

from snakesweep.ledger.decisions import Decision
from snakesweep.planning.policy import Policy
from snakesweep.records.config import Config
from snakesweep.records.confirmation import Confirmation
from snakesweep.records.plan import CONFIRM, SEARCH, PlannedRun
from snakesweep.records.run import FINAL_OUTCOMES, Run
from snakesweep.statistics.fresh import FreshRuns, basis_of
from snakesweep.statistics.noise import Noise, Variation, estimate_noise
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
        #: The runs of the stages after the search, and the ids that have failed in them.
        self.later: dict[PlannedRun, Run] = {}
        self.failed_later: set[str] = set()
        self.confirmation: Confirmation | None = None
        #: The summaries that have been decided on: the rows of results.csv.
        self.rows: dict[str, Summary] = {}
        self.best: Summary | None = None
        self._unwritten: list[Config | Summary | Confirmation] = []
        self._drafts: dict[str, Summary] = {}
        self._durations: list[float] = []
        self._repeated: dict[str, None] = {}
        self._noise: list[Noise | None] = []
        self._variation = Variation(policy.objective)
        for run in runs:
            self.add(run)

    @property
    def varies(self) -> bool:
        return self._variation.seen

    @property
    def is_exact(self) -> bool:
        return self._variation.is_exact

    def add_config(self, config: Config) -> None:
        if config.id not in self.configs:
            self._unwritten.append(config)
        self.configs[config.id] = config

    def add(self, run: Run) -> None:
        self._variation.add(run)
        if run.stage != SEARCH:
            self.later[run.planned] = run
            if run.stage == CONFIRM and not run.is_sound(self.policy.objective):
                self.failed_later.add(run.id)
            return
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

    def runs_wanted(self, config: Config) -> int:
        return config.rep

    def count_missing(self, config: Config) -> int:
        if self.given_up(config.id):
            return 0
        return config.rep - sum(run.rep <= config.rep for run in self.runs.get(config.id, ()))

    def is_complete(self, config: Config) -> bool:
        return config.id in self.runs and not self.count_missing(config)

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
        self.confirmation = None

    def note_confirmation(self, record: Confirmation) -> None:
        self._unwritten.append(record)
        self.confirmation = record

    def basis(self) -> str:
        return basis_of(self.rows.values(), self.policy.objective, self.policy.baseline)

    def fresh(self) -> FreshRuns:
        return FreshRuns(self.later.values(), self.confirmation, self.policy.objective)

    def next_rep(self) -> int:
        """A repetition number that no run has had."""
        used = itertools.chain(self.later, *self.runs.values())
        return 1 + max(max(run.rep for run in used), max(c.rep for c in self.configs.values()))

    def runs_since(self, config_id: str, rep: int) -> list[Run]:
        """A config's runs of any stage, from this repetition on."""
        runs = itertools.chain(self.runs.get(config_id, {}).values(), self.later.values())
        return [run for run in runs if run.id == config_id and run.rep >= rep]

    def take_unwritten(self) -> list[Config | Summary | Confirmation]:
        """The new configs, rows and steps of confirmation since the last call, in order."""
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
