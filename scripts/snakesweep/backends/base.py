"""What a back end is, and how many runs it can hold."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from snakesweep.backends.jobs import Job
from snakesweep.execution.spec import Meta
from snakesweep.records.config import Config
from snakesweep.settings.model import Settings

#: More slots than this do not widen a wave.
_MOST_SLOTS = 512


class Site(NamedTuple):
    #: `--cores`, or on a cluster `--jobs`.
    capacity: int
    cluster: bool = False

    def one_at_a_time(self, settings: Settings) -> bool:
        """On a cluster, `exclusive` asks for a whole node for each run instead."""
        if settings.shares_result_file or settings.shares_service_address:
            return True
        return settings.exclusive and not self.cluster

    def can_crowd(self, settings: Settings) -> bool:
        """Whether timed runs go side by side on this machine, on whichever cores are free."""
        is_apart = self.cluster or self.slots == 1 or settings.pin or self.one_at_a_time(settings)
        return settings.objective.needs_time and not is_apart

    @property
    def slots(self) -> int:
        return min(self.capacity, _MOST_SLOTS)

    def width(self, settings: Settings, config: Config, cores_seen: int = 0) -> int:
        """The slots that one run takes: for the cores that it asks for, or is seen to use."""
        if self.one_at_a_time(settings):
            return self.slots
        return 1 if self.cluster else min(max(config.cores, cores_seen), self.slots)


class Outcome(NamedTuple):
    #: The snapshot's meta.json. With none of these, the job was stopped or lost.
    meta: Meta | None = None
    #: Why a node launched nothing: `cutoff` or `given-up`.
    refusal: str | None = None
    #: The path of a program or an input that was not what the round measures.
    changed: str | None = None
    #: Whether it shared its cores with other jobs, so that its snapshot must not count.
    was_crowded: bool = False


class Backend(Protocol):
    #: Whether jobs wait in a queue of the back end's own. They are then submitted as soon as they
    #: are admitted; otherwise only when they get a slot.
    queues: bool

    @property
    def is_paused(self) -> bool:
        """Whether it takes no job just now."""

    def open(self) -> None:
        """Called once, if there is work to do."""

    def submit(self, job: Job, start_by: float | None) -> None:
        """Quick. `start_by` is the moment, since the epoch, after which it may not start."""

    def collect(self, job: Job, succeeded: bool) -> Outcome:
        """Block until the job has ended. `succeeded` is False if its scheduler says it failed."""

    def stop(self, warn: Callable[[str], None]) -> None:
        """End every job."""
