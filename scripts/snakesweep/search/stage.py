"""What a stage is, and what it is given. A stage touches no file and reads no clock."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from snakesweep.model.config import Config
from snakesweep.model.plan import PlannedRun
from snakesweep.search.in_flight import Batch, InFlight
from snakesweep.search.standings import Standings


class Cutoff(NamedTuple):
    """A config that did not start, and the numbers that decided so."""

    id: str
    spent: float
    estimate: float
    margin: float
    reserved: float
    #: Whether it is `max_runs` that is used up, and not the time.
    is_out_of_runs: bool = False


class Deadline(NamedTuple):
    """All in seconds from the start of the process.

    Where `max_runs` will end the round before its time does, the stages plan by a deadline that
    stands for it: one that comes after so many runs of `run_cost` seconds each.
    """

    elapse: float | None = None
    #: The setting, or the time that closing is expected to take if that is more.
    margin: float = 2.0
    #: Kept for the stages that follow the present one.
    reserved: float = 0.0
    run_cost: float | None = None
    #: With `run_cost`: when runs must have ended, by the real deadline.
    real_end: float = math.inf

    @property
    def end(self) -> float:
        """When the present stage must be done."""
        return math.inf if self.elapse is None else self.elapse - self.margin - self.reserved

    @property
    def last_moment(self) -> float:
        """When a run of the present stage must have ended."""
        return self.real_end if self.run_cost else self.end

    def fits(self, spent: float, estimate: float) -> bool:
        return spent + estimate <= self.last_moment

    def for_runs(self, spent: float, left: float, total: int, run_cost: float) -> "Deadline":
        """The one to plan by, if `left` of `total` runs remain."""
        if spent + left * run_cost >= self.end:
            return self
        elapse = total * run_cost
        return Deadline(elapse, elapse - spent - left * run_cost, 0.0, run_cost, self.end)

    def cutoff(self, config_id: str, spent: float, estimate: float) -> Cutoff:
        is_out_of_runs = bool(self.run_cost) and self.fits(spent, estimate)
        return Cutoff(config_id, spent, estimate, self.margin, self.reserved, is_out_of_runs)


@dataclass
class Proposal:
    #: In the order in which they are to start.
    batches: list[Batch] = field(default_factory=list)
    #: Configs that will run soon, so that their builds can start.
    upcoming: list[Config] = field(default_factory=list)
    #: Slow work, such as fitting a model. The caller does it without holding its lock, and then
    #: asks again.
    computation: Callable[[], None] | None = None


class Permit(NamedTuple):
    #: Seconds after which the run cannot win any more.
    cap: float | None
    #: For a run that will wait in a cluster's queue: the latest `spent` at which it may start.
    start_by: float
    #: When it is stopped for the sake of the later stages.
    stop_by: float = math.inf
    #: Under `agree`, the baseline's answer on its instance.
    expected: Mapping[str, str | float | None] = {}


@dataclass
class Context:
    """What all stages of one invocation share."""

    standings: Standings
    deadline: Deadline = field(default_factory=Deadline)
    slots: int = 1
    #: The slots that one run of a config takes.
    width: Callable[[Config], int] = lambda config: 1
    #: False until a config's build is done.
    is_built: Callable[[Config], bool] = lambda config: True
    #: Equal for configs whose builds gave the same program.
    program: Callable[[Config], str] = lambda config: config.id
    #: Whether runs are taken to be timed by the wall clock, before any has shown how it is.
    is_timed_from_outside: bool = False
    #: The time of the last call that planned or observed.
    spent: float = 0.0
    #: Runs that time has stopped. They are not made again in this invocation.
    given_up: set[PlannedRun] = field(default_factory=set)
    in_flight: InFlight = field(default_factory=InFlight)
    #: Ids that get no more runs in this invocation.
    withdrawn: set[str] = field(default_factory=set)
    #: The runs that the round has begun, in all invocations.
    launched: int = 0
    #: Whether each run waits in a cluster's queue, so that none is quick.
    is_queued: bool = False

    @property
    def runs_left(self) -> float:
        """How many more runs `max_runs` lets the present stage admit."""
        if (most := self.standings.policy.max_runs) is None:
            return math.inf
        cost = self.deadline.run_cost
        kept = round(self.deadline.reserved / cost) if cost else 0
        return most - self.launched - self.in_flight.waiting() - kept

    def runs_in_time(self, ids: Collection[str], spent: float) -> float:
        """How many more runs of these configs the present stage can admit, after `spent`."""
        if cost := self.deadline.run_cost:
            return self.runs_left - round((spent - self.spent) / cost)
        runs = (self.deadline.end - spent) / max(self.pace(ids), 1e-9)
        return min(runs - len(self.in_flight), self.runs_left)

    def pace(self, ids: Collection[str]) -> float:
        """What one run of these configs takes from the deadline, with all slots at work."""
        if self.deadline.run_cost:
            return self.deadline.run_cost
        width = max((self.width(self.standings.configs[name]) for name in ids), default=1)
        return self.standings.durations.pace(ids, self.slots // width)

    @property
    def per_config(self) -> float:
        """What a new config takes from the deadline besides its runs."""
        return 0.0 if self.deadline.run_cost else self.standings.durations.per_config

    def wall_time_tells(self, config_id: str) -> bool:
        """Whether a run of this config that has taken long will also report a long time."""
        clocks = self.standings.clocks
        if not clocks.has_runs:
            return self.is_timed_from_outside
        return not clocks.have_differed or clocks.agree_for(config_id)

    def admit(self, proposal: Proposal, runs: Iterable[PlannedRun]) -> int:
        """Add some runs of one config to the proposal, as a batch. Returns the slots taken."""
        runs = tuple(runs)
        batch = Batch(runs, self.width(self.standings.configs[runs[0].config_id]))
        self.in_flight.add(batch)
        proposal.batches.append(batch)
        return batch.width * len(runs)

    def admit_each(
        self, runs: Iterable[PlannedRun], room: int, fits: Callable[[PlannedRun], object]
    ) -> Proposal:
        """A batch for each in turn, until the room is full, or one does not fit or is unbuilt."""
        proposal = Proposal()
        runs = iter(runs)
        while room > 0 and (run := next(runs, None)):
            config = self.standings.configs[run.config_id]
            if not fits(run):
                break
            if not self.is_built(config):
                proposal.upcoming.append(config)
                break
            room -= self.admit(proposal, [run])
        return proposal


class Stage(Protocol):
    #: Set once the deadline has ended the stage.
    cutoff: Cutoff | None

    @property
    def finished(self) -> bool:
        """It will propose nothing more."""

    def reserve(self) -> float:
        """The seconds before the deadline that earlier stages must leave to it."""

    def propose(self, spent: float, room: int) -> Proposal:
        """Admit runs until they fill `room` slots."""

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        """Asked as a run gets its slot. None if it is no longer wanted."""

    def observe(self, batch: Batch) -> None:
        """The batch has ended. Its results are in the standings; a run without one was lost."""

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        """Time has run out, for this config or for whatever was next."""


class SearchStage(Stage, Protocol):
    @property
    def pending(self) -> Collection[Config]:
        """The listed configs that have not begun."""

    def end_intake(self, spent: float, config_id: str | None = None) -> None:
        """Start no new config."""
