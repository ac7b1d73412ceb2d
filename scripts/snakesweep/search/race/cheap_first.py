"""The search stage under `fidelity`: the usual race at the last level, fed by the cheap ones."""

from collections.abc import Collection, Iterable

from snakesweep.model.config import Config
from snakesweep.model.plan import PlannedRun
from snakesweep.search.in_flight import Batch
from snakesweep.search.race.levels import Levels
from snakesweep.search.race.race_stage import RaceStage
from snakesweep.search.samplers.sampler import Sampler
from snakesweep.search.stage import Context, Permit, Proposal


class CheapFirstStage(RaceStage):
    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None = None
    ) -> None:
        configs, standings = list(configs), context.standings
        self._levels = Levels(context, configs, sampler)
        begun = [c for c in configs if c.id in standings.runs or c.id in standings.bounds]
        super().__init__(context, begun, self._levels)
        self._levels.outlook.last = self.race

    @property
    def pending(self) -> Collection[Config]:
        return self._levels.intake.queue

    def propose(self, spent: float, room: int) -> Proposal:
        """What has come through goes first, and cheap runs next. Contenders get what is left."""
        proposal, levels = Proposal(), self._levels
        while self._has_room(room) and not proposal.computation:
            is_ready = self.intake.queue or (
                not self.cutoff and levels.has_one_ready(spent, room, proposal)
            )
            is_turn = is_ready or self._is_due() or self.cutoff
            taken = (
                self._at_last_level(spent, proposal) if is_turn and not proposal.computation else 0
            )
            if not (taken or self.cutoff or proposal.computation):
                taken = levels.admit(spent, room, proposal)
            if not (taken or is_turn or proposal.computation or self._awaits_build(proposal)):
                taken = self._at_last_level(spent, proposal)
            if not taken:
                break
            room -= taken
        if not self.cutoff:
            proposal.upcoming += levels.intake.upcoming()
        if (
            not self._context.in_flight
            and not proposal.computation
            and not self._awaits_build(proposal)
        ):
            if self.intake:  # what is left would come too late for the last level
                self.end_intake(spent)
            self._at_last_level(spent, proposal)
            self._name_leader()
        return proposal

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if not run.level:
            return super().permit(run, spent)
        race, deadline = self._levels.races[run.level], self._context.deadline
        is_wanted = not self._is_late and run.config_id not in race.out
        return Permit(race.cap(run), deadline.last_moment) if is_wanted else None

    def observe(self, batch: Batch) -> None:
        if level := batch.runs[0].level:
            self._levels.observe(batch.config_id, level)
        else:
            super().observe(batch)
            self._rank(at_once=True)
        self._levels.outlook.outdate(batch.config_id)
        if self._is_late and not self._context.in_flight:
            self.cut_off(self._context.spent)

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        super().cut_off(spent, config_id)
        self._name_leader()

    def _name_leader(self) -> None:
        """Runs at the last level are dear, so a leader that lacks some repetitions still wins."""
        standings, leader = self._standings, self.race.leader
        is_over = self._is_late and not self._context.in_flight
        if is_over and not standings.best and leader in standings.runs:
            standings.decide(standings.summary(leader))

    def _awaits_build(self, proposal: Proposal) -> bool:
        return not all(map(self._context.is_built, proposal.upcoming))

    def _is_due(self) -> bool:
        """Whether the leader, or the baseline, needs runs before there can be a winner."""
        return not self._standings.best and bool(self._furthest_back(1))

    def _at_last_level(self, spent: float, proposal: Proposal) -> int:
        own = super().propose(spent, 1)
        proposal.batches += own.batches
        proposal.upcoming += own.upcoming
        return sum(batch.width * len(batch.runs) for batch in own.batches)

    def _first_cap(self, run: PlannedRun) -> None:
        return None
