"""The jobs of a sweep, one for each run and each build; and what carries them out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from snakesweep.model.config import Config
from snakesweep.model.plan import PlannedBuild, PlannedRun
from snakesweep.run.spec import Meta, RunSpec
from snakesweep.settings.model import Settings
from snakesweep.store.round import Round

#: More slots than this do not widen a wave.
_MOST_SLOTS = 512


@dataclass
class Job:
    #: Unique within the round's life, so that Snakemake never takes it for done.
    key: str
    spec: RunSpec
    config: Config
    #: The slots that it takes.
    width: int
    #: Jobs are to start in this order.
    rank: int
    was_crowded: bool = field(default=False, init=False)

    @property
    def folder(self) -> Path:
        return Path(self.spec["folder"])

    @property
    def label(self) -> str:
        """The job's name in messages."""
        return self.folder.name

    @property
    def marker(self) -> str:
        return job_marker(self.folder, self.key)


@dataclass
class RunJob(Job):
    run: PlannedRun
    #: An earlier attempt is still in its folder, and gives way only when this one starts.
    replaces: bool = False


@dataclass
class BuildJob(Job):
    build: PlannedBuild


def job_marker(folder: Path, key: str) -> str:
    return f"{folder}/.job-{key}"


def batch_marker(round_: Round, key: str) -> str:
    return f"{round_.jobs}/{key}.row"


def winner_file(round_: Round, token: str) -> Path:
    return round_.jobs / f"{token}.winner.json"


class Site(NamedTuple):
    #: `--cores`, or on a cluster `--jobs`.
    capacity: int
    cluster: bool = False

    def one_at_a_time(self, settings: Settings) -> bool:
        """Whether runs may not overlap.

        On a cluster, `exclusive` asks for a whole node for each run instead.
        """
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
        if self.cluster:
            return 1
        cores = max(config.cores, cores_seen)
        return min(cores, self.slots)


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
