"""Work that has been planned, a run or a build; and what the planner decides of a config."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

SEARCH, CONFIRM, SIMPLIFY, TEST = "search", "confirm", "simplify", "test"
#: A run of the baseline that only gives the answer for `agree`. It counts for nothing else.
AGREE = "agree"
#: One more run of a known config during the search, to check the machine. It is in no row.
REPEAT = "repeat"
#: In memory, a run at a cheap level of fidelity has a stage of its own. On disk it is a search run.
_CHEAP = "level "


class PlannedRun(NamedTuple):
    """What identifies a run within its round, before it starts and after."""

    config_id: str
    rep: int
    #: Empty in a sweep without instances.
    instance: str = ""
    stage: str = SEARCH

    @property
    def level(self) -> str:
        """Empty at the last level, and without `fidelity`."""
        return self.stage.removeprefix(_CHEAP) if self.stage.startswith(_CHEAP) else ""

    @property
    def public_stage(self) -> str:
        return SEARCH if self.level else self.stage


def cheap_stage(level: str) -> str:
    return _CHEAP + level


class PlannedBuild(NamedTuple):
    #: A digest of the rendered `build` command, and the name of the build's folder.
    key: str
    #: One of the configs that share it.
    config_id: str


def block_order(seed: int, instance: str, rep: int) -> tuple[int, bytes]:
    """Fresh runs are made in this order: pass by pass, each over the instances at random."""
    return rep, hashlib.blake2b(f"{seed} {rep} {instance}".encode(), digest_size=8).digest()


def passes(instances: Sequence[str], first_rep: int, seed: int) -> Iterator[tuple[str, int]]:
    """The instance and the repetition of each block, without end."""
    for rep in itertools.count(first_rep):
        for name in sorted(instances, key=lambda name: block_order(seed, name, rep)):
            yield name, rep


class Standing(StrEnum):
    """Every one but the first stands in the `notes` of results.csv, in place of the outcome."""

    IN = "in"
    #: It lacks runs, as it was behind.
    RACED = "raced"
    #: It lacks a run, which was stopped once it had taken too long to win.
    CAPPED = "capped"
    OVER_LIMIT = "over-limit"


def split_notes(notes: str) -> tuple[str, Standing]:
    """The outcome and the standing that a row's `notes` mean."""
    if notes in (Standing.RACED, Standing.OVER_LIMIT):
        return "ok", Standing(notes)
    return notes, Standing.CAPPED if notes == Standing.CAPPED else Standing.IN
