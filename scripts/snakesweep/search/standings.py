"""All that a round has measured and decided so far."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from snakesweep.model.config import Config
from snakesweep.model.confirmation import Confirmation
from snakesweep.model.limit import Figures
from snakesweep.model.plan import AGREE, SEARCH, TEST, PlannedRun, Standing
from snakesweep.model.run import CAPPED, FINAL_OUTCOMES, STOPPED, Run
from snakesweep.search.durations import Clocks, Durations
from snakesweep.search.policy import Policy
from snakesweep.stats.claims.evidence import Evidence, basis_of
from snakesweep.stats.equal_terms import scaled_figures
from snakesweep.stats.fold import Summary, best_of, summarise_cheap, summarise_runs
from snakesweep.stats.noise import Variation
from snakesweep.store.results_csv import Decision


@dataclass
class _Tally:
    """Running figures of one config's runs, so that no question costs a pass over them."""

    last_rep: int = 0
    given_up: bool = False
    #: The instances before this place in the order have all their runs, for this `rep`.
    settled: tuple[int, int] = (0, 0)


class _Searched(Mapping[str, list[Run]]):
    """By id, the search's runs with the capped ones."""

    def __init__(self, standings: "Standings") -> None:
        self._standings = standings

    def __getitem__(self, name: str) -> list[Run]:
        return [*self._standings.runs.get(name, {}).values(), *self._standings.capped(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._standings.runs | self._standings.bounds)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Standings:
    def __init__(
        self, policy: Policy, configs: Iterable[Config] = (), runs: Iterable[Run] = ()
    ) -> None:
        self.policy = policy
        self.configs = {config.id: config for config in configs}
        self.runs: dict[str, dict[PlannedRun, Run]] = {}
        #: By id, the search's runs that were capped or stopped. Each is still due.
        self.bounds: dict[str, dict[PlannedRun, Run]] = {}
        #: The runs of any stage that were stopped, and have not been made since.
        self.stopped: dict[PlannedRun, Run] = {}
        #: The runs of the stages after the search, and the ids that have failed in them.
        self.later: dict[PlannedRun, Run] = {}
        #: By id, the runs at cheap levels of fidelity; and by level, how long they take.
        self.cheap: dict[str, dict[PlannedRun, Run]] = {}
        self.cheap_durations: dict[str, Durations] = defaultdict(Durations)
        self.failed_later: set[str] = set()
        self.confirmation: Confirmation | None = None
        #: The summaries that have been decided on: the rows of results.csv.
        self.rows: dict[str, Summary] = {}
        self.best: Summary | None = None
        self._unwritten: list[Config | Summary | Confirmation] = []
        self._tallies: dict[str, _Tally] = {}
        self._drafts: dict[str, Summary] = {}
        self.durations, self.variation = Durations(), Variation(policy.objective)
        self.clocks = Clocks()
        self._last_rep = 0
        #: The ids that later stages have added in this invocation.
        self.unsearched: set[str] = set()
        for run in runs:
            self.add(run)

    def add_config(self, config: Config, *, searched: bool = True) -> None:
        if config.id not in self.configs:
            if not searched:
                self.unsearched.add(config.id)
            self._unwritten.append(config)
        self.configs[config.id] = config

    def add(self, run: Run) -> None:
        planned, self._last_rep = run.planned, max(self._last_rep, run.rep)
        if run.stage == AGREE:
            return
        self.clocks.add(run)
        if planned.level:
            self.cheap.setdefault(run.id, {})[planned] = run
            self.cheap_durations[planned.level].add(run)
            return
        if run.outcome == STOPPED:
            if planned in self.later or planned in self.runs.get(run.id, ()):
                return
            self.stopped[planned] = run
        else:
            self.stopped.pop(planned, None)
        if run.is_bound:
            if run.stage == SEARCH:
                self.bounds.setdefault(run.id, {})[planned] = run
            return
        self.variation.add(run)
        self.durations.add(run)
        if run.stage != SEARCH:
            self.later[planned] = run
            if run.is_wrong or (run.stage != TEST and not run.is_sound(self.policy.objective)):
                self.failed_later.add(run.id)
            return
        self.bounds.get(run.id, {}).pop(planned, None)
        self._tally(run)
        self.runs.setdefault(run.id, {})[planned] = run
        self._drafts.pop(run.id, None)

    def forget(self, run: Run) -> None:
        """Make a run due again. Its config's row stands until a new one replaces it."""
        if self.bounds.get(run.id, {}).pop(run.planned, None):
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
        going_on = (name for name in self.runs if not self.given_up(name))
        widest = max(going_on, key=lambda name: len(self.runs[name]), default=config_id)
        return scaled_figures(own, self.summary(widest), self.policy.objective)

    def summary_on(self, config_id: str, instances: Collection[str]) -> Summary | None:
        runs = self.runs[config_id].values()
        left_out = tuple(dict.fromkeys(r.instance for r in runs if r.instance not in instances))
        counted = [run for run in runs if run.instance in instances]
        return self._fold(counted)._replace(left_out=left_out) if counted else None

    def capped(self, config_id: str) -> list[Run]:
        return [run for run in self.bounds.get(config_id, {}).values() if run.outcome == CAPPED]

    def capped_summary(self, config_id: str) -> Summary:
        return self._fold([*self.runs.get(config_id, {}).values(), *self.capped(config_id)])

    def result(self, run: PlannedRun) -> Run | None:
        if run.level:
            return self.cheap.get(run.config_id, {}).get(run)
        if run.stage != SEARCH:
            return self.later.get(run) or self.stopped.get(run)
        return self.runs.get(run.config_id, {}).get(run) or self.bounds.get(run.config_id, {}).get(
            run
        )

    def decide(self, row: Summary) -> None:
        """Make this its config's row."""
        self._unwritten.append(row)
        self._put(row)
        if self.confirmation and not self.confirmation.is_outdated:
            self.confirmation = self.confirmation.outdated()

    def note_confirmation(self, record: Confirmation) -> None:
        self._unwritten.append(record)
        self.confirmation = record

    def basis(self) -> str:
        policy = self.policy
        return basis_of(self.rows.values(), policy.objective, policy.baseline, policy.excluded)

    def evidence(self) -> Evidence:
        """A view, which holds until the next change."""
        policy = self.policy
        return Evidence(
            policy.objective,
            self.rows,
            _Searched(self),
            [*self.later.values()],
            self.confirmation,
            baseline=policy.baseline,
            instances=len(policy.instances) if policy.objective.aggregate else 0,
            test_instances=len(policy.test_instances),
            stopped=[*self.stopped.values()],
            excluded=policy.excluded,
        )

    def next_rep(self) -> int:
        """A repetition number that no run has had."""
        return 1 + max(self._last_rep, max(config.rep for config in self.configs.values()))

    def take_unwritten(self) -> list[Config | Summary | Confirmation]:
        """The new configs, rows and steps of confirmation since the last call, in order."""
        taken, self._unwritten = self._unwritten, []
        return taken

    def restore(self, decisions: Mapping[str, Decision]) -> None:
        """Give a row to every config that is due one, in the order of the earlier `decisions`."""
        for config_id in dict.fromkeys([*decisions, *self.runs, *self.cheap]):
            before = decisions.get(config_id)
            if before and before.standing is Standing.CAPPED and self.capped(config_id):
                self._put(self.capped_summary(config_id))
                continue
            if config_id in self.cheap and config_id not in self.runs:
                runs = self.cheap[config_id].values()
                self._put(summarise_cheap(runs, self.policy.objective, self.policy.levels))
            if config_id not in self.runs or config_id not in self.configs:
                continue
            row = self.summary(config_id)
            is_complete = self.is_complete(self.configs[config_id])
            if self.policy.race and row.instances and before and before.standing is Standing.RACED:
                is_complete = False  # it waits for the best to have met every instance too
            if (
                before
                and before.without
                and self.policy.race
                and not is_complete
                and not row.failed
            ):
                row = self._fold(
                    before.runs_among(self.runs[config_id].values())
                    or self.runs[config_id].values()
                )._replace(left_out=before.without)
                self._put(row.raced() if before.standing is Standing.RACED else row)
            elif is_complete or (before and not row.correct):
                self._put(row)
            elif before and before.standing is Standing.RACED:
                self._put(row.raced())
            elif before and before.status == "ok" and before.runs <= row.runs_done:
                # It needs more runs than it did: the old row stands until those are in.
                self._put(self._fold(before.runs_among(self.runs[config_id].values())))

    def _tally(self, run: Run) -> None:
        tally, policy = self._tallies.setdefault(run.id, _Tally()), self.policy
        tally.last_rep = max(tally.last_rep, run.rep)
        is_decisive = policy.races(run.id) or bool(run.instance) or run.outcome in FINAL_OUTCOMES
        tally.given_up |= is_decisive and not run.is_sound(policy.objective)

    def _fold(self, runs: Iterable[Run]) -> Summary:
        return summarise_runs(runs, self.policy.objective, self.policy.timeout)

    def _put(self, row: Summary) -> None:
        self.rows[row.id] = row
        refolded = self.best is not None and self.best.id == row.id
        rivals = self.rows.values() if refolded else filter(None, (self.best, row))
        allowed = (one for one in rivals if one.id not in self.policy.excluded)
        self.best = best_of(allowed, self.policy.objective)
