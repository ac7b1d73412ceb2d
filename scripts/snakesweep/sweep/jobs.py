"""The jobs that a sweep hands to Snakemake, and where they run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from snakesweep.execution.ticket import Ticket
from snakesweep.ledger.rounds import Round
from snakesweep.planning.planner import Step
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
        return settings.recipe.shares_result_file or (settings.exclusive and not self.cluster)

    @property
    def slots(self) -> int:
        return min(self.capacity, _MOST_SLOTS)

    def width(self, settings: Settings, config: Config) -> int:
        """The slots that one run takes."""
        if self.one_at_a_time(settings):
            return self.slots
        return 1 if self.cluster else min(config.cores, self.slots)


@dataclass
class Task:
    """A run or a build: one job that carries out one ticket."""

    #: Unique within the round's life, so that Snakemake never takes it for done.
    key: str
    ticket: Ticket
    config: Config
    width: int
    rank: int
    #: An earlier attempt is still in its folder, and gives way only when this one starts.
    replaces: bool = False
    ended: bool = False
    #: It has a snapshot, and the session knows.
    collected: bool = False

    @property
    def folder(self) -> Path:
        return Path(self.ticket["folder"])

    @property
    def marker(self) -> str:
        return task_marker(self.folder, self.key)


@dataclass
class Flight:
    """A step whose aggregate job has not run yet."""

    step: Step
    tasks: list[Task] = field(default_factory=list)

    @property
    def load(self) -> int:
        """Its last slot counts until it has landed, so that planning sees the result."""
        return self.tasks[0].width * max(sum(not task.ended for task in self.tasks), 1)


def task_marker(folder: Path, key: str) -> str:
    return f"{folder}/.job-{key}"


def row_marker(round_: Round, key: str) -> str:
    return f"{round_.jobs}/{key}.row"


def winner_file(round_: Round, token: str) -> Path:
    return round_.jobs / f"{token}.winner.json"
