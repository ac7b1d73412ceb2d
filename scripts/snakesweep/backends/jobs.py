"""The jobs that a sweep hands to Snakemake: one for each run, and one for each build."""

from dataclasses import dataclass, field
from pathlib import Path

from snakesweep.execution.spec import RunSpec
from snakesweep.ledger.rounds import Round
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedBuild, PlannedRun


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
        """For messages."""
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
