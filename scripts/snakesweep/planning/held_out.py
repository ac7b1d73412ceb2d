"""The test stage: the winner and the baseline run on instances that the search never saw."""

from collections.abc import Iterator

from snakesweep.planning.blocks import Blocks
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
        #: The runs, after the state of the round from which they follow.
        self._blocks: tuple[object, Blocks] | None = None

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
        due = () if self.cutoff else self._due()
        return self._context.admit_each(due, room, lambda run: self.permit(run, spent))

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
        standings, withdrawn = self._standings, self._context.withdrawn
        state = standings.best, standings.confirmation, len(standings.failed_later), len(withdrawn)
        if not self._blocks or self._blocks[0] != state:
            winner = standings.fresh().winner()
            both = dict.fromkeys([winner.id, self._policy.baseline] if winner else [])
            ids = [name for name in both if name and name not in withdrawn]
            reps = range(1, 1 + max((standings.configs[name].rep for name in ids), default=0))
            places = ((instance, rep) for rep in reps for instance in self._policy.test_instances)
            self._blocks = state, Blocks(self._context, TEST, ids, places)
        return self._blocks[1].due()
