"""All that a round has measured and decided so far."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from snakesweep.ledger.decisions import Decision
from snakesweep.planning.policy import Policy
from snakesweep.records.config import Config
from snakesweep.records.confirmation import Confirmation
from snakesweep.records.limit import Figures
from snakesweep.records.plan import SEARCH, PlannedRun
from snakesweep.records.run import CAPPED, FINAL_OUTCOMES, Run
from snakesweep.records.standing import Standing
from snakesweep.statistics.fresh import FreshRuns, basis_of, rules_out
from snakesweep.statistics.limits import scaled_figures
from snakesweep.statistics.noise import Noise, Variation, estimate_noise
from snakesweep.statistics.summary import Summary, best_of, summarise_runs

#: Noise is judged from this many of the configs repeated most recently.
_NOISE_WINDOW = 100


@dataclass
class _Tally:
    """Running figures of one config's runs, so that no question costs a pass over them."""

    busy: float = 0.0
    last_rep: int = 0
    given_up: bool = False
    #: The instances before this place in the order have all their runs, for this `rep`.
    settled: tuple[int, int] = (0, 0)


class Standings:
    def __init__(
        self, policy: Policy, configs: Iterable[Config] = (), runs: Iterable[Run] = ()
    ) -> None:
        self.policy = policy
        self.configs = {config.id: config for config in configs}
        self.runs: dict[str, dict[PlannedRun, Run]] = {}
        #: With instances, the runs that were capped. Each is still due.
        self.capped: dict[PlannedRun, Run] = {}
        #: The runs of the stages after the search, and the ids that have failed in them.
        self.later: dict[PlannedRun, Run] = {}
        self.failed_later: set[str] = set()
        self.confirmation: Confirmation | None = None
        #: The summaries that have been decided on: the rows of results.csv.
        self.rows: dict[str, Summary] = {}
        self.best: Summary | None = None
        self._unwritten: list[Config | Summary | Confirmation] = []
        self._tallies: dict[str, _Tally] = {}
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
            if rules_out(run, self.policy.objective):
                self.failed_later.add(run.id)
            return
        if run.instance and run.outcome == CAPPED:
            self.capped[run.planned] = run
            return
        self.capped.pop(run.planned, None)
        self._tally(run)
        own = self.runs.setdefault(run.id, {})
        own[run.planned] = run
        self._drafts.pop(run.id, None)
        if run.wall:
            bisect.insort(self._durations, run.busy)
        if len(own) > 1 and not run.instance:
            self._repeated[run.id] = None
            if len(self._repeated) > _NOISE_WINDOW:
                del self._repeated[next(iter(self._repeated))]
            self._noise.clear()

    def forget(self, run: Run) -> None:
        """Make a run due again. Its config's row stands until a new one replaces it."""
        if self.capped.pop(run.planned, None):
            return
        del self.runs[run.id][run.planned], self._tallies[run.id]
        self._drafts.pop(run.id, None)
        for other in self.runs[run.id].values():
            self._tally(other)
        if not self.runs[run.id]:
            del self.runs[run.id]

    def missing(self, config: Config) -> Iterator[PlannedRun]:
        """The runs that are still worth launching, instance by instance."""
        done, tally = self.runs.get(config.id, {}), self._tallies.get(config.id, _Tally())
        if tally.given_up:
            return
        instances = self.policy.instances
        start = tally.settled[0] if tally.settled[1] == config.rep else 0
        is_settled = True
        for place in range(start, len(instances)):
            for rep in range(1, config.rep + 1):
                if (run := PlannedRun(config.id, rep, instances[place])) not in done:
                    is_settled = False
                    yield run
            tally.settled = (place + 1, config.rep) if is_settled else tally.settled

    def runs_wanted(self, config: Config) -> int:
        return config.rep * len(self.policy.instances)

    def count_missing(self, config: Config) -> int:
        done, tally = self.runs.get(config.id, {}), self._tallies.get(config.id, _Tally())
        if tally.given_up:
            return 0
        if tally.last_rep <= config.rep:
            return self.runs_wanted(config) - len(done)
        return self.runs_wanted(config) - sum(run.rep <= config.rep for run in done)

    def is_complete(self, config: Config) -> bool:
        return config.id in self.runs and not self.count_missing(config)

    def given_up(self, config_id: str) -> bool:
        """Whether a run has ruled it out, and further ones would add nothing."""
        return config_id in self._tallies and self._tallies[config_id].given_up

    def summary(self, config_id: str) -> Summary:
        """Of all the config's runs so far, whether or not it has a row."""
        if config_id not in self._drafts:
            self._drafts[config_id] = self._fold(self.runs[config_id].values())
        return self._drafts[config_id]

    def comparable_figures(self, config_id: str) -> Figures:
        """Its figures, scaled to the instances of the config that has met the most."""
        own = self.summary(config_id)
        if not own.by_instance:
            return own.figures
        widest = max(self.runs, key=lambda name: len(self.runs[name]) * (not self.given_up(name)))
        return scaled_figures(own, self.summary(widest), self.policy.objective)

    def capped_summary(self, config_id: str) -> Summary:
        capped = (run for run in self.capped.values() if run.id == config_id)
        return self._fold([*self.runs.get(config_id, {}).values(), *capped])

    def result(self, run: PlannedRun) -> Run | None:
        return self.runs.get(run.config_id, {}).get(run) or self.capped.get(run)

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
        return FreshRuns(self.later.values(), self.confirmation, self.policy.objective, self.rows)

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
            before = decisions.get(config_id)
            was_capped = any(run.config_id == config_id for run in self.capped)
            if before and before.standing is Standing.CAPPED and was_capped:
                self._put(self.capped_summary(config_id))
                continue
            if config_id not in self.runs or config_id not in self.configs:
                continue
            row = self.summary(config_id)
            is_complete = self.is_complete(self.configs[config_id])
            if self.policy.race and row.instances and before and before.standing is Standing.RACED:
                is_complete = False  # it waits for the best to have met every instance too
            if is_complete or (before and not row.correct):
                self._put(row)
            elif before and before.standing is Standing.RACED:
                self._put(row.raced())
            elif before and before.status == "ok" and before.runs <= row.runs_done:
                # It needs more runs than it did: the old row stands until those are in.
                self._put(self._fold(before.runs_among(self.runs[config_id].values())))

    def noise(self) -> Noise | None:
        if self.best is None or self.best.instances:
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

    def mean_duration(self, config_id: str | None = None) -> float:
        """Of one config's runs, or of all; 0 before the first."""
        ids = [config_id] if config_id in self.runs and config_id else self.runs
        count = sum(len(self.runs[name]) for name in ids)
        return sum(self._tallies[name].busy for name in ids) / max(count, 1)

    def _tally(self, run: Run) -> None:
        tally, policy = self._tallies.setdefault(run.id, _Tally()), self.policy
        tally.busy += run.busy
        tally.last_rep = max(tally.last_rep, run.rep)
        is_decisive = policy.races(run.id) or bool(run.instance) or run.outcome in FINAL_OUTCOMES
        tally.given_up |= is_decisive and not run.is_sound(policy.objective)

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
