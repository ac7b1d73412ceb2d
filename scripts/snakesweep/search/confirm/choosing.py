"""Choosing what to prove: the race again, among the search's best, in new runs."""

import math
import random
from collections.abc import Callable, Iterator

import numpy as np

from snakesweep.model.confirmation import Confirmation
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import CONFIRM, SEARCH, PlannedRun, passes
from snakesweep.search.confirm.blocks import hardest
from snakesweep.search.confirm.budget import MOST_FINALISTS, RUNS_EACH, Budget
from snakesweep.search.race.race import Race, halving
from snakesweep.search.stage import Context
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.distributions import t_quantile
from snakesweep.stats.fold import Summary
from snakesweep.stats.noise import pooled_noise
from snakesweep.stats.ranking import Prior

#: Finalists whose places are surer than this share, after so many runs, are not told apart further.
_SETTLED_ERROR, _SETTLED_RUNS = 0.00125, 4
#: No finalist is dropped before it has had this many runs, so that one slow run cannot decide.
_FIRST_RUNS = 3
#: A row is a finalist if chance alone would put it this far behind more often than this.
_LEAST_CHANCE = 0.005


class Choosing:
    """On instances, new runs add to the search's. On one input the search is only a prior.

    `searched` is the search's race, `guest` the id of an earlier round's incumbent, and
    `has_headroom` says whether a config can be shown to meet the limits. The baseline takes no
    part, as whoever is chosen will run against it.
    """

    def __init__(
        self,
        context: Context,
        budget: Budget,
        record: Confirmation,
        judgement: Judgement,
        searched: Race,
        guest: str | None,
        has_headroom: Callable[[str], bool],
    ) -> None:
        self._context, self._standings, self._budget = context, context.standings, budget
        self._policy, self._searched = context.standings.policy, searched
        self._objective, self._judgement = self._policy.objective, judgement
        self._race, evidence = Race(context, repeats=True), judgement.evidence
        self._first_rep = record.pick_from
        self._has_headroom = has_headroom
        self._rows = self._ranked()
        ids = [row.id for row in self._rows[:2]] or [record.leader]
        instances = (self._rows and self._rows[0].instances) or self._policy.instances
        instances = hardest([evidence.sound(n, SEARCH) for n in ids], self._objective, instances)
        self._passes = passes(instances, record.pick_from, self._policy.seed)
        self._blocks: list[tuple[str, int]] = []
        self._rng = random.Random(f"{self._policy.seed} {record.pick_from}")
        self._usable = max(budget.runs_to_choose(ids, context.spent), 0)
        self.finalists = list(record.finalists or dict.fromkeys(self._entrants(guest)))
        #: By id, how many of the blocks it has been given.
        self._given: dict[str, int] = {}
        for name in self.finalists:
            self._enter(name)
        self._rank()

    @property
    def contenders(self) -> list[str]:
        """Best first. Those with no new run yet keep their place from the search."""
        race, out = self._race, self._out()
        rows, sign = self._standings.rows, self._objective.sign
        is_known = self._standings.variation.is_exact and not self._objective.aggregate
        if is_known and all(name in rows and rows[name].correct for name in self.finalists):
            ranked = sorted(self.finalists, key=lambda name: -sign * (rows[name].estimate or 0.0))
            return [name for name in ranked if name not in out]
        unranked = [name for name in self.finalists if math.isinf(race.loss(name))]
        # Until the first block is whole, having had a run is no merit.
        is_early = unranked and max(self._given.values()) <= 1
        order = self.finalists if is_early else (*race.contenders, *unranked)
        return [name for name in order if name not in out]

    def next_run(self) -> PlannedRun | None:
        """None if no further run is of use, or can be afforded."""
        if not self._context.in_flight:
            self._rank()
        left = self._usable - sum(self._given.values())
        active, limit = self.contenders, self._budget.limit.runs
        if not limit and min((self._given[name] for name in active), default=0) >= _FIRST_RUNS:
            active = active[: halving(len(self.finalists), left / max(self._usable, 1))]
        if len(active) < 2 or self._is_settled(active):
            return None
        behind = min(self._given[name] for name in active)
        due = [name for name in active if self._given[name] == behind]
        # The winner keeps half of its runs for its own figures, and at least two.
        most = min(limit // 2, limit - 2) if limit else math.inf
        if left < len(due) or max(self._budget.made[name] for name in due) >= most:
            return None
        while behind >= len(self._blocks):
            self._blocks.append(next(self._passes))
        instance, rep = self._blocks[behind]
        run = PlannedRun(self._rng.choice(due), rep, instance, CONFIRM)
        if run in self._standings.later:  # it was made before a kill
            self._given[run.config_id] += 1
            return self.next_run()
        return run

    def give(self, run: PlannedRun) -> None:
        self._given[run.config_id] += 1
        self._race.give([run])

    def observe(self, config_id: str) -> None:
        self._race.collect(config_id)
        # Between whole blocks, a slow spell would count against those that have had it.
        counted = {self._given[n] - len(self._race.entries[n].waiting) for n in self.contenders[:2]}
        if len(counted) == 1 or self._context.slots > 1:
            self._rank(at_once=False)

    def _enter(self, name: str) -> None:
        evidence = self._judgement.evidence
        made = [run for run in evidence.runs(name, CONFIRM) if run.rep >= self._first_rep]
        earlier = evidence.sound(name, SEARCH) if self._objective.aggregate else []
        self._race.enter(name, [*earlier, *made])
        self._given[name] = len(made)

    def _rank(self, at_once: bool = True) -> None:
        race = self._race
        for name in self._out() & race.entries.keys() - race.out:
            race.remove(name)
        if race.is_due or (at_once and race.is_stale):
            race.rank(self._prior())

    def _out(self) -> set[str]:
        return self._standings.failed_later | self._context.withdrawn

    def _is_settled(self, active: list[str]) -> bool:
        fewest = min(self._given[name] for name in active)
        if self._standings.variation.is_exact:
            return fewest > 0 or all(name in self._standings.rows for name in active)
        errors = self._race.ranking.error
        places = [self._race.table.ids.get(name, len(errors)) for name in active]
        if fewest < _SETTLED_RUNS or max(places) >= len(errors):
            return False
        return bool(errors[places].max() < _SETTLED_ERROR)

    def _ranked(self) -> list[Summary]:
        """One row for each distinct program. Those that have met the most instances come first.

        Rows too near a limit are passed over, unless no other is left.
        """
        standings, out, sign = self._standings, self._out(), self._objective.sign
        rows = [row for row in standings.rows.values() if row.is_contender and row.id not in out]
        rows.sort(
            key=lambda row: (
                not row.correct,
                -len(row.instances),
                bool(row.instances) and row is not standings.best,
                -sign * self._belief(row)[0],
                row is not standings.best,
            )
        )
        programs: dict[str, Summary] = {}
        too_near: list[Summary] = []
        baseline = standings.configs.get(self._judgement.fit_baseline or "")
        for row in (row for row in rows if not self._judgement.is_out(row.id)):
            if len(programs) > MOST_FINALISTS:
                break
            program = self._context.program(standings.configs[row.id])
            if baseline and program == self._context.program(baseline):
                programs.setdefault(program, standings.rows[baseline.id])
            elif self._has_headroom(row.id):
                programs.setdefault(program, row)
            else:
                too_near.append(row)
        if too_near and all(row.id == self._policy.baseline for row in programs.values()):
            safest = min(too_near, key=lambda row: self._objective.excess(row.figures))
            at_first = [*programs.values(), safest]
            return sorted(at_first, key=lambda row: -sign * self._belief(row)[0])
        return list(programs.values())

    def _entrants(self, guest: str | None) -> Iterator[str]:
        """The best, and those that noise leaves a chance. An unfinished race has chosen already."""
        rows, standings, baseline = self._rows, self._standings, self._policy.baseline
        others = [row for row in rows if row.id != baseline]
        if others and (
            others[0] is rows[0] or len(standings.rows) == 2 or self._could_win(others[0])
        ):
            yield others[0].id
        if guest and guest not in (baseline, *self._out()) and not self._judgement.is_out(guest):
            yield guest
        if standings.variation.is_exact or not rows:
            return
        if rows[0].instances and not standings.is_complete(standings.configs[rows[0].id]):
            return
        level = [r for r in others[1:] if r.correct and len(r.instances) == len(rows[0].instances)]
        most = clamped(self._usable // RUNS_EACH, 2, MOST_FINALISTS)
        yield from (row.id for row in level[: most - 1] if self._could_win(row))
        # The first may owe its lead to luck, and the model may be wrong about the best row.
        yield from (row.id for row in level if row is rows[1])
        if (best := standings.best) and best.id != baseline and self._can_enter(best.id):
            yield best.id

    def _can_enter(self, name: str) -> bool:
        is_out = name in self._out() or self._judgement.is_out(name)
        return not is_out and self._has_headroom(name)

    def _could_win(self, row: Summary) -> bool:
        """Whether chance can have put it behind the best row."""
        best, objective = self._belief(self._rows[0])[0], self._objective
        if self._standings.variation.is_exact and len(row.instances) == len(
            self._rows[0].instances
        ):
            return False
        repeated = () if objective.aggregate else (one.values for one in self._rows)
        if not (noise := pooled_noise(repeated)) or not noise.deviation:
            return True
        quantile = t_quantile(1 - _LEAST_CHANCE, noise.freedom)
        allowance = quantile * noise.deviation * math.sqrt(2 / len(row.values))
        return objective.sign * (best - self._belief(row)[0]) <= allowance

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
        losses = -self._objective.sign * (np.log(values) if by_ratio else values)
        return Prior(losses, runs, by_ratio)
