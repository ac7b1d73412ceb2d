"""The search stage as a race.

A new config gets one block. The contenders then go on level with each other, the one that is
furthest back first. As the deadline nears, ever fewer of them do. None is dropped for good, and the
baseline always keeps up with the leaders.
"""

import math
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from snakesweep.model.config import Config
from snakesweep.model.plan import REPEAT, PlannedRun
from snakesweep.model.run import CAPPED
from snakesweep.search.in_flight import Batch
from snakesweep.search.intake import Intake
from snakesweep.search.race.first_cap import first_cap
from snakesweep.search.race.order import InstanceOrder, NextRuns
from snakesweep.search.race.race import Race, halving
from snakesweep.search.race.repeats import due_repeat
from snakesweep.search.race.rows import Rows
from snakesweep.search.samplers.sampler import Results, Sampler
from snakesweep.search.stage import Context, Cutoff, Permit, Proposal
from snakesweep.stats.claims.tails import SAFE_RUNS
from snakesweep.stats.sequential import deviations_to_show

#: While new configs come in, up to this many leaders go on, each with this share of the effort.
_LEADERS, _LEADER_SHARE = 4, 0.06
#: This many configs are tried before the first is given all its runs: it may be a very slow one.
_SCOUTED = 6
#: New configs stop when the leaders need the rest of the time, but not before this share of it.
_INTAKE_ENDS = 0.5
#: Halving starts with as many contenders as can each get this many runs, and ends at this share.
_RUNS_EACH, _HALVING_ENDS = 6, 0.8
#: One instance can mislead, so time that is left over goes to losers with fewer than this many.
_SECOND_LOOKS = 6
#: An adaptive search gives its leader this many instances, times the root of the number of configs.
_BREADTH = 0.7
#: Its leaders then need no more than this many runs for each of those.
_FINAL_RUNS = 6
#: The winner gets about this share of the runs that follow the search, and at least so many.
PROOF_SHARE, _FEWEST_PROOF_RUNS = 0.75, 8
#: With fewer values than this, the ranking is cheap enough to redo after every config.
_QUICK_TO_RANK = 1000


class RaceStage:
    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None = None
    ) -> None:
        self._context = context
        self._standings = context.standings
        self._policy = context.standings.policy
        self._on_instances = bool(self._policy.objective.aggregate)
        self._order, self.race = InstanceOrder(self._standings), Race(context)
        if sampler and sampler.adaptive and not self._on_instances:
            self.race.follow_speed()
        self._rows = Rows(self._standings, self.race)
        self.intake = Intake(context, sampler, self._results)
        self._next_runs = NextRuns(context, self.race, self._order)
        #: Set once no new config starts for lack of time; and whether no run at all does.
        self.cutoff: Cutoff | None = None
        self._is_late = False
        #: Configs that have left the intake and have no value yet.
        self._entering: dict[str, Config] = {}
        self._began = math.inf
        #: The share of the stage at which the intake closed, and the contenders to halve from.
        self._closed: tuple[float, int] | None = None
        #: What new configs and known ones have had: seconds under a deadline, else runs.
        self._effort = {True: 0.0, False: 0.0}
        for config in configs:
            self._resume(config)
        self._rank(at_once=True, decide=False)

    @property
    def finished(self) -> bool:
        if self._rows.undecided or self.race.is_stale:
            return False
        if self._is_late:
            return True
        return not ((self.intake and not self.cutoff) or any(self._with_runs_due(self._waiting())))

    @property
    def pending(self) -> Collection[Config]:
        """The listed configs that have not begun."""
        return self.intake.queue

    def reserve(self) -> float:
        return 0.0

    def propose(self, spent: float, room: int) -> Proposal:
        proposal, self._began = Proposal(), min(self._began, spent)
        context = self._context
        if context.runs_left <= 0 and not context.in_flight:
            self.cut_off(spent)
        if self._has_room(room) and (run := self._repeat()) and self._fits(run, spent):
            room -= self._context.admit(proposal, [run])
        while self._has_room(room) and (config := self._next(spent, room, proposal)):
            runs = self._next_runs.of(config, self.intake.is_adaptive)
            runs = runs[: int(min(len(runs), context.runs_left))]
            if not self._context.is_built(config):
                proposal.upcoming.append(config)
                break
            if not self._fits(runs[0], spent):
                break
            self.race.give(runs)
            room -= self._context.admit(proposal, runs)
        if not self.cutoff:
            proposal.upcoming += self.intake.upcoming()
        if not self._context.in_flight and not proposal.computation:
            self._rank(at_once=True)
            if self._is_late or not (
                proposal.upcoming or any(self._with_runs_due(self._waiting()))
            ):
                self._rows.update(is_final=True)
        return proposal

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if self._is_late or self._standings.given_up(run.config_id) or not self._fits(run, spent):
            return None
        return Permit(
            None if run.stage == REPEAT else self._first_cap(run) or self.race.cap(run),
            self._context.deadline.last_moment - self._expected(run),
        )

    def observe(self, batch: Batch) -> None:
        name, race, standings = batch.config_id, self.race, self._standings
        results = [run for run in map(standings.result, batch.runs) if run]
        deadline = self._context.deadline
        is_timed = deadline.elapse is not None and not deadline.run_cost
        self._effort[name in self._entering] += sum(run.busy if is_timed else 1 for run in results)
        self._order.met.update(run.instance for run in results if not run.is_bound)
        if batch.runs[0].stage == REPEAT:
            race.note_speed(results)
        for run in race.collect(name):
            self._order.note(run)
            if run.instance and run.outcome == CAPPED and run.instance not in self._order.met:
                if self._order.may_put_off(run.instance):
                    self._order.move_to_end(run.instance)
                race.forget(run)
            else:
                self._rows.undecided[name] = None
                self._entering.pop(name, None)
        race.note_figures(name)
        is_done = not standings.count_missing(standings.configs[name]) or not race.leader
        self._rank(at_once=is_done and (self._on_instances or len(race.table) < _QUICK_TO_RANK))
        if self._is_late and not self._context.in_flight:
            self.cut_off(self._context.spent)

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        self.end_intake(spent, config_id)
        self._is_late = True
        if not self._context.in_flight:
            self._rank(at_once=True)
            self._rows.update(is_final=True)

    def end_intake(self, spent: float, config_id: str | None = None) -> None:
        """Start no new config. The contenders go on while there is time."""
        name = config_id or next((config.id for config in self.intake.queue), "(the next)")
        seconds = self._expected(PlannedRun(name, 1))
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)

    def _resume(self, config: Config) -> None:
        standings = self._standings
        bounds = standings.bounds.get(config.id, {}).values()
        runs = [*standings.runs.get(config.id, {}).values()]
        runs += (run for run in bounds if not run.instance or run.instance in self._order.met)
        if not runs:
            self.intake.queue.append(config)
            return
        self.race.enter(config.id, runs)
        self.race.note_figures(config.id)
        row = standings.rows.get(config.id)
        if not row or (row.runs_done < len(standings.runs.get(config.id, ())) and not row.left_out):
            self._rows.undecided[config.id] = None

    def _results(self) -> Results:
        if self.race.is_stale and not self._on_instances:
            self._rank(at_once=True)
        results, noise = self.race.results(), self._standings.variation.limit_noise
        if self._on_instances or not any(noise):
            return results
        runs = PROOF_SHARE * self._context.deadline.reserved / max(self._context.pace([]), 1e-9)
        margin = deviations_to_show(max(int(runs), _FEWEST_PROOF_RUNS) if runs else SAFE_RUNS // 2)
        return results._replace(limit_noise=noise, margin=margin)

    def _has_room(self, room: int) -> bool:
        return room > 0 and not self._is_late and self._context.runs_left > 0

    def _repeat(self) -> PlannedRun | None:
        is_searching = self.intake.is_adaptive and bool(self.intake) and not self.cutoff
        speed = self.race.speed
        return due_repeat(self._context, speed) if speed and is_searching else None

    def _rank(self, *, at_once: bool, decide: bool = True) -> None:
        race = self.race
        if self._order.decisive:
            race.doubt_until_passed(self._order.decisive)
        if not (race.is_due or (at_once and race.is_stale)):
            return
        if self._on_instances and self._policy.objective.limits:
            for name in race.contenders:  # their figures are scaled to those of the furthest ahead
                race.note_figures(name)
        race.rank(self.intake.prior)
        if decide:
            self._rows.update()

    def _next(self, spent: float, room: int, proposal: Proposal) -> Config | None:
        """The config whose turn it is."""
        if retry := next(self._with_runs_due(self._entering, idle=True), None):
            return retry  # its first run was lost, or its instance put off
        passed = (spent - self._began) / self._length()
        is_open = (
            bool(self.intake) and not self.cutoff and not self._leaders_need_the_rest(spent, passed)
        )
        if leader := self._leader_if_behind(is_open):
            return leader
        if is_open and (self.intake.is_adaptive or self._on_instances):
            known = self._furthest_back(leaders := min(_LEADERS, len(self._policy.instances)))
            # A model learns more from a new config than from another run of a known one.
            leaders = min(leaders, 2) if self.intake.is_adaptive else leaders
            is_scouted = len(self.race.entries) >= _SCOUTED or passed > _LEADERS * _LEADER_SHARE
            has_had_less = self._effort[False] < leaders * _LEADER_SHARE * sum(
                self._effort.values()
            )
            if known and (has_had_less if self._standings.best else is_scouted):
                return known
        elif known := self._furthest_back(
            None if is_open else self._leaders_at(passed)
        ) or self._furthest_back(None):
            return known
        new = self._next_new(spent, room, proposal)
        if new or proposal.computation:
            return new
        return self._furthest_back(None) or next(
            self._with_runs_due(self._waiting(), idle=True), None
        )

    def _leader_if_behind(self, is_open: bool) -> Config | None:
        """The leader, if it has met too few instances.

        It needs as many as the best to take its place. It also gets more as the search goes on,
        since new configs start on its instances and would otherwise fit the quirks of a few.
        """
        race, best = self.race, self._standings.best
        if not (self._on_instances and self.intake.is_adaptive and best and race.leader):
            return None
        wanted: float = len(best.instances)
        if is_open:
            wanted = max(wanted, _BREADTH * math.sqrt(len(race.entries)) - 1)
        had = race.entries[race.leader].progress / self._standings.configs[race.leader].rep
        return next(self._with_runs_due([race.leader]), None) if had < wanted else None

    def _next_new(self, spent: float, room: int, proposal: Proposal) -> Config | None:
        if self.cutoff or not self.intake:
            return None
        coming = next(iter(self.intake.queue), None)
        # On one input, a listed config starts only if all its repetitions fit.
        runs = coming.rep if coming and not (self._on_instances or self.intake.is_adaptive) else 1
        seconds = runs * self._expected(PlannedRun("", 1))
        if not self._context.deadline.fits(spent, seconds) or runs > self._context.runs_left:
            self.cutoff = self._context.deadline.cutoff(
                coming.id if coming else "(the next)", spent, seconds
            )
            return None
        if config := self.intake.peek(spent, room, proposal):
            self._entering[config.id] = self.intake.queue.popleft()
        return config

    def _furthest_back(self, leaders: int | None) -> Config | None:
        """Of the first `leaders` contenders, and of those that are never raced."""
        names = [*self.race.contenders[:leaders], *(self._policy.exempt & self.race.entries.keys())]
        configs = sorted(
            (
                self._standings.configs[n]
                for n in names
                if self._standings.count_missing(self._standings.configs[n])
            ),
            key=lambda c: self.race.entries[c.id].progress / c.rep,
        )
        # On one input, the next repetition waits for the verdict on the last.
        return next(
            self._with_runs_due((config.id for config in configs), idle=not self._on_instances),
            None,
        )

    def _waiting(self) -> Iterator[str]:
        """Every config that should get a run if there is time, the most deserving first."""
        race, ranking = self.race, self.race.ranking
        yield from (*self._entering, *race.contenders, *(self._policy.exempt & race.entries.keys()))
        few = np.flatnonzero(
            (ranking.met > 0) & (ranking.met < min(_SECOND_LOOKS, len(self._policy.instances)))
        )
        ids = list(race.table.ids) if len(few) else []
        yield from (ids[index] for index in few[np.argsort(ranking.loss[few])])

    def _with_runs_due(self, names: Iterable[str], idle: bool = False) -> Iterator[Config]:
        context = self._context
        for name in names:
            config, is_busy = self._standings.configs[name], idle and context.in_flight.count(name)
            if (
                not is_busy
                and name not in context.withdrawn
                and name not in self.race.out
                and self._next_runs.of(config, self.intake.is_adaptive)
            ):
                yield config

    def _leaders_need_the_rest(self, spent: float, passed: float) -> bool:
        if passed < _INTAKE_ENDS:
            return False
        leaders = [self._standings.configs[name] for name in self.race.contenders[: 2 * _LEADERS]]
        seconds = sum(
            self._standings.count_missing(c) * self._context.pace([c.id]) for c in leaders
        )
        if self.intake.is_adaptive and self._on_instances and (best := self._standings.best):
            runs = _FINAL_RUNS * max(len(self._standings.runs[best.id]), 4 * _LEADERS)
            seconds = min(seconds, runs * self._context.pace([best.id]))
        deadline = self._context.deadline
        one_more = deadline.run_cost or self._expected(PlannedRun("", 1))
        return bool(seconds) and spent + seconds + one_more > deadline.end

    def _leaders_at(self, passed: float) -> int | None:
        if math.isinf(self._length()):
            return None
        if self._closed is None:
            race, best = self.race, self._standings.best
            paced = [best.id] if best and self._on_instances else race.contenders[:_LEADERS]
            runs = self._length() * (1 - passed) / max(self._context.pace(paced), 1e-9)
            self._closed = passed, min(len(race.contenders), int(runs / _RUNS_EACH))
        since, count = self._closed
        return halving(count, 1 - (passed - since) / max(_HALVING_ENDS * (1 - since), 1e-9))

    def _first_cap(self, run: PlannedRun) -> float | None:
        """For a run with nothing to compare it to, which must not take the whole search."""
        policy, order = self._policy, self._order
        # An instance is put off for all configs alike, whichever clock they are judged by.
        is_spare = self._on_instances or (
            self.intake.is_adaptive
            and policy.races(run.config_id)
            and self._context.wall_time_tells(run.config_id)
        )
        if not (policy.caps and is_spare and order.may_put_off(run.instance)):
            return None
        if self.race.ranking.is_erratic:  # the slow instances are then the ones that decide
            return None
        return first_cap(self._context, order, self._context.deadline.last_moment - self._began)

    def _fits(self, run: PlannedRun, spent: float) -> bool:
        if not self._context.deadline.fits(spent, self._expected(run)):
            self.end_intake(spent, run.config_id)
            self._is_late = True
        return not self._is_late

    def _expected(self, run: PlannedRun) -> float:
        if not self._policy.fill:
            return self._policy.budget
        is_known = run.config_id in self._standings.runs
        return self._standings.durations.of(
            run.config_id if is_known else self.race.leader, run.instance
        )

    def _length(self) -> float:
        return (
            max(self._context.deadline.end - self._began, 1e-9)
            if self._began < math.inf
            else math.inf
        )
