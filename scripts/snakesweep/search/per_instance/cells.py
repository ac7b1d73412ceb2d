"""What the search has measured of each config on each instance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from snakesweep.model.run import Run
from snakesweep.search.standings import Standings
from snakesweep.stats.fold import summarise_runs
from snakesweep.stats.ranking import PAST_BOUND


class Cell(NamedTuple):
    """The runs of one config on one instance."""

    #: None if a run failed there, whatever the `penalty`, or if it misses a limit.
    value: float | None
    runs: tuple[Run, ...]
    #: Whether `value` is only a guess at a run that was stopped.
    is_bound: bool = False

    @property
    def can_win(self) -> bool:
        return self.value is not None and not self.is_bound


class Cells:
    def __init__(self, standings: Standings) -> None:
        self._standings, self._objective = standings, standings.policy.objective
        #: By instance and id.
        self._cells: dict[str, dict[str, Cell]] = {name: {} for name in standings.policy.instances}
        #: The ids that have given a wrong answer. They win nowhere.
        self.wrong: set[str] = set()
        for by_id in (standings.bounds, standings.runs):
            for runs in by_id.values():
                for run in runs.values():
                    self.add(run)

    def add(self, run: Run) -> None:
        objective, cells = self._objective, self._cells[run.instance]
        before = cells[run.id].runs if run.id in cells else ()
        runs = (*(one for one in before if one.rep != run.rep), run)
        if run.is_wrong:
            self.wrong.add(run.id)
        if bounds := [one.wall for one in runs if one.is_bound]:
            value = PAST_BOUND * max(bounds) if objective.is_time else None
            cells[run.id] = Cell(value, runs, is_bound=True)
        else:
            row = summarise_runs(runs, objective.for_fresh_runs, math.inf)
            works = row.correct and not any(one.is_penalised(objective) for one in runs)
            cells[run.id] = Cell(row.estimate if works else None, runs)

    def on(self, instance: str) -> dict[str, Cell]:
        """By id."""
        return self._cells[instance]

    def ranked(self, instance: str) -> list[str]:
        """The ids that can win there, the best first by their runs."""
        cells, sign = self.on(instance), self._objective.sign
        names = (name for name in cells if self.can_win(name, instance))
        return sorted(names, key=lambda name: -sign * (cells[name].value or 0.0))

    def best_value(self, instance: str) -> float:
        """0 if no config can win there."""
        ranked = self.ranked(instance)
        return (self.on(instance)[ranked[0]].value or 0.0) if ranked else 0.0

    def can_win(self, config_id: str, instance: str) -> bool:
        cell = self.on(instance).get(config_id)
        is_out = config_id in self.wrong or config_id in self._standings.policy.excluded
        return bool(cell and cell.can_win) and not is_out

    def repetitions(self) -> Iterator[list[float]]:
        """The values of each cell that has several."""
        for cells in self._cells.values():
            for cell in cells.values():
                if cell.can_win and len(cell.runs) > 1:
                    yield [run.value(self._objective) or 0.0 for run in cell.runs]
