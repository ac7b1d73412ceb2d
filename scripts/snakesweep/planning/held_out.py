"""The test stage: the winner and the baseline run on instances that the search never saw."""

import random
from collections.abc import Iterator

from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.plan import TEST, PlannedRun

#: The search leaves the stage at most this share of `elapse`.
_SHARE = 0.25
_CAUTION, _OVERHEAD = 1.3, 0.03


class HeldOutStage:
    def __init__(self, context: Context) -> None:
        self._context, self._standings = context, context.standings
        self._policy = context.standings.policy
        self.cutoff: Cutoff | None = None
        #: The ids to run, and the state of the round from which they follow.
        self._tested: tuple[object, list[str]] = (None, [])

    @property
    def finished(self) -> bool:
        return self.cutoff is not None or not any(self._due())

    def reserve(self) -> float:
        best, elapse = self._standings.best, self._context.deadline.elapse
        if best is None or elapse is None:
            return 0.0
        seconds = 0.0
        for name in {best.id, self._policy.baseline or best.id} & self._standings.runs.keys():
            config = self._standings.configs[name]
            side_by_side = max(self._context.slots // self._context.width(config), 1)
            each = _CAUTION * self._standings.mean_duration(name) / side_by_side + _OVERHEAD
            seconds += each * config.rep * len(self._policy.test_instances)
        return min(seconds + self._standings.duration(0.9), _SHARE * elapse)

    def propose(self, spent: float, room: int) -> Proposal:
        proposal = Proposal()
        for run in () if self.cutoff else self._due():
            config = self._standings.configs[run.config_id]
            if room <= 0 or not self.permit(run, spent):
                break
            if not self._context.is_built(config):
                proposal.upcoming.append(config)
                break
            room -= self._context.admit(proposal, [run])
        return proposal

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        seconds, deadline = self._standings.duration(0.5), self._context.deadline
        if not deadline.fits(spent, seconds):
            self.cut_off(spent, run.config_id)
        return None if self.cutoff else Permit(None, deadline.end - seconds)

    def observe(self, batch: Batch) -> None:
        """Nothing is decided here: the reports read the runs."""

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        name, seconds = config_id or "(the winner)", self._standings.duration(0.5)
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)

    def _due(self) -> Iterator[PlannedRun]:
        """Both on one instance, in random order, and then both on the next."""
        later, in_flight, ids = self._standings.later, self._context.in_flight, self._ids()
        reps = max((self._standings.configs[name].rep for name in ids), default=0)
        for rep in range(1, reps + 1):
            for instance in self._policy.test_instances:
                runs = [PlannedRun(name, rep, instance, TEST) for name in ids]
                if not all(run in later for run in runs):
                    random.Random(f"{self._policy.seed} {instance} {rep}").shuffle(runs)
                    yield from (run for run in runs if run not in later and run not in in_flight)

    def _ids(self) -> list[str]:
        standings = self._standings
        state = standings.best, standings.confirmation, len(standings.failed_later)
        if state != self._tested[0]:
            winner = standings.fresh().winner(standings.rows)
            ids = [winner.id, self._policy.baseline] if winner else []
            self._tested = state, [name for name in dict.fromkeys(ids) if name]
        return [name for name in self._tested[1] if name not in self._context.withdrawn]
