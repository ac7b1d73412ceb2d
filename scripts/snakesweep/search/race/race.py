"""Who leads a race, who could still win it, and how long a run may take.

A race is over configs and blocks, where a block is an instance and a repetition. The stage that
uses it says which blocks there are.
"""

import itertools
import math
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.numbers import clamped
from snakesweep.model.plan import REPEAT, PlannedRun
from snakesweep.model.run import CAPPED, Run
from snakesweep.search.durations import SLACK
from snakesweep.search.race.speed import Speed
from snakesweep.search.samplers.sampler import Results
from snakesweep.search.stage import Context
from snakesweep.stats.fold import fold_instance
from snakesweep.stats.noise import location
from snakesweep.stats.ranking import PAST_BOUND, Prior, Ranking, Table
from snakesweep.stats.two_way import Indices

#: A config could still win within so many standard errors of the leader.
_ERRORS = 3.0
#: The ranking is worked out again once its values have grown by this share.
_REFIT, _REFIT_ON_ONE_INPUT = 1 / 32, 1 / 320
#: A run is capped at this multiple of the leader's time, or this many deviations past it.
_CAP_FACTOR, _CAP_DEVIATIONS = 2.0, 3.0
#: A run that is made again gets this many times its last cap.
_CAP_GROWTH = 4.0
#: From this many runs on, a config's value is their trimmed mean.
_TRIMMED_FROM = 5
#: However noisy the runs, a cap is at most e to this power times the leader's time.
_LARGEST_LOG = 9


@dataclass
class Entry:
    """A run counts once all given out before it have ended, so that no slow one is missed."""

    #: Both by instance.
    runs: dict[str, list[Run]] = field(default_factory=dict)
    bounds: dict[str, Run] = field(default_factory=dict)
    #: The instances of both, in the order in which they came to count.
    order: dict[str, None] = field(default_factory=dict)
    waiting: deque[PlannedRun] = field(default_factory=deque)
    #: The runs that it has been given, whether or not they count yet.
    progress: int = 0


class Race:
    """With `repeats`, a config that has met every instance can meet them again."""

    def __init__(self, context: Context, *, repeats: bool = False) -> None:
        self._context, self._standings, self._repeats = context, context.standings, repeats
        self._policy, self._objective = context.standings.policy, context.standings.policy.objective
        self.table = Table(self._objective, len(self._policy.instances))
        self.entries: dict[str, Entry] = {}
        self.ranking: Ranking = self.table.fit()
        #: Best first. `leader` is the best of those whose place is fairly sure.
        self.contenders: list[str] = []
        self.leader: str | None = None
        self.out: set[str] = set()
        #: By place in the table: for each limit, `Limit.excess`; and the values of the trade-off.
        self._figures: dict[int, tuple[list[float], list[float]]] = {}
        self._timed_out: set[int] = set()
        self._changes = 0
        self.speed: Speed | None = None
        #: An instance that keeps catching wrong answers, and the configs that had begun before that
        #: was known. Those must pass it to lead; later ones meet it early anyway.
        self._decisive, self._doubted = "", frozenset[str]()

    def follow_speed(self) -> None:
        """From now on, put all runs on the terms of the machine's present speed."""
        self.speed = Speed(self._objective)
        earlier = [run for runs in self._standings.runs.values() for run in runs.values()]
        earlier += (run for run in self._standings.later.values() if run.stage == REPEAT)
        for run in sorted(earlier, key=lambda run: run.ended):
            self.speed.add(run)

    def doubt_until_passed(self, instance: str) -> None:
        if not self._decisive:
            self._decisive, self._doubted = (
                instance,
                frozenset(filter(self._policy.races, self.entries)),
            )

    def enter(self, config_id: str, runs: Iterable[Run] = ()) -> None:
        """`runs` are those that it has had already."""
        entry = self.entries.setdefault(config_id, Entry())
        self._count(config_id, runs := list(runs))
        entry.progress += len(runs)

    def give(self, runs: Sequence[PlannedRun]) -> None:
        entry = self.entries.setdefault(runs[0].config_id, Entry())
        entry.waiting += runs
        entry.progress += len(runs)

    def collect(self, config_id: str) -> list[Run]:
        """Count what can be counted of the config's runs, and return those."""
        entry, ended = self.entries.setdefault(config_id, Entry()), []
        while entry.waiting and entry.waiting[0] not in self._context.in_flight:
            if run := self._standings.result(entry.waiting[0]):
                ended.append(run)
            elif entry.waiting[0] in self._context.given_up:
                break  # time stopped it, and those after it are the quick ones
            else:
                entry.progress -= 1
            entry.waiting.popleft()
        self._count(config_id, ended)
        self.note_speed(ended)
        return ended

    def note_speed(self, runs: Iterable[Run]) -> None:
        has_moved = [self.speed.add(run) for run in runs] if self.speed else []
        for name in self.entries.keys() - self.out if any(has_moved) else ():
            self._put(name, "")

    def remove(self, config_id: str) -> None:
        self.out.add(config_id)
        self.table.remove(config_id)
        self._changes += 1

    def forget(self, run: Run) -> None:
        """A capped run whose instance has been put off for everyone."""
        entry = self.entries[run.id]
        entry.bounds.pop(run.instance, None)
        entry.order.pop(run.instance, None)
        entry.progress -= 1
        self.table.put(run.id, run.instance, 0.0, 0)

    @property
    def is_stale(self) -> bool:
        return self._changes > 0

    @property
    def is_due(self) -> bool:
        share = _REFIT if self._objective.aggregate else _REFIT_ON_ONE_INPUT
        return self._changes > share * len(self.table)

    def rank(self, prior: Prior | None = None) -> None:
        self.ranking = ranking = self.table.fit(prior, repeats=self._repeats)
        ids, order, self._changes = list(self.table.ids), np.argsort(ranking.loss, kind="stable"), 0
        order, within = self._by_limits(order[ranking.met[order] > 0])
        if not len(order):
            self.contenders, self.leader = [], None
            return
        errors = _ERRORS * (1 + 2 / (1 + ranking.freedom))  # as Student's t widens with few runs
        if (untested := self._untested()) is not None:
            order = order[np.argsort(untested[order], kind="stable")]
            within = within if untested[within].all() else within[~untested[within]]
        candidates = within if len(within) else order[:1]
        leader = candidates[np.argmin((ranking.loss + errors * ranking.error)[candidates])]
        # A config with nothing but bounds can only turn out worse than it stands.
        has_value = ranking.bounds < ranking.met
        reach = np.where(has_value, errors * np.hypot(ranking.error, ranking.error[leader]), 0.0)
        could_win = (ranking.loss - ranking.loss[leader] <= reach) | (not len(within))
        self.contenders = [ids[index] for index in order[could_win[order]]]
        self.leader = ids[leader] if len(within) else None

    def loss(self, config_id: str) -> float:
        index = self.table.ids.get(config_id, len(self.ranking.loss))
        return float(self.ranking.loss[index]) if index < len(self.ranking.loss) else math.inf

    def belief(self, config_id: str) -> tuple[float, float] | None:
        """On one input, the value that its loss stands for, and the runs that this is worth."""
        ranking, loss = self.ranking, self.loss(config_id)
        if math.isinf(loss):
            return None
        index = self.table.ids[config_id]
        if loss == ranking.own[index] and not (self.speed and self.speed.has_changed):
            return None
        signed = -self._objective.sign * loss
        runs = (ranking.scatter / max(ranking.error[index], 1e-9)) ** 2
        return math.exp(signed) if ranking.by_ratio else signed * ranking.scale, max(
            runs, ranking.worth[index]
        )

    def is_within_limits(self, config_id: str) -> bool:
        """Whether it is expected to meet them on all instances."""
        excess = self._figures.get(self.table.ids.get(config_id, -1), ([], []))[0]
        return max(excess, default=-1) < 0

    def note_figures(self, config_id: str) -> None:
        objective = self._objective
        if (
            (objective.limits or objective.tradeoff)
            and config_id in self._standings.runs
            and config_id in self.table.ids
            and config_id not in self.out
        ):
            figures = self._standings.comparable_figures(config_id)
            excess = [limit.excess(figures) for limit in objective.limits]
            self._figures[self.table.ids[config_id]] = excess, objective.traded(figures)

    def results(self) -> Results:
        """What a sampler learns from, as of the last ranking."""
        size, objective = len(self.ranking.loss), self._objective
        excess, traded = (
            np.full((size, len(n)), np.nan) for n in (objective.limits, objective.tradeoff)
        )
        for index, figures in self._figures.items():
            if index < size and self.ranking.met[index]:
                excess[index], traded[index] = figures
        timed_out = np.zeros(size, dtype=bool)
        timed_out[[index for index in self._timed_out if index < size]] = True
        return Results(
            list(self.table.ids)[:size],
            self.ranking,
            timed_out,
            excess,
            traded * objective.traded_signs,
            untested=self._untested(),
            repeats_differ=self._standings.variation.seen,
        )

    def _untested(self) -> NDArray[np.bool_] | None:
        """For each ranked config, whether it is doubted and has yet to meet that instance."""
        if not self._decisive:
            return None
        untested = {name for name in self._doubted if self._decisive not in self.entries[name].runs}
        return np.array([name in untested for name in self.table.ids][: len(self.ranking.loss)])

    def cap(self, run: PlannedRun) -> float | None:
        """The seconds after which the config has lost to the leader, whatever it then gives."""
        if not self._policy.caps or not self._policy.races(run.config_id):
            return None
        if not self._context.wall_time_tells(run.config_id):
            return None
        own, kind = self.entries[run.config_id], self._objective.aggregate
        again = _CAP_GROWTH * own.bounds[run.instance].wall if run.instance in own.bounds else None
        theirs = (
            self.entries[self.leader].runs if self.leader and self.leader != run.config_id else {}
        )
        # A median forgives slow runs, so it gives no reason to stop any but a config's first.
        if run.instance not in theirs or (own.runs and kind in (None, "median")):
            return again
        decisive = itertools.chain(*theirs.values()) if kind == "worst" else theirs[run.instance]
        wall = max(max(one.wall, one.elapsed or 0.0) for one in decisive)
        reach = _CAP_DEVIATIONS * self.ranking.scatter if self.ranking.freedom >= 1 else 0.0
        factor = max(math.exp(min(reach, _LARGEST_LOG)), _CAP_FACTOR)
        cap = max(wall * factor, wall + SLACK)
        if kind and self.leader:
            if not self.ranking.by_ratio:
                cap += reach * statistics.fmean(map(self._value, theirs.values()))
            # What it has gained on the leader so far, it may spend now.
            shared = [instance for instance in own.runs if instance in theirs]
            gained = sum(self._value(theirs[i]) - self._value(own.runs[i]) for i in shared)
            cap += max(gained, 0)
        return max(cap, again or 0.0)

    def _count(self, config_id: str, runs: Iterable[Run]) -> None:
        entry, objective = self.entries[config_id], self._objective
        touched: dict[str, None] = {}
        for run in runs:
            if run.is_bound:
                entry.bounds[run.instance] = run
            elif run.is_sound(objective):
                entry.bounds.pop(run.instance, None)
                entry.runs.setdefault(run.instance, []).append(run)
            elif config_id not in self.out:
                self.remove(config_id)
                if run.outcome == "timeout":
                    self._timed_out.add(self.table.ids[config_id])
            touched[run.instance] = entry.order[run.instance] = None
        if config_id in self.out:
            return
        for instance in touched:
            self._put(config_id, instance)

    def _put(self, config_id: str, instance: str) -> None:
        entry, objective = self.entries[config_id], self._objective
        self._changes += 1
        if bound := entry.bounds.get(instance):
            self._put_bound(bound)
            return
        if not (runs := entry.runs.get(instance)):
            return
        values = [run.value(objective) or 0.0 for run in runs]
        is_robust = not objective.folds_runs_by_mean and objective.penalty not in values
        has_changed = self.speed is not None and self.speed.has_changed
        if self.speed and has_changed:
            values = [v * self.speed.factor(run) for v, run in zip(values, runs, strict=True)]
        found = location(values, robust=is_robust)
        is_trimmed = len(values) >= _TRIMMED_FROM or has_changed
        value = found.middle if is_trimmed else self._value(runs)
        self.table.put(config_id, instance, value, len(values), found.deviation)

    def _put_bound(self, run: Run) -> None:
        if run.outcome == CAPPED or (self._objective.is_time and self._objective.penalty is None):
            self.table.put(run.id, run.instance, PAST_BOUND * run.wall, is_bound=True)
        elif self._objective.penalty is not None:
            self.table.put(run.id, run.instance, self._objective.penalty, is_bound=True)
        else:
            self.remove(run.id)

    def _value(self, runs: list[Run]) -> float:
        if len(runs) == 1:
            return runs[0].value(self._objective) or 0.0
        return fold_instance(
            runs, self._objective.for_fresh_runs if self._repeats else self._objective
        ).value

    def _by_limits(self, order: Indices) -> tuple[Indices, Indices]:
        """Of `order`, those that go on, and those within the limits. Failing any, the nearest."""
        if not self._objective.limits or not self._figures:
            return order, order
        excess = np.array(
            [max(self._figures[i][0]) if i in self._figures else -1.0 for i in order.tolist()]
        )
        if not (excess < 0).any():
            return order[np.argsort(excess, kind="stable")[:3]], order[:0]
        return order[excess < 0], order[excess < 0]


def halving(count: int, left: float) -> int:
    """How many of `count` go on while the share `left` of the runs remains: from all, to two."""
    return math.ceil(2 * math.pow(max(count / 2, 1), clamped(left, 0.0, 1.0)))
