"""The search stage for a race over instances.

A new config meets the first instance. The contenders then go on level with each other, the one
with the fewest instances first. A config is a contender while it could still win and, as the
deadline nears, while it is among an ever smaller number of leaders. None is dropped for good.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable

from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.instance_caps import InstanceCaps
from snakesweep.planning.instance_order import InstanceOrder
from snakesweep.planning.instance_ranking import InstanceRanking
from snakesweep.planning.sampler import Sampler
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedRun
from snakesweep.records.run import CAPPED

#: New configs get this share of the time, until this share of the stage has passed. Configs that
#: the user has listed get until the second.
_INTAKE_SHARE = 0.75
_INTAKE_ENDS, _LISTED_INTAKE_ENDS = 0.4, 0.7
#: An adaptive search pauses after this many new configs in a row, or a third of all, lost at once.
_PATIENCE = 12
#: While new configs come in, this many leaders go on.
_EARLY_LEADERS = 4
#: Up to this many configs unlike the leader meet this many instances, in this share of runs.
_OUTSIDERS, _OUTSIDER_INSTANCES, _OUTSIDER_SHARE = 3, 7, 0.12
#: Halving starts with as many contenders as can each get this many runs, and ends at this share.
_RUNS_EACH, _HALVING_ENDS = 6, 0.8
#: Under `require`, one config meets this many instances before the others go on.
_LIMIT_INSTANCES = 20
#: A config's next batch has one instance, and one more for this many that it has met.
_BATCH_GROWTH, _BATCH_RUNS = 24, 16


class InstanceRaceStage:
    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None = None
    ) -> None:
        self._context, self._standings, self._sampler = context, context.standings, sampler
        self._order = InstanceOrder(self._standings)
        self._caps = InstanceCaps(context, self._order)
        configs = list(configs)
        tried = {*self._standings.runs, *(run.config_id for run in self._standings.capped)}
        self._ranking = InstanceRanking(
            context, self._order, (c.id for c in configs if c.id in tried)
        )
        self.queue = deque(config for config in configs if config.id not in tried)
        self.cutoff: Cutoff | None = None
        #: Configs that have left the queue and have no value yet.
        self._entering = {
            c.id: c for c in configs if c.id in tried and not self._ranking.knows(c.id)
        }
        #: When the stage began, and when new configs stopped coming, with the contenders then.
        self._began: float | None = None
        self._closed: tuple[float, int] | None = None
        self._entered = self._losers_in_a_row = self._batches = self._outsider_batches = 0
        self._outsiders: list[str] = []
        self._seconds = {"new": 0.0, "known": 0.0}

    @property
    def finished(self) -> bool:
        if self.cutoff is None and (
            self._has_new_configs() or self._next_known(None) or self._second_look()
        ):
            return False
        return not self._ranking.has_undecided()

    def reserve(self) -> float:
        return 0.0

    def propose(self, spent: float, room: int) -> Proposal:
        proposal = Proposal()
        self._began = spent if self._began is None else self._began
        while room > 0 and not self.cutoff:
            config = self._next(spent, room, proposal)
            if not config or not self._context.is_built(config):
                proposal.upcoming += filter(None, [config])
                break
            runs = self._next_runs(config)
            if not self._fits(runs[0], spent):
                break
            room -= self._context.admit(proposal, runs)
        if not self.cutoff:
            proposal.upcoming += itertools.islice(self.queue, self._context.slots)
        if not self._context.in_flight and not proposal.computation and not proposal.upcoming:
            self._ranking.decide_all()
        return proposal

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if self.cutoff or self._standings.given_up(run.config_id) or not self._fits(run, spent):
            return None
        cap = self._caps.cap(run, self._ranking.effects, self._length())
        return Permit(cap, self._context.deadline.end - self._caps.expected(run))

    def observe(self, batch: Batch) -> None:
        standings = self._standings
        results = [standings.result(run) for run in batch.runs]
        kind = "new" if batch.config_id in self._entering else "known"
        self._batches += 1
        self._seconds[kind] += sum(run.busy for run in results if run)
        self._order.met.update(run.instance for run in results if run and run.outcome != CAPPED)
        for run in filter(None, results):
            if self._order.may_put_off(run.instance):
                self._order.put_off(run.instance)
        self._ranking.update(batch.config_id, {run.instance for run in batch.runs})
        if self._ranking.knows(batch.config_id) and batch.config_id in self._entering:
            del self._entering[batch.config_id]
            could_win = batch.config_id in self._ranking.contenders()
            self._losers_in_a_row = 0 if could_win else self._losers_in_a_row + 1
            self._entered += 1
        if self.cutoff and not self._context.in_flight:
            self._ranking.decide_all()

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        name = config_id or (self._standings.best.id if self._standings.best else "(the next)")
        seconds = self._caps.expected(PlannedRun(name, 1))
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)
        if not self._context.in_flight:
            self._ranking.decide_all()

    def _fits(self, run: PlannedRun, spent: float) -> bool:
        deadline, seconds = self._context.deadline, self._caps.expected(run)
        if not deadline.fits(spent, seconds):
            self.cutoff = self.cutoff or deadline.cutoff(run.config_id, spent, seconds)
        return self.cutoff is None

    def _next(self, spent: float, room: int, proposal: Proposal) -> Config | None:
        in_flight, withdrawn = self._context.in_flight, self._context.withdrawn
        for config in self._entering.values():  # its first run was lost, or its instance put off
            if not in_flight.count(config.id) and config.id not in withdrawn:
                return config
        if self._limits_are_unplaced() and (leader := self._next_known(1)):
            return leader
        passed = (spent - (self._began or 0.0)) / self._length()
        ends = _INTAKE_ENDS if self._sampler and self._sampler.adaptive else _LISTED_INTAKE_ENDS
        is_open = self._has_new_configs() and passed < ends
        if self._sampler and self._sampler.adaptive:
            is_open = is_open and self._losers_in_a_row < max(_PATIENCE, self._entered / 3)
        known = self._next_known(_EARLY_LEADERS if is_open else self._leaders_at(passed))
        if passed < _LISTED_INTAKE_ENDS and (outsider := self._outsider_due(is_open)):
            return outsider
        wants_new = self._seconds["new"] <= _INTAKE_SHARE * sum(self._seconds.values())
        if known and not (is_open and wants_new):
            return known
        new = self._next_new(room, proposal)
        return new if new or proposal.computation else known or self._second_look()

    def _limits_are_unplaced(self) -> bool:
        """A few instances may all be easy, and every config on them would seem to meet a limit."""
        policy, ranking = self._standings.policy, self._ranking
        if not policy.objective.limits or not ranking.effects or self._entered < _EARLY_LEADERS:
            return False
        return bool(ranking.effects.met.max() < min(len(policy.instances), _LIMIT_INSTANCES))

    def _outsider_due(self, is_open: bool) -> Config | None:
        """The first instances may all favour one kind of config, so the least like it goes on.

        If that one turns out to be like the leaders after all, another gets its turn.
        """
        ranking, outsiders = self._ranking, self._outsiders
        if not ranking.effects or ranking.effects.is_erratic:
            return None
        if self._outsider_batches >= _OUTSIDER_SHARE * self._batches:
            return None
        if not outsiders or ranking.met(outsiders[-1]) >= _OUTSIDER_INSTANCES:
            is_early = is_open and self._entered < _PATIENCE
            is_enough = len(outsiders) >= _OUTSIDERS or any(map(ranking.is_far_behind, outsiders))
            if is_early or is_enough or not (name := ranking.least_like_the_best(but=outsiders)):
                return None
            outsiders.append(name)
        config = self._standings.configs[outsiders[-1]]
        is_busy = config.id in self._context.withdrawn or self._context.in_flight.count(config.id)
        if is_busy or self._standings.given_up(config.id) or not self._next_runs(config):
            return None
        self._outsider_batches += 1
        return config

    def _second_look(self) -> Config | None:
        idle = (n for n in self._ranking.barely_seen() if not self._context.in_flight.count(n))
        configs = (self._standings.configs[name] for name in idle)
        return next(filter(self._next_runs, configs), None)

    def _next_new(self, room: int, proposal: Proposal) -> Config | None:
        if not self.queue and self._sampler and not self._sampler.exhausted:
            proposal.computation = self._sampler.prepare(
                room, self._standings, self._ranking.losses()
            )
            for config in [] if proposal.computation else self._sampler.take(room):
                self._standings.add_config(config)
                self.queue.append(config)
        if not self.queue:
            return None
        config = self.queue.popleft()
        self._entering[config.id] = config
        return config

    def _next_known(self, leaders: int | None) -> Config | None:
        """Of the first `leaders` contenders, or else of the rest, the one that is furthest back."""
        in_flight, configs = self._context.in_flight, self._standings.configs
        contenders = self._ranking.contenders()

        def progress(name: str) -> float:
            config = configs[name]
            due = self._standings.count_missing(config) - in_flight.count(name)
            return -due / config.rep if due > 0 else math.inf

        for group in (contenders[:leaders], contenders):
            if group and progress(name := min(group, key=progress)) < math.inf:
                return configs[name]
        entering = (c for c in self._entering.values() if c.id not in self._context.withdrawn)
        return next(entering, None) if leaders is None else None

    def _leaders_at(self, passed: float) -> int:
        """Halving at a steady rate, from all contenders when the intake closed to two."""
        if math.isinf(self._length()):
            return len(self._standings.configs)
        if self._closed is None:
            runs = self._length() * (1 - passed) * self._context.slots
            runs /= max(self._standings.duration(0.5), 1e-9)
            self._closed = passed, min(len(self._ranking.contenders()), int(runs / _RUNS_EACH))
        since, count = self._closed
        ahead = max(_HALVING_ENDS - passed, 0) / max(_HALVING_ENDS - since, 0.01)
        return math.ceil(2 * math.pow(max(count / 2, 1), ahead))

    def _next_runs(self, config: Config) -> list[PlannedRun]:
        done, in_flight = self._standings.runs.get(config.id, {}), self._context.in_flight

        def missing(instance: str) -> list[PlannedRun]:
            runs = (PlannedRun(config.id, rep, instance) for rep in range(1, config.rep + 1))
            return [run for run in runs if run not in done]

        instances = self._order.remaining(config.id, lambda instance: not missing(instance))
        due = (run for name in instances for run in missing(name) if run not in in_flight)
        if config.id not in self._entering and config.id not in self._ranking.contenders():
            seen = {run.instance for run in self._standings.capped if run.config_id == config.id}
            due = (run for run in due if run.instance not in seen & self._order.met)
        size = config.rep + min(len(done) // _BATCH_GROWTH, _BATCH_RUNS)
        return list(itertools.islice(due, size))

    def _length(self) -> float:
        return max(self._context.deadline.end - (self._began or 0.0), 1e-9)

    def _has_new_configs(self) -> bool:
        return bool(self.queue or (self._sampler and not self._sampler.exhausted))
