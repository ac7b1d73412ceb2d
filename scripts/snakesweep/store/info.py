"""round.json: what a round measures, and the invocations that have worked on it."""

import contextlib
import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import NotRequired, TypedDict

import snakesweep
from snakesweep.run.checkout import git
from snakesweep.run.content import Content
from snakesweep.store.files import Json, timestamp

#: The version of round.json and of the layout around it.
FORMAT = 1


def provenance(cwd: Path) -> Json:
    loaded = (name for name in ("snakemake", "numpy") if name in sys.modules)
    return {
        "started_at": timestamp(),
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": _cpu_model(),
        "cpu_count": os.cpu_count(),
        "versions": {
            "snakesweep": snakesweep.__version__,
            "python": platform.python_version(),
            **{name: getattr(sys.modules[name], "__version__", "unknown") for name in loaded},
        },
        "git": git_state(cwd),
    }


def git_state(cwd: Path) -> Json:
    """The commit, the branch, and whether files are modified.

    Empty outside a repository, and in one so large that asking would eat the deadline.
    """
    try:
        lines = git(cwd, "status", "--porcelain=v2", "--branch", "-uno", timeout=1).splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    return {
        "commit": headers.get("branch.oid"),
        "branch": headers.get("branch.head"),
        "dirty": len(lines) > len(headers),
    }


def _cpu_model() -> str:
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as info:
        if match := re.search(r"model name\s*: (.*)", info.read(4096)):
            return match[1]
    return platform.machine()


class Invocation(TypedDict):
    """Stored with the keys of `provenance` too. Moments are seconds since the epoch."""

    token: str
    began: float
    host: str
    git: Json
    pid: NotRequired[int]
    deadline: NotRequired[float | None]
    configs: NotRequired[int | None]


@dataclass
class RoundInfo:
    """docs/formats.md explains each field. The defaults suit rounds written without it.

    It is false for a round that has no round.json: a new one, or one of runledger's.
    """

    schema_version: int = FORMAT
    uid: str | None = None
    status: str | None = None
    #: Whether the status `cutoff` is due to `max_runs`.
    is_out_of_runs: bool = False
    opened_because: str | None = None
    #: An earlier round's winner that this one runs too.
    last_winner: Json | None = None
    objective: str | None = None
    fold: str | None = None
    aggregate: str | None = None
    penalty: float | None = None
    require: list[str] = field(default_factory=list)
    tradeoff: list[str] = field(default_factory=list)
    tolerance: float | None = None
    #: The fields of `Suite`, if each run reports many benchmarks.
    suite: Json | None = None
    #: Under that setting, the instances in their order.
    per_instance: list[str] = field(default_factory=list)
    instances: int = 0
    test_instances: int = 0
    terms: str | None = None
    #: By the name of a figure, the unit that the first run gave it. All runs are converted to it.
    units: dict[str, str] = field(default_factory=dict)
    interleaved: bool = False
    table_defaults: bool = True
    baseline: str | None = None
    seed: int = 0
    #: The `seed` that the round began with, from which its runs get theirs.
    run_seed: int = 0
    settings: Json = field(default_factory=dict)
    meaning: Json = field(default_factory=dict)
    draw: str | None = None
    retired: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    files: dict[str, Content] = field(default_factory=dict)
    frozen: dict[str, Content] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    data: dict[str, Content] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    read_files: dict[str, list[int]] = field(default_factory=dict)
    invocations: list[Invocation] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.meaning)

    @classmethod
    def from_json(cls, stored: Json) -> "RoundInfo":
        return cls(**{one.name: stored[one.name] for one in fields(cls) if one.name in stored})

    def to_json(self) -> Json:
        return dict(vars(self))

    @property
    def last_invocation(self) -> Json:
        """The record of the last invocation; empty if there has been none."""
        return dict(self.invocations[-1]) if self.invocations else {}

    @property
    def recipe(self) -> Json:
        stored: Json = self.meaning.get("recipe", {})
        return stored

    @property
    def levels(self) -> tuple[str, ...]:
        """The levels of `fidelity`, the cheapest first."""
        return tuple(self.recipe.get("levels", ()))

    @property
    def is_study(self) -> bool:
        """Whether its runs were told to a `Study`, and no command was launched."""
        return bool(self.recipe.get("measure", {}).get("kind") == "study")

    @property
    def is_plain(self) -> bool:
        """Whether the search planned each config's runs before it saw any result."""
        given = self.settings
        adapts = given.get("race") or given.get("search") == "adaptive" or "fidelity" in given
        return not (adapts or self.per_instance)
