"""What each config is expected to give at the last level, going by the levels that it has had."""

import math
from collections.abc import Mapping

import numpy as np

from snakesweep.search.race.race import Race
from snakesweep.search.samplers.features import features_of
from snakesweep.search.samplers.sampler import Results
from snakesweep.search.standings import Standings
from snakesweep.stats.fold import summarise_runs
from snakesweep.stats.foretelling import Agreement, agreement, foretold
from snakesweep.stats.ranking import Ranking
from snakesweep.stats.two_way import Floats

#: To the search's model, a run is worth this many of those at the level below.
_WORTH = 3.0


class Outlook:
    def __init__(self, standings: Standings, races: Mapping[str, Race]) -> None:
        self._standings, self._races, self._policy = standings, races, standings.policy
        #: The race at the last level.
        self.last: Race | None = None
        self._agreements: dict[str, Agreement] = {}
        self._results: Results | None = None
        self._ranked: list[str] = []
        self._ids: dict[str, None] = {}
        self._places: dict[str, Floats] = {}
        self._excess: dict[tuple[str, str], list[float]] = {}

    def outdate(self, config_id: str) -> None:
        """The config has a new result."""
        self._results = None
        if config_id in self._standings.runs or config_id in self._standings.bounds:
            self._agreements.clear()

    def of(self, level: str) -> Agreement:
        if level not in self._agreements:
            standings, searched = self._standings, self._standings.evidence().searched
            last = [run for name in searched for run in searched[name]]
            cheap = (run for name in searched for run in standings.cheap.get(name, {}).values())
            own = (run for run in cheap if run.planned.level == level)
            self._agreements[level] = agreement(own, last, self._policy.objective)
        return self._agreements[level]

    def ranked(self, level: str | None = None) -> list[str]:
        """The configs with a result that counts, or one at this level: the most promising first."""
        self.results()
        return [name for name in self._ranked if not level or name in self._races[level].table.ids]

    def results(self) -> Results:
        """For the sampler: every config on the scale of the last level."""
        if self._results is None:
            self._results = found = self._combine()
            losses, excess = found.ranking.own, np.nan_to_num(found.excess).max(axis=1, initial=-1)
            self._ranked = [
                found.ids[place] for place in np.lexsort((losses, excess >= 0, np.isinf(losses)))
            ]
        return self._results

    def _combine(self) -> Results:
        assert self.last
        races = {level: race for level, race in self._races.items() if self.of(level).helps}
        for race in races.values():
            if race.is_stale:
                race.rank()
        steps = [*races.items(), ("", self.last)]
        known = {
            name: None
            for _, race in steps
            for name in list(race.table.ids)[: len(race.ranking.loss)]
        }
        self._ids = {name: None for name in self._ids if name in known} | known
        ids, limits = list(self._ids), len(self._policy.objective.limits)
        rows = {name: row for row, name in enumerate(ids)}
        places = (
            np.array([self._place(name) for name in ids]).reshape(len(ids), -1)
            if ids
            else np.empty((0, 1))
        )
        #: The loss, and the excess over each limit.
        figures = np.full((len(ids), 1 + limits), np.nan)
        worth, met, bounds, timed_out = (
            np.zeros(len(ids), kind) for kind in (float, np.intp, np.intp, bool)
        )
        for step, (level, race) in enumerate(steps):
            own, here = race.results(), np.full_like(figures, np.nan)
            at = [rows[name] for name in own.ids]
            here[at] = np.c_[own.ranking.own * own.ranking.scale, self._excesses(own, level)]
            worth[at], met[at], bounds[at], timed_out[at] = (
                own.ranking.worth * _WORTH**step,
                own.ranking.met,
                own.ranking.bounds,
                own.timed_out,
            )
            for column in range(1 + limits):
                figures[:, column] = foretold(figures[:, column], here[:, column], places)
        losses = np.where(np.isnan(figures[:, 0]), np.inf, figures[:, 0])
        ranking = Ranking(
            losses,
            np.zeros(len(ids)),
            losses,
            worth,
            met,
            bounds,
            0.0,
            0.0,
            self.last.ranking.by_ratio,
        )
        return Results(ids, ranking, timed_out, figures[:, 1:], np.empty((len(ids), 0)))

    def _excesses(self, results: Results, level: str) -> Floats:
        objective = self._policy.objective
        if not level or not objective.limits:
            return results.excess
        for name in results.ids:
            if (name, level) not in self._excess:
                runs = [
                    run
                    for run in self._standings.cheap[name].values()
                    if run.planned.level == level
                ]
                figures = summarise_runs(runs, objective, math.inf).figures
                self._excess[name, level] = [limit.excess(figures) for limit in objective.limits]
        return np.array([self._excess[name, level] for name in results.ids]).reshape(
            results.excess.shape
        )

    def _place(self, name: str) -> Floats:
        """A table's rows have no place in a space."""
        space = self._policy.space
        if name not in self._places and space:
            point = space.nearest_point(self._standings.configs[name].params or {})
            point = np.zeros(len(space.parameters)) if point is None else point
            features = (
                next(iter(features_of(axis, one)), None)
                for axis, one in enumerate(space.parameters)
            )
            self._places[name] = np.array(
                [f.encode(point[f.axis : f.axis + 1])[0] for f in features if f] or [0.0]
            )
        return self._places.get(name, np.zeros(1))
