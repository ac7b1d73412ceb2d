"""Where a round's runs and decisions go. This one keeps them in memory; `RoundWriter` on disk."""

import copy
from collections.abc import Iterator

from snakesweep.drivers.round.opening import describe_round
from snakesweep.drivers.round.resume import Resumption
from snakesweep.model.config import Config
from snakesweep.model.goal_check import GoalCheck
from snakesweep.model.run import Run
from snakesweep.report.console import Console
from snakesweep.settings.model import Settings
from snakesweep.stats.suite import SuiteFigures
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData

#: This many of a table's faulty rows get a warning each.
COMPLAINTS_SHOWN = 5
#: A #TUNE line is written for us, in seconds, and may well give a simulated time of up to this.
_LONGEST_SIMULATED = 600
#: A reported time is doubted once it is this many times the run's own.
_TOO_LONG = 20


class FigureWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._objective = settings, settings.objective
        self._has_doubted = False

    def doubts(self, run: Run) -> Iterator[str]:
        if run.measured(self._objective) is None or not self._objective.needs_time:
            return
        recipe, elapsed = self._settings.recipe, run.elapsed or 0.0
        least = 1.0
        if recipe.measure["kind"] == "tune-line":
            least = min(self._settings.timeout, _LONGEST_SIMULATED)
        has_unit = "unit" in recipe.measure or "unit" in recipe.measure.get("keys_at", ())
        if recipe.is_study or has_unit or self._has_doubted:
            return
        if elapsed > max(_TOO_LONG * run.wall, least):
            self._has_doubted = True
            yield (
                f"id {run.id} reported {elapsed:g} s, but its wall time was {run.wall:.3g} s. If "
                "the figure is not in seconds, give its 'unit' in 'measure', as in unit: ns"
            )
        if not elapsed and run.instance:
            self._has_doubted = True
            yield (
                f"id {run.id} reported a time of 0 on {run.instance}. If it skipped the work, "
                "'check' or require: [worst(elapsed) > 0] would rule it out"
            )


class Journal:
    def __init__(self, found: Resumption, console: Console) -> None:
        self._goal = GoalCheck(found.settings.objective)
        self._suite = SuiteFigures(found.settings.objective)
        for run in self._suite.of_all(found.scan.runs):
            self._goal.add(run)
        self.round, self.standings = found.round, found.standings()
        self.info = describe_round(found)
        self._objective, self._console = found.settings.objective, console
        self._warned: set[str] = set()
        self._figures = FigureWatch(found.settings)

    def earlier_incumbent(self) -> Json | None:
        """The best of all rounds so far, from which a search starts."""
        return None

    def earlier_config(self) -> Config | None:
        """An earlier round's incumbent, if this round can run it."""
        return None

    def add_run(self, run: Run) -> None:
        """The standings have it already."""

    def comparable(self, run: Run) -> Run:
        """A new run, with its figures in the round's units, and of the round's benchmarks.

        Raises SweepError if it shows that the round cannot go on with its goal.
        """
        run = self._suite.of(run.in_units(self.info.units))
        self._goal.add(run)
        for doubt in self._figures.doubts(run):
            self.warn(doubt)
        return run._replace(detail=run.why_unreadable(self._objective) or run.detail)

    def write_decisions(self) -> None:
        """Record the configs that planning has added, and what it has decided."""
        self.standings.take_unwritten()

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._console.warn(text)

    def finish(self, status: str) -> None:
        self.info.status = status

    def data(self) -> RoundData:
        """A copy that another thread may read."""
        standings, info = self.standings, copy.copy(self.info)
        runs = {name: own for name, own in standings.evidence().searched.items() if own}
        configs, rows = dict(standings.configs), dict(standings.rows)
        later, record = tuple(standings.later.values()), standings.confirmation
        status = info.status or "running"
        return RoundData(
            self.round,
            info,
            self._objective,
            status,
            configs,
            rows,
            runs,
            later,
            record,
            (),
            [*standings.stopped.values()],
            {name: [*own.values()] for name, own in standings.cheap.items()},
        )
