"""Simplifying the leader: taking back as many of its changes from the baseline as its gain allows.

Each candidate lacks a group of changes, and races the fuller config. The search's model says which
changes to try together. A group that costs too much is halved, down to single changes.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from snakesweep.model.confirmation import Simplification
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import CONFIRM, SEARCH, SIMPLIFY, PlannedRun, passes
from snakesweep.model.space.differences import Changes
from snakesweep.model.space.sampling import key
from snakesweep.search.confirm.variants import config_with
from snakesweep.search.race.race import Race
from snakesweep.search.stage import Context
from snakesweep.stats.equal_terms import scaled_figures
from snakesweep.stats.fold import summarise_runs

#: The share of the gain that may be given up.
GIVEN_UP = 0.05
#: A candidate gets up to this many blocks, and is judged once it is this many errors from the line.
_MOST_BLOCKS, _ERRORS = 8, 2.0
#: The fuller config gets this many more blocks than any candidate: all are compared with it.
_LEAD = 2
#: On instances, a candidate gets up to this many blocks, so many at a time.
_MOST_BLOCKS_ON_INSTANCES, _INSTANCES_AT_ONCE = 32, 4
#: Where changes are as easy to ship as none, only this part of `GIVEN_UP` may go.
_STRICT_PART = 1 / 5


class _Candidate(NamedTuple):
    id: str
    group: tuple[str, ...]
    #: The config that it was made from.
    parent: str


class Simplifying:
    """`state` is what a kill must not lose. Losses here are shares of the fuller config's value."""

    def __init__(self, context: Context, state: Simplification, searched: Race) -> None:
        self._context = context
        self._standings = context.standings
        self._searched = searched
        self.state = state
        policy, configs = self._standings.policy, self._standings.configs
        assert policy.simplify and policy.baseline
        self._policy, self._making = policy, policy.simplify
        self._baseline, self._fuller = (
            configs[name].params or {} for name in (policy.baseline, state.fuller)
        )
        self._changes = Changes(policy.space, self._baseline, self._fuller)
        self._race, self._given = Race(context, repeats=True), dict[str, int]()
        self._passes = passes(policy.instances, state.first_rep, policy.seed)
        self._blocks: list[tuple[str, int]] = []
        self._racing: list[_Candidate] = []
        self._expected: dict[str, tuple[float, float]] | None = None
        self._groups: deque[tuple[str, ...]] | None = None
        evidence = self._standings.evidence()
        sides = [evidence.sound(name, SEARCH, CONFIRM) for name in (state.fuller, policy.baseline)]
        shared = {run.instance for run in sides[0]} & {run.instance for run in sides[1]}
        rows = [
            summarise_runs((r for r in runs if r.instance in shared), policy.objective, 0.0)
            for runs in (sides if shared else ())
        ]
        own, other = [row.estimate or 0.0 for row in rows] or [1.0, 1.0]
        self._size = abs(own) or abs(other) or 1.0
        gain = policy.objective.sign * (own - other) / self._size
        if self._making.is_strict:
            gain = _STRICT_PART * min(gain, abs(own) / self._size)
        self._allowed = GIVEN_UP * gain
        self._enter(state.fuller)

    def computation(self) -> Callable[[], None] | None:
        """The slow work that must come first."""
        if self._expected is not None:
            return None
        space = self._policy.space
        results = self._searched.results()
        configs = dict(self._standings.configs)
        scale = 1.0 if results.ranking.by_ratio or self._policy.objective.aggregate else self._size

        def fit() -> None:
            from snakesweep.search.samplers.change_values import expected_worth

            found = (
                expected_worth(
                    space, results, configs, self._baseline, self._fuller, self._changes.names
                )
                if space
                else {}
            )
            self._expected = {
                name: (mean / scale, deviation / scale) for name, (mean, deviation) in found.items()
            }

        return fit

    def runs(self, left: int) -> Iterator[PlannedRun]:
        """The runs to make now, of the `left` that it can afford. None once it has done."""
        while self._allowed > 0:
            for run in self._due():
                if left <= 0:
                    return
                left -= 1
                yield run
            if self._context.in_flight or not self._step(left):
                return

    def give(self, run: PlannedRun) -> None:
        self._given[run.config_id] += 1
        self._race.give([run])

    def observe(self, config_id: str) -> None:
        if config_id in self._race.entries:
            self._race.collect(config_id)

    def result(self) -> Simplification:
        """The simple config stands, unless the fuller one is shown to be better by too much."""
        state = self.state
        is_whole = self._allowed <= 0 or not (self._groups or self._racing or self._groups is None)
        if state.simple != state.fuller and state.simple in self._race.table.ids:
            self._race.rank()
            loss, error = self._behind(state.simple)
            if loss - _ERRORS * error > self._allowed * (1 + 1e-9):
                state = state._replace(simple=state.fuller, needed=())
        return state._replace(done=True, cut_short=not is_whole)

    def _due(self) -> Iterator[PlannedRun]:
        """The fuller config's come first, so that every candidate has something to meet."""
        if not self._racing:
            return
        for name, wanted in self._wanted.items():
            while (
                self._given[name] < wanted
                and name not in self._race.out
                and name not in self._context.withdrawn
            ):
                while self._given[name] >= len(self._blocks):
                    self._blocks.append(next(self._passes))
                instance, rep = self._blocks[before := self._given[name]]
                yield PlannedRun(name, rep, instance, SIMPLIFY)
                if self._given[name] == before:  # it was not admitted
                    return

    def _step(self, left: int) -> bool:
        """Judge the candidates whose runs are in, and plan further runs, if there are any."""
        if self._groups is None:
            self._groups = self._first_groups()
        self._race.rank()
        is_exact = self._standings.variation.is_exact
        # Each open question gets its share of the runs that are left.
        share = left // (len(self._groups) + len(self._racing) + 1)
        on_instances = bool(self._policy.objective.aggregate)
        most = clamped(share, 1, _MOST_BLOCKS_ON_INSTANCES if on_instances else _MOST_BLOCKS)
        verdicts = [self._verdict(one, most) for one in self._racing]
        if None not in verdicts:
            self._apply(verdicts)
            self._racing = list(
                itertools.islice(self._candidates(), max(self._context.slots // 2, 1))
            )
            verdicts = [None] * len(self._racing)
        to_fill_slots = math.ceil(self._context.slots / max(len(self._racing), 1) / 2)
        step = max(to_fill_slots, min(len(self._policy.instances), _INSTANCES_AT_ONCE))
        if is_exact and not on_instances:
            step = 1
        wanted = {
            one.id: self._given[one.id] + step
            for one, verdict in zip(self._racing, verdicts, strict=True)
            if verdict is None
        }
        lead = 0 if is_exact else _LEAD
        self._wanted = {self.state.fuller: max(wanted.values(), default=0) + lead, **wanted}
        is_affordable = left > self._wanted[self.state.fuller] - self._given[self.state.fuller]
        return (
            bool(wanted) and left > 0 and is_affordable and self.state.fuller not in self._race.out
        )

    def _first_groups(self) -> deque[tuple[str, ...]]:
        """All that should cost little, together. Then each of the rest, the cheapest first."""
        expected = self._expected or {}
        open_ = set(self._kept()) - set(self.state.needed)
        names = sorted(
            (name for name in self._changes.names if name in open_),
            key=lambda name: expected.get(name, (0.0,))[0],
        )
        self.state = self.state._replace(ranked=self.state.ranked or tuple(names[::-1]))
        costs = itertools.accumulate(max(expected.get(name, (0.0,))[0], 0) for name in names)
        cheap = min(sum(cost <= self._allowed / 2 for cost in costs), len(self._kept()) - 1)
        groups = deque[tuple[str, ...]]((name,) for name in names[cheap:])
        if cheap:
            groups.appendleft(tuple(names[:cheap]))
        return groups

    def _kept(self) -> list[str]:
        own = self._standings.configs[self.state.simple].params or {}
        return [name for name in self._changes.names if own.get(name) == self._fuller[name]]

    def _candidates(self) -> Iterator[_Candidate]:
        assert self._groups is not None
        while self._groups:
            kept = self._kept()
            group = tuple(name for name in self._groups.popleft() if name in kept)
            params = self._changes.keeping([name for name in kept if name not in group])
            if group and params and key(params) != key(self._baseline):
                name = config_with(self._standings, params)
                assert name
                self._enter(name)
                yield _Candidate(name, group, self.state.simple)
            elif group[1:]:
                self._halve(group)

    def _enter(self, name: str) -> None:
        if name not in self._given:
            runs = [
                run
                for run in self._standings.evidence().runs(name, SIMPLIFY)
                if run.rep >= self.state.first_rep
            ]
            self._race.enter(name, runs)
            self._given[name] = len(runs)

    def _verdict(self, candidate: _Candidate, most: int) -> bool | None:
        """Whether it may take the place of its parent. None while more runs may tell."""
        race, objective, runs = self._race, self._policy.objective, self._given[candidate.id]
        if candidate.id in race.out or candidate.id in self._context.withdrawn:
            return False
        if not runs or math.isinf(race.loss(candidate.id)):
            return None if runs < most else False
        if objective.limits and self._misses_limits(candidate.id):
            return False
        loss, error = self._behind(candidate.id)
        if error and self._expected:
            lost = [
                self._expected[n]
                for n in self._changes.names
                if n in candidate.group or n not in self._kept()
            ]
            guess = sum(max(mean, 0) for mean, _ in lost)
            doubt = sum(deviation**2 + mean**2 / 4 for mean, deviation in lost) + self._allowed**2
            loss = (loss * doubt + guess * error**2) / (doubt + error**2)
            error = (doubt * error**2 / (doubt + error**2)) ** 0.5
        if abs(loss - self._allowed) < _ERRORS * error and runs < most:
            return None
        if self._making.is_strict:
            loss += _ERRORS * error
        return loss <= self._allowed * (1 + 1e-9)

    def _misses_limits(self, name: str) -> bool:
        """On the instances that the fuller config has met."""
        objective, runs = self._policy.objective, self._standings.evidence().sound(name, SIMPLIFY)
        own, fuller = (
            summarise_runs(runs, objective, 0.0),
            self._standings.rows.get(self.state.fuller),
        )
        return bool(objective.missed(scaled_figures(own, fuller, objective)))

    def _behind(self, name: str) -> tuple[float, float]:
        """Behind the fuller config, and the error of that."""
        race, fuller = self._race, self.state.fuller
        ranking, places = race.ranking, [race.table.ids[one] for one in (name, fuller)]
        unit = (
            1.0
            if ranking.by_ratio or self._policy.objective.aggregate
            else ranking.scale / self._size
        )
        gap, sign = (race.loss(name) - race.loss(fuller)) * unit, self._policy.objective.sign
        error = math.hypot(*ranking.error[places]) * unit
        if not self._policy.objective.aggregate and not self._standings.variation.seen:
            error = 0.0
        return -sign * math.expm1(min(-sign * gap, 50)) if ranking.by_ratio else gap, error

    def _apply(self, verdicts: list[bool | None]) -> None:
        """One candidate can take the parent's place. Others that passed are tried again on it."""
        assert self._groups is not None
        passed = [one for one, verdict in zip(self._racing, verdicts, strict=True) if verdict]
        for one in (one for one in reversed(self._racing) if one not in passed):
            if one.group[1:]:
                self._halve(one.group)
            else:
                self.state = self.state._replace(needed=(*self.state.needed, one.group[0]))
        if passed:
            self.state = self.state._replace(simple=passed[0].id)
        if passed[1:]:
            self._groups.appendleft(tuple(name for one in passed[1:] for name in one.group))

    def _halve(self, group: tuple[str, ...]) -> None:
        assert self._groups is not None
        self._groups.extendleft([group[len(group) // 2 :], group[: len(group) // 2]])
