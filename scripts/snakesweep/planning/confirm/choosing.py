"""Choosing the winner: the race again, among the finalists, in fresh runs."""

import math
import random
from collections.abc import Iterator

import numpy as np

from snakesweep.claims.evidence import CHOOSING
from snakesweep.planning.blocks import passes
from snakesweep.planning.confirm.budget import RUNS_EACH, Budget
from snakesweep.planning.confirm.hardest import hardest
from snakesweep.planning.race.race import Race, halving
from snakesweep.planning.stage import Context
from snakesweep.records.confirmation import Confirmation
from snakesweep.records.plan import CONFIRM, SEARCH, PlannedRun
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.prior import Prior
from snakesweep.statistics.summary import Summary

_MOST_FINALISTS = 16
#: After this many have failed with no success, confirmation is taken to be impossible.
_MOST_FAILURES = 12
#: Finalists that are surely within this share of each other are not worth telling apart.
_INDIFFERENCE = 0.005
#: The machine can make a time this much worse without that showing in its repetitions: if they
#: are interleaved, and if they run back to back.
_UNSEEN = {True: 0.15, False: 0.5}
#: A contender is out once this many fresh runs, taken together, miss a limit.
_LIMIT_RUNS = 3


class Choosing:
    """On instances, fresh runs add to the search's. On one input the search is only a prior.

    `searched` is the search's race, and `guest` the id of an earlier round's incumbent.
    """

    def __init__(
        self,
        context: Context,
        budget: Budget,
        record: Confirmation,
        searched: Race,
        guest: str | None,
        spent: float,
    ) -> None:
        self._context, self._standings, self._budget = context, context.standings, budget
        self._policy, self._searched = context.standings.policy, searched
        self._objective, self._first_rep = self._policy.objective, record.pick_from
        self._race, self._evidence = Race(context, repeats=True), self._standings.evidence()
        self.finalists: list[str] = []
        self.over_limit = list(record.over_limit)
        self._rows = self._ranked()
        ids, best = [row.id for row in self._rows[:2]] or [record.leader], self._standings.best
        instances = (best and best.instances) or [""]
        instances = hardest(ids, self._evidence, instances) or instances
        self._passes = passes(instances, record.pick_from, self._policy.seed)
        self._blocks: list[tuple[str, int]] = []
        #: By id, how many of the blocks it has been given.
        self._given: dict[str, int] = {}
        self._rng = random.Random(f"{self._policy.seed} {record.pick_from}")
        total = budget.runs_left(ids, spent) + budget.made.total()
        self._kept = budget.kept(total, 1 + bool(self._policy.baseline))
        self._usable = max(total - self._kept, 0)
        for name in record.finalists or self._entrants(guest):
            self._enter(name)
        self._most = len(self.finalists)
        self._rank()

    @property
    def contenders(self) -> list[str]:
        """Best first. Those with no fresh run yet keep their place from the search."""
        race, out = self._race, self._out()
        unranked = [name for name in self.finalists if math.isinf(race.loss(name))]
        # Until the first block is whole, having had a run is no merit.
        order = self.finalists if unranked and self.blocks <= 1 else (*race.contenders, *unranked)
        return [name for name in order if name not in out]

    @property
    def blocks(self) -> int:
        return max(self._given.values(), default=0)

    def next_run(self, spent: float) -> PlannedRun | None:
        """None if no further run is of use, or can be afforded."""
        if not self._context.in_flight:
            self._rank()
        left = min(
            self._budget.runs_left(self.finalists[:4], spent) - self._kept,
            self._usable - self._budget.made.total(),
        )
        self._replace_losses(left)
        active, limit = self.contenders, self._budget.limit.runs
        if not limit and min((self._given[name] for name in active), default=0) >= 2:
            active = active[: halving(self._most, left / max(self._usable, 1))]
        if len(active) < 2 or self._is_settled(active):
            return None
        behind = min(self._given[name] for name in active)
        due = [name for name in active if self._given[name] == behind]
        if left < len(due) or (
            limit and max(self._budget.made[name] for name in due) >= limit // 2
        ):
            return None
        if self._standings.variation.is_exact and not (
            due := [
                n
                for n in due
                if not self._evidence.has_met_all(n) and behind < len(self._policy.instances)
            ]
        ):
            return None
        while behind >= len(self._blocks):
            self._blocks.append(next(self._passes))
        instance, rep = self._blocks[behind]
        run = PlannedRun(self._rng.choice(due), rep, instance, CONFIRM)
        if run in self._standings.later:  # it was made before a kill
            self._given[run.config_id] += 1
            return self.next_run(spent)
        return run

    def give(self, run: PlannedRun) -> None:
        self._given[run.config_id] += 1
        self._race.give([run])

    def observe(self, config_id: str) -> None:
        if config_id not in self._race.entries:
            return
        self._race.collect(config_id)
        if (
            self._objective.limits
            and config_id not in self.over_limit
            and self._standings.evidence().misses_limit(config_id, _LIMIT_RUNS)
        ):
            self.over_limit.append(config_id)
        # Between whole blocks, a slow spell would count against those that have had it.
        counted = {self._given[n] - len(self._race.entries[n].waiting) for n in self.contenders[:2]}
        if len(counted) == 1 or self._context.slots > 1:
            self._rank(at_once=False)

    def _rank(self, at_once: bool = True) -> None:
        race = self._race
        for name in self._out() & race.entries.keys() - race.out:
            race.remove(name)
        if race.is_due or (at_once and race.is_stale):
            race.rank(self._prior(), False)

    def _enter(self, name: str) -> None:
        self.finalists.append(name)
        fresh = self._evidence.runs(name, CHOOSING)
        searched = self._evidence.sound(name, SEARCH) if self._objective.aggregate else []
        self._race.enter(name, [*searched, *fresh])
        self._given[name] = len(fresh)

    def _out(self) -> set[str]:
        return self._standings.failed_later | self._context.withdrawn | set(self.over_limit)

    def _is_settled(self, active: list[str]) -> bool:
        ranking = self._race.ranking
        places = [self._race.table.ids.get(name, -1) for name in active]
        if min(self._given[name] for name in active) < 4 or not 0 <= min(places) <= max(
            places
        ) < len(ranking.error):
            return False
        return bool(4 * ranking.error[places].max() < _INDIFFERENCE)

    def _replace_losses(self, left: int) -> None:
        """The next best joins if none is left, or the leader has done worse than it surely can."""
        contenders, out = self.contenders, self._out()
        if not contenders and _MOST_FAILURES <= len(out & set(self.finalists)) == len(
            self.finalists
        ):
            return
        if contenders and (
            self._objective.aggregate
            or left < 2 * self.blocks
            or self._given[contenders[0]] < 2
            or self._context.in_flight
        ):
            return
        if not (
            row := next(
                (r for r in self._rows if r.id not in self.finalists and r.id not in out), None
            )
        ):
            return
        if contenders:
            runs = self._race.entries[contenders[0]].runs.get("", [])
            best = max(
                (self._objective.sign * (run.value(self._objective) or 0.0) for run in runs),
                default=math.inf,
            )
            if not row.correct or self._objective.sign * self._belief(row)[
                0
            ] - best <= self._allowance(row):
                return
        self._enter(row.id)
        self._rank()

    def _ranked(self) -> list[Summary]:
        """One row for each distinct program. Those that have met the most come first."""
        rows = [
            row
            for row in self._standings.rows.values()
            if row.is_contender and row.id not in self._out()
        ]
        sign, best = self._objective.sign, self._standings.best
        rows.sort(
            key=lambda r: (
                not r.correct,
                -len(r.instances),
                r is not best,
                -sign * self._belief(r)[0],
            )
        )
        programs: dict[str, Summary] = {}
        for row in rows[: 8 * _MOST_FINALISTS]:
            programs.setdefault(self._context.program(self._standings.configs[row.id]), row)
        return list(programs.values())

    def _entrants(self, guest: str | None) -> Iterator[str]:
        """The best, and those that noise leaves a chance. An unfinished race has chosen already."""
        rows, standings = self._rows, self._standings
        yield from (row.id for row in rows[:1])
        if guest and guest not in self._out() and guest not in [row.id for row in rows[:1]]:
            yield guest
        if (
            standings.variation.is_exact
            or not rows
            or (not standings.is_complete(standings.configs[rows[0].id]) and rows[0].instances)
        ):
            return
        most = min(max(self._usable // RUNS_EACH, 2), _MOST_FINALISTS)
        level = [
            row
            for row in rows[1:]
            if row.correct and len(row.instances) == len(rows[0].instances) and row.id != guest
        ]
        yield from (
            row.id
            for place, row in enumerate(level[: most - 1])
            if not place or self._could_win(row)
        )

    def _could_win(self, row: Summary) -> bool:
        best, objective = self._rows[0].estimate or 0.0, self._objective
        busy = _UNSEEN[self._policy.interleaved] * abs(best) * objective.uses_time
        allowance = self._allowance(row)
        return not allowance or objective.sign * (best - self._belief(row)[0]) <= max(
            allowance, busy
        )

    def _allowance(self, row: Summary) -> float:
        """How far apart chance can put two rows like this one; 0 if that is not known."""
        noise = self._evidence.noise
        if not noise or not noise.deviation:
            return 0.0
        return t_quantile(0.995, noise.freedom) * noise.deviation * math.sqrt(2 / len(row.values))

    def _belief(self, row: Summary) -> tuple[float, float]:
        """Its value by the search and its model, and the runs that this is worth."""
        if self._objective.aggregate or self._standings.variation.is_steady:
            return row.estimate or 0.0, len(row.values)
        own = row.estimate or 0.0
        if self._objective.is_time and self._objective.penalty not in row.values and row.values:
            own = sorted(row.values)[(len(row.values) - 1) // 3]  # a busy spell may cover half
        value, runs = self._searched.belief(row.id) or (own, len(row.values))
        # A model takes a rugged program for a noisy one, so it needs repetitions to bear it out.
        return value if self._standings.variation.seen else value / 2 + own / 2, runs

    def _prior(self) -> Prior | None:
        if self._objective.aggregate:
            return None
        rows = self._standings.rows
        found = [
            self._belief(rows[name]) if name in rows else (1.0, 0.0)
            for name in self._race.table.ids
        ]
        values, runs = np.reshape(found, (-1, 2)).T
        by_ratio = self._objective.uses_time and bool((values > 0).all())
        return Prior(
            -self._objective.sign * (np.log(values) if by_ratio else values), runs, by_ratio
        )
