"""The test stage: the winner and the baseline run on instances that the search never saw."""

import itertools
from collections.abc import Iterator

from snakesweep.claims.winner import winner
from snakesweep.planning.blocks import Blocks, passes
from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.plan import TEST, PlannedRun

#: The search leaves the stage this multiple of what it should need, up to this share of `elapse`.
_CAUTION, _SHARE = 1.3, 0.25


class HeldOutStage:
    def __init__(self, context: Context) -> None:
        self._context, self._standings = context, context.standings
        self._policy = context.standings.policy
        self.cutoff: Cutoff | None = None
        #: The runs, after the state of the round from which they follow.
        self._blocks: tuple[object, Blocks] | None = None
        #: Whether all runs have been made for the present winner, or there is no time for more.
        self._is_over = False

    @property
    def finished(self) -> bool:
        return self.cutoff is not None or not any(self._due())

    def reserve(self) -> float:
        best, elapse = self._standings.best, self._context.deadline.elapse
        if best is None or elapse is None or self._is_over:
            return 0.0
        ids = {best.id, self._policy.baseline or best.id} & self._standings.runs.keys()
        runs = len(ids) * self._standings.configs[best.id].rep * len(self._policy.test_instances)
        seconds = _CAUTION * runs * self._context.pace(ids) + self._standings.durations.quantile(
            0.9
        )
        return min(seconds, _SHARE * elapse)

    def propose(self, spent: float, room: int) -> Proposal:
        due = () if self.cutoff else self._due()
        return self._context.admit_each(due, room, lambda run: self.permit(run, spent))

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        seconds, deadline = self._standings.durations.of(run.config_id), self._context.deadline
        if not deadline.fits(spent, seconds):
            self.cut_off(spent, run.config_id)
        return None if self.cutoff else Permit(None, deadline.end - seconds)

    def observe(self, batch: Batch) -> None:
        """Nothing is decided here: the reports read the runs."""
        if self._blocks:
            self._blocks[1].drop_done()
        self._is_over = self.finished

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        name, seconds = config_id or "(the winner)", self._standings.durations.of(config_id)
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)

    def _due(self) -> Iterator[PlannedRun]:
        standings, withdrawn = self._standings, self._context.withdrawn
        state = standings.best, standings.confirmation, len(standings.failed_later), len(withdrawn)
        if not self._blocks or self._blocks[0] != state:
            best = winner(standings.evidence())
            both = dict.fromkeys([best.id, self._policy.baseline] if best else [])
            ids = [name for name in both if name and name not in withdrawn]
            count = max((standings.configs[name].rep for name in ids), default=0) * len(
                self._policy.test_instances
            )
            places = itertools.islice(
                passes(self._policy.test_instances, 1, self._policy.seed), count
            )
            self._blocks = state, Blocks(self._context, TEST, ids, places)
        # A wrong answer has ruled the winner out, and the next is to be confirmed first.
        is_void = (
            standings.confirmation
            and standings.confirmation.leader in standings.failed_later
            and standings.confirmation.done
            and self._context.in_flight
        )
        return iter(()) if is_void else self._blocks[1].due()
