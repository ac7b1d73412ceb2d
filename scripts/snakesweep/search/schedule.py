"""The search stage without racing: each config gets all its runs, in order, until the cutoff."""

import itertools
import math
import random
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from snakesweep.model.config import Config
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import PlannedRun
from snakesweep.search.in_flight import Batch
from snakesweep.search.intake import Intake
from snakesweep.search.race.race import Race
from snakesweep.search.samplers.sampler import Results, Sampler
from snakesweep.search.stage import Context, Cutoff, Permit, Proposal

#: This many configs take turns, or two for each slot.
_WINDOW = 8
#: A batch holds at most this many runs, so that a cutoff leaves few jobs to drain.
_BATCH_RUNS = 16
#: Under `cutoff: fill`, a new config's run is expected to take as long as this quantile of all.
_FILL_QUANTILE = 0.9


class Turns:
    """In each pass, every active config gets one run, in random order, and a few new ones join.

    They join bit by bit, so that they also finish bit by bit and rows keep coming.
    """

    def __init__(self, seed: int, slots: int) -> None:
        self._rng, self._window = random.Random(seed), max(_WINDOW, 2 * slots)
        #: The ids whose turn is still to come in this pass. None stands for a new config.
        self._pass: deque[str | None] = deque()
        self._last = ""

    def __bool__(self) -> bool:
        return bool(self._pass)

    def next(self) -> str | None:
        return self._pass.popleft()

    def note_taken(self, config_id: str) -> None:
        self._last = config_id

    def put_back(self, turn: str | None) -> None:
        self._pass.appendleft(turn)

    def new_pass(self, active: Collection[str], runs_each: int, are_more_to_come: bool) -> None:
        if len(active) == 2 and not are_more_to_come:
            # As A B, B A, each follows each equally often.
            self._pass.extend(sorted(active, key=lambda name: name != self._last))
            return
        joining = clamped(math.ceil(self._window / runs_each), 2, self._window - len(active))
        turns: list[str | None] = [*active, *[None] * joining]
        self._rng.shuffle(turns)
        self._pass.extend(turns)
        if turns and turns[0] == self._last:  # never twice in a row
            self._pass.rotate(-1)


class ScheduleStage:
    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None = None
    ) -> None:
        self._context = context
        self._standings = context.standings
        self._policy = context.standings.policy
        self._turns = Turns(self._policy.seed, context.slots)
        self.intake = Intake(context, sampler, self._results)
        #: Nobody is dropped from it: it ranks the finished configs for an adaptive sampler.
        self.race = Race(context)
        self.cutoff: Cutoff | None = None
        #: Admitted and without a final row.
        self._active: dict[str, Config] = {}
        #: Of those, the ones not yet put to the cutoff test.
        self._untested: dict[str, Config] = {}
        for config in configs:
            if not self._standings.is_complete(config):
                self.intake.queue.append(config)
            else:
                self._enter(config.id)

    @property
    def finished(self) -> bool:
        return not self._active.keys() - self._context.withdrawn and (
            self.cutoff is not None or not self.intake
        )

    @property
    def pending(self) -> Collection[Config]:
        return self.intake.queue

    def reserve(self) -> float:
        return 0.0

    def propose(self, spent: float, room: int) -> Proposal:
        proposal = Proposal()
        for config_id in self._context.withdrawn & self._active.keys():
            self._deactivate(config_id)
        if self._policy.interleaved:
            self._take_turns(spent, room, proposal)
        else:
            for config in list(self._active.values()):
                room -= self._continue(config, room, proposal)
            while room > 0 and (started := self._start_next(spent, room, proposal)):
                room -= self._continue(started, room, proposal)
        if not self.cutoff:
            proposal.upcoming = list(self.intake.upcoming())
        return proposal

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        """The cutoff tests configs in order, each one once."""
        config = self._standings.configs[run.config_id]
        while config.id in self._untested:
            first = next(iter(self._untested.values()))
            if self._passes_cutoff(first, spent):
                del self._untested[first.id]
            else:
                self.intake.queue.extendleft(reversed(self._untested.values()))
                for config_id in list(self._untested):
                    self._deactivate(config_id)
        if config.id not in self._active or self._standings.given_up(config.id):
            return None
        seconds = self._of_run() if run.instance else self._estimate(config)
        return Permit(None, self._context.deadline.last_moment - seconds)

    def observe(self, batch: Batch) -> None:
        standings, config_id = self._standings, batch.config_id
        if self._context.in_flight.count(config_id) or config_id not in standings.runs:
            return
        if standings.is_complete(standings.configs[config_id]):
            self._deactivate(config_id)
            standings.decide(standings.summary(config_id))
            self._enter(config_id)
        elif config_id in standings.rows and not standings.summary(config_id).correct:
            # An earlier row must not stay correct once a further repetition has failed.
            standings.decide(standings.summary(config_id))

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        waiting = (
            config.id for config in itertools.chain(self._active.values(), self.intake.queue)
        )
        name = config_id or next(waiting, "(the next)")
        config = self._standings.configs.get(name)
        estimate = self._estimate(config) if config else self._of_run()
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, estimate)

    end_intake = cut_off

    def _enter(self, config_id: str) -> None:
        if (
            self.intake.is_adaptive or self._policy.simplify
        ) and config_id not in self.race.entries:
            self.race.enter(config_id, self._standings.runs[config_id].values())
            self.race.note_figures(config_id)

    def _results(self) -> Results:
        self.race.rank(self.intake.prior)
        return self.race.results()

    def _take_turns(self, spent: float, room: int, proposal: Proposal) -> None:
        """Until the room is full, or a whole pass has had nothing to admit."""
        room_at_pass = None
        while room > 0 and (self._turns or room != room_at_pass):
            if not self._turns:
                room_at_pass = room
                self._new_pass()
            turn = self._turns.next()
            config = self._active.get(turn) if turn else self._start_next(spent, room, proposal)
            if config:
                self._turns.note_taken(config.id)
                room -= self._continue(config, room, proposal)
            elif not turn and (proposal.computation or self._awaits_build(spent)):
                self._turns.put_back(turn)
                return

    def _new_pass(self) -> None:
        due = [name for name, config in self._active.items() if any(self._due(config))]
        known = itertools.chain(self._active.values(), itertools.islice(self.intake.queue, 1))
        runs_each = max(map(self._standings.runs_wanted, known), default=1)
        self._turns.new_pass(due, runs_each, bool(self.intake))

    def _awaits_build(self, spent: float) -> bool:
        """Else the active configs would use up their repetitions back to back meanwhile."""
        return not self.cutoff and self.intake.awaits_build(spent)

    def _start_next(self, spent: float, room: int, proposal: Proposal) -> Config | None:
        context, queue = self._context, self.intake.queue
        if self.cutoff or not self.intake:
            return None
        if not self._has_runs_for(next(iter(queue), None)):
            if not context.in_flight:  # until then, a failure may still save some
                self.cut_off(spent, queue[0].id if queue else None)
            return None
        if not queue and not context.deadline.fits(spent, self._of_run()):
            self.cut_off(spent)
            return None
        config = self.intake.peek(spent, room, proposal)
        if not queue or not self._has_runs_for(queue[0]):
            return self._start_next(spent, room, proposal) if queue else None
        if not self._passes_cutoff(queue[0], spent) or not config:
            return None
        # Snakemake would start a narrow job before a wider one that is ahead of it.
        overtakes = context.width(config) < context.in_flight.widest_waiting()
        # With instances, a config is much work to begin before any run has been timed.
        if overtakes or (
            self._policy.objective.aggregate and self._active and not self._standings.runs
        ):
            return None
        self._active[config.id] = self._untested[config.id] = queue.popleft()
        return config

    def _has_runs_for(self, config: Config | None) -> bool:
        """Whether `max_runs` leaves all the runs of a new config, beside those of active ones."""
        if math.isinf(left := self._context.runs_left):
            return True
        promised = sum(1 for other in self._active.values() for _ in self._due(other))
        return promised + (self._standings.count_missing(config) if config else 1) <= left

    def _due(self, config: Config) -> Iterator[PlannedRun]:
        in_flight = self._context.in_flight
        return (run for run in self._standings.missing(config) if run not in in_flight)

    def _continue(self, config: Config, room: int, proposal: Proposal) -> int:
        """Admit what is due of an active config. Returns the slots taken."""
        due, taken = itertools.islice(self._due(config), 1 if self._policy.interleaved else None), 0
        while taken < room and (runs := list(itertools.islice(due, _BATCH_RUNS))):
            taken += self._context.admit(proposal, runs)
        return taken

    def _passes_cutoff(self, config: Config, spent: float) -> bool:
        if not self._context.deadline.fits(spent, self._estimate(config)):
            self.cutoff = None  # an earlier config in the order takes the place of a later one
            self.cut_off(spent, config.id)
            return False
        return True

    def _of_run(self) -> float:
        return (
            self._standings.durations.quantile(_FILL_QUANTILE)
            if self._policy.fill
            else self._policy.budget
        )

    def _estimate(self, config: Config) -> float:
        """The seconds from the start of a config's first run to the end of its last."""
        standings, context = self._standings, self._context
        if context.deadline.elapse is None:  # nothing depends on it
            return 0.0
        missing = standings.count_missing(config)
        side_by_side = max(context.slots // context.width(config), 1)
        seconds = self._of_run() * missing
        if self._policy.objective.aggregate:  # its many runs spread over the slots, and even out
            each = (
                standings.durations.pace([], side_by_side) * side_by_side
                if self._policy.fill
                else self._policy.budget
            )
            seconds = each * math.ceil(missing / side_by_side)
        if not self._policy.interleaved:
            return seconds
        for other in self._active.values():
            if other.id not in self._untested and other != config:  # its runs come in between
                seconds += standings.count_missing(other) * context.pace([other.id])
        return seconds

    def _deactivate(self, config_id: str) -> None:
        self._active.pop(config_id, None)
        self._untested.pop(config_id, None)
