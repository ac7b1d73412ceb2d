"""The rows that follow from the search's race."""

from snakesweep.model.plan import Standing
from snakesweep.model.run import CAPPED
from snakesweep.search.race.race import Race
from snakesweep.search.standings import Standings
from snakesweep.stats.fold import Summary


class Rows:
    """Gives each raced config its row. One that ran on fewer instances than the best: `raced`."""

    def __init__(self, standings: Standings, race: Race) -> None:
        self._standings, self._race = standings, race
        self._on_instances = bool(standings.policy.objective.aggregate)
        #: The ids whose row lags behind their runs.
        self.undecided: dict[str, None] = {}

    def update(self, *, is_final: bool = False) -> None:
        """A contender's row waits until it has all its runs, or there will be no more."""
        standings, going_on = self._standings, set(self._race.contenders)
        if self._on_instances:
            self._choose_best()
        for name in list(self.undecided):
            is_waiting = name in going_on or name in standings.policy.exempt
            if is_final or name in self._race.out or not is_waiting or self._is_complete(name):
                self._decide(name, standings.best and standings.best.id)

    def _choose_best(self) -> None:
        """No challenger replaces the best on fewer instances, or while a run of it is a bound."""
        standings, race = self._standings, self._race
        best = standings.best.id if standings.best else None
        if best and best in race.entries and (best in race.out or not self._is_within(best)):
            self._decide(best, None)
            best = standings.best.id if standings.best else None
        bar = len(standings.best.instances) if standings.best else 1
        rivals = (
            n for n, entry in race.entries.items() if len(entry.runs) >= bar and n not in race.out
        )
        for name in sorted(rivals, key=race.loss):
            if name == best:
                if name in self.undecided:
                    self._decide(name, name)
                return
            if self._can_take_over(name, bar):
                correct = [row.id for row in standings.rows.values() if row.correct]
                for other in filter(race.entries.__contains__, correct):
                    self._decide(other, name)
                self._decide(name, name)
                return

    def _can_take_over(self, config_id: str, instances: int) -> bool:
        """Whether it has results on so many instances, none a bound, and meets the limits."""
        if self._race.entries[config_id].bounds or not (row := self._row(config_id)):
            return False
        return len(row.instances) >= instances and self._is_within(config_id)

    def _decide(self, config_id: str, best: str | None) -> None:
        standings, entry = self._standings, self._race.entries[config_id]
        self.undecided.pop(config_id, None)
        if standings.given_up(config_id):
            row: Summary | None = standings.summary(config_id)
        elif config_id != best and any(run.outcome == CAPPED for run in entry.bounds.values()):
            row = standings.capped_summary(config_id)
        elif self._on_instances:
            row = self._row_on_instances(config_id, best)
        else:
            row = self._row_on_one_input(config_id)
        if row and row != standings.rows.get(config_id):
            standings.decide(row)

    def _row_on_one_input(self, config_id: str) -> Summary | None:
        standings = self._standings
        if config_id not in standings.runs or self._is_complete(config_id):
            return standings.summary(config_id) if config_id in standings.runs else None
        old = standings.rows.get(config_id)
        # A row that a higher `rep` has outdated stands until the further runs are in.
        if config_id in standings.policy.exempt or (
            old and old.correct and config_id in self._race.contenders
        ):
            return None
        return standings.summary(config_id).raced()

    def _row_on_instances(self, config_id: str, best: str | None) -> Summary | None:
        row = self._row(config_id)
        if not row or (config_id == best and self._is_within(config_id)):
            return row
        if (
            best
            and best != config_id
            and best in self._race.entries
            and all(map(self._is_complete, (config_id, best)))
        ):
            return row
        if (
            config_id == self._standings.policy.baseline
            and best
            and best in self._race.entries
            and (theirs := self._row(best))
        ):
            return self._row(config_id, among=set(theirs.instances))
        if not self._is_complete(config_id) and row.standing is Standing.IN and row.outcome != "ok":
            return row  # nothing but penalties so far
        return row.raced()

    def _row(self, config_id: str, among: set[str] | None = None) -> Summary | None:
        """Of the instances that count, and that came before any run that was stopped."""
        standings, entry = self._standings, self._race.entries[config_id]
        if config_id not in standings.runs:
            return None
        if not entry.waiting and not entry.bounds and (among is None or among >= entry.runs.keys()):
            return standings.summary(config_id)
        counted, unfinished = set(), {run.instance for run in entry.waiting}
        for name in entry.order:
            if name in entry.bounds:
                break
            if name in entry.runs and name not in unfinished and (among is None or name in among):
                counted.add(name)
        return standings.summary_on(config_id, counted)

    def _is_complete(self, config_id: str) -> bool:
        standings = self._standings
        return (
            standings.is_complete(standings.configs[config_id])
            and not self._race.entries[config_id].waiting
        )

    def _is_within(self, config_id: str) -> bool:
        """Whether it meets the limits on its own instances, and is expected to on the others."""
        row = self._row(config_id)
        return bool(row and row.correct) and self._race.is_within_limits(config_id)
