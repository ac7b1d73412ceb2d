"""Who leads a race over instances, who could still win it, and the rows that follow."""

import math
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from snakesweep.planning.instance_order import InstanceOrder
from snakesweep.planning.stage import Context
from snakesweep.records.plan import PlannedRun
from snakesweep.records.run import CAPPED
from snakesweep.records.standing import Standing
from snakesweep.statistics.instances import Effects, InstanceModel
from snakesweep.statistics.summary import fold_instance

Indices = NDArray[np.intp]

#: A config could still win while it is within this many standard errors of the leader: with a
#: deadline, and without.
_ERRORS = {True: 2.5, False: 3.5}
#: Until the scatter has this many degrees of freedom, this many configs go on in any case.
_FREEDOM, _FEWEST = 8, 3
#: That is, unless the logarithm of their value is this far behind the leader's.
_HOPELESS = 2.3
#: A config may yet meet a limit that it misses by this share, over the root of its instances.
_LIMIT_DOUBT = 0.5
#: A capped run is taken to last this multiple of its cap.
_PAST_CAP = 1.2
#: A large model is fitted again once it has grown by this share.
_REFIT = 0.004
#: One instance can mislead, so a loser is looked at again until it has met this many.
_SECOND_LOOKS = 4
_FAR = 0.25


class InstanceRanking:
    def __init__(self, context: Context, order: InstanceOrder, tried: Iterable[str]) -> None:
        self._context, self._standings, self._order = context, context.standings, order
        self._policy = context.standings.policy
        self._model = InstanceModel(self._policy.objective, len(self._policy.instances))
        self.effects: Effects | None = None
        self._fitted_at = 0
        self._contenders: list[str] = []
        self._out: set[str] = set()
        #: Under `require`, by how much each config is expected to miss it on all instances.
        self._excess: dict[str, float] = {}
        self._scaled_to = 0
        #: The ids whose row lags behind their runs.
        self._undecided: dict[str, None] = {}
        for config_id in tried:
            runs = (*self._standings.runs.get(config_id, ()), *self._standings.capped)
            self._note(config_id, {run.instance for run in runs if run.config_id == config_id})
            row = self._standings.rows.get(config_id)
            if row and (row.standing is Standing.CAPPED or self._is_current(config_id)):
                self._undecided.pop(config_id, None)
        self._fit()

    def knows(self, config_id: str) -> bool:
        return config_id in self._model.ids or config_id in self._out

    def contenders(self) -> list[str]:
        """Best first."""
        return [name for name in self._contenders if name not in self._context.withdrawn]

    def barely_seen(self) -> list[str]:
        """The configs that have lost on very few instances, the closest first."""
        if not (effects := self.effects):
            return []
        few = np.flatnonzero(
            (effects.met > 0) & (effects.met < min(_SECOND_LOOKS, len(self._policy.instances)))
        )
        ids, skipped = list(self._model.ids), {*self._contenders, *self._context.withdrawn}
        ranked = few[np.argsort(effects.loss[few])]
        return [ids[index] for index in ranked if ids[index] not in skipped]

    def met(self, config_id: str) -> int:
        """Instances, those on which it was capped included."""
        return int(self.effects.met[self._model.ids[config_id]]) if self.effects else 0

    def least_like_the_best(self, but: Collection[str]) -> str | None:
        """By the number of parameters that differ, and then by how far behind it is."""
        configs, best = self._standings.configs, self._standings.best
        losses = {name: loss for name, loss in self.losses().items() if name not in but}

        def traits(name: str) -> set[object]:
            config = configs[name]
            return set(config.params.items() if config.params else enumerate(config.args.split()))

        theirs = traits(best.id) if best else set()
        return max(losses, key=lambda n: (len(traits(n) - theirs), losses[n]), default=None)

    def is_far_behind(self, config_id: str) -> bool:
        losses = self.losses()
        return losses.get(config_id, math.inf) > min(losses.values(), default=0) + _FAR

    def losses(self) -> dict[str, float]:
        losses = self.effects.loss.tolist() if self.effects else []
        return {
            n: loss for n, loss in zip(self._model.ids, losses, strict=False) if n not in self._out
        }

    def update(self, config_id: str, instances: Iterable[str]) -> None:
        """Take in a config's runs on these instances."""
        self._note(config_id, instances)
        is_new = not self.effects or len(self.effects.loss) < len(self._model.ids)
        is_done = self._standings.is_complete(self._standings.configs[config_id])
        if (
            is_new
            or is_done
            or len(self._model) >= (1 + _REFIT) * self._fitted_at
            or (
                len(self._model) < 1 / _REFIT
                or config_id not in self._contenders
                or any(run.config_id == config_id for run in self._standings.capped)
            )
        ):
            self._fit()
            self._choose_best()
            for name in self._undecided.keys() - self._contenders:
                self._decide(name)

    def has_undecided(self) -> bool:
        return bool(self._undecided)

    def decide_all(self) -> None:
        if self._undecided:
            self._fit()
            self._choose_best()
            for name in list(self._undecided):
                self._decide(name)

    def _note(self, config_id: str, instances: Iterable[str]) -> None:
        standings, objective = self._standings, self._policy.objective
        if standings.given_up(config_id):
            self._out.add(config_id)
            self._model.remove(config_id)
            self._undecided[config_id] = None
            return
        reps = range(1, standings.configs[config_id].rep + 1)
        for instance in (name for name in instances if name in self._order.met):
            found = (standings.result(PlannedRun(config_id, rep, instance)) for rep in reps)
            runs = [run for run in found if run]
            capped = [run.wall for run in runs if run.outcome == CAPPED]
            if runs:
                value = _PAST_CAP * max(capped) if capped else fold_instance(runs, objective).value
                self._model.put(config_id, instance, value)
                self._undecided[config_id] = None
        if objective.limits and config_id in standings.runs:
            self._note_excess(config_id)

    def _note_excess(self, config_id: str) -> None:
        figures = self._standings.comparable_figures(config_id)
        self._excess[config_id] = self._policy.objective.excess(figures)

    def _fit(self) -> None:
        self.effects, self._fitted_at = (effects := self._model.fit()), len(self._model)
        ids = list(self._model.ids)
        order = np.argsort(effects.loss, kind="stable")
        order = order[effects.met[order] > 0]
        if not len(order):
            self._contenders = []
            return
        has_deadline = self._context.deadline.elapse is not None
        errors = _ERRORS[has_deadline] * (1 + 2 / (1 + effects.freedom))
        order, within = self._by_limits(order, effects)
        leader = within[np.argmin((effects.loss + errors * effects.error)[within])]
        reach = errors * np.hypot(effects.error, effects.error[leader])
        could_win = effects.loss - effects.loss[leader] <= reach
        is_hopeless = effects.by_ratio & (effects.loss - effects.loss[leader] > _HOPELESS)
        could_win[order[:_FEWEST]] |= (effects.freedom < _FREEDOM) & ~is_hopeless[order[:_FEWEST]]
        self._contenders = [ids[index] for index in order if could_win[index]]
        if not has_deadline:  # there is time for the configs that are never raced
            exempt = self._policy.exempt & self._model.ids.keys()
            self._contenders += sorted(exempt - self._out - set(self._contenders))

    def _by_limits(self, order: Indices, effects: Effects) -> tuple[Indices, Indices]:
        """Of `order`, those that may yet meet the limits, and those of them that may lead."""
        if not self._excess:
            return order, order
        # Each config's figures are scaled to those of the one that is furthest ahead.
        widest, total = int(effects.met.max()), len(self._policy.instances)
        if widest > self._scaled_to and widest >= min(1.25 * self._scaled_to, total):
            self._scaled_to = widest
            for name in self._excess:
                self._note_excess(name)
        excess = np.array([self._excess.get(name, 0.0) for name in self._model.ids])[order]
        if not (excess < 0).any():
            closest = order[np.argsort(excess, kind="stable")[:_FEWEST]]
            return closest, closest[:1]
        is_near = (excess >= 0) & (excess < _LIMIT_DOUBT / np.sqrt(effects.met[order]))
        return np.concatenate([order[excess < 0], order[is_near]]), order[excess < 0]

    def _choose_best(self) -> None:
        """No challenger replaces the best on fewer instances, or while a run of it is capped."""
        standings, effects = self._standings, self.effects
        assert effects
        if standings.best and not self._is_within(standings.best.id):
            self._decide(standings.best.id)  # further instances have put it over a limit
        best = standings.best.id if standings.best and standings.best.id not in self._out else None
        bar = len(standings.best.instances) if standings.best and best else 0
        eligible = (
            name
            for name, index in sorted(self._model.ids.items(), key=lambda e: effects.loss[e[1]])
            if name == best
            or (
                effects.met[index] >= max(bar, 1)
                and not self._is_capped(name)
                and len((row := standings.summary(name)).instances) >= bar
                and row.correct
                and self._is_within(name)
            )
        )
        if (chosen := next(eligible, None)) is None:
            return
        for name in (
            [row.id for row in standings.rows.values() if row.correct] if chosen != best else ()
        ):
            self._decide(name, best=chosen)
        if chosen != best or chosen in self._undecided:
            self._decide(chosen, best=chosen)

    def _decide(self, config_id: str, best: str | None = None) -> None:
        standings = self._standings
        best = best or (standings.best.id if standings.best else config_id)
        self._undecided.pop(config_id, None)
        if config_id != best and config_id not in self._out and self._is_capped(config_id):
            standings.decide(standings.capped_summary(config_id))
        elif config_id in standings.runs:
            row = standings.summary(config_id)
            complete = all(standings.is_complete(standings.configs[n]) for n in (config_id, best))
            is_best = config_id == best and self._is_within(config_id)
            standings.decide(row if is_best or complete else row.raced())

    def _is_within(self, config_id: str) -> bool:
        """Whether it meets the limits on its own instances, and is expected to on the others."""
        if config_id not in self._excess:
            return True
        return self._excess[config_id] < 0 and self._standings.summary(config_id).correct

    def _is_capped(self, config_id: str) -> bool:
        capped = self._standings.capped
        return any(run.config_id == config_id and run.instance in self._order.met for run in capped)

    def _is_current(self, config_id: str) -> bool:
        runs = self._standings.runs.get(config_id, ())
        return self._standings.rows[config_id].runs_done == len(runs)
