"""A study on a simulated clock. The study plans everything; this only lets time pass."""

import heapq
import itertools
import logging
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from snakesweep import Study, Trial
from snakesweep.model.space.space import Space
from snakesweep.settings.from_python import StudySettings

logging.getLogger("snakesweep").setLevel(logging.ERROR)


class Result(NamedTuple):
    """What a program would do if it were left to finish."""

    seconds: float
    score: float | None = None
    status: str = "ok"
    metrics: Mapping[str, float] = {}


Program = Callable[[Trial], Result]


@dataclass
class Clock:
    now: float = 0.0

    def __call__(self) -> float:
        return self.now


class Played(NamedTuple):
    study: Study
    #: In the order in which they were asked for.
    trials: list[Trial]
    seconds: float
    #: For which slots were at work, summed.
    busy: float


def play(
    settings: Mapping[str, Any],
    program: Program,
    slots: int = 1,
    *,
    space: Space | None = None,
    stop_at: float = math.inf,
    kill_at: float = math.inf,
    directory: str | os.PathLike[str] | None = None,
) -> Played:
    """Trials end in the order of their length, and are stopped at their cap.

    `space` replaces that of the settings, for a table with holes that no constraint describes.
    After `stop_at` the study is asked to stop, and at `kill_at` it is left as it is.
    """
    clock = Clock()
    given: Any = settings
    if space:
        given = StudySettings(
            {**settings, "space": {p.name: p.values for p in space.parameters}}, None
        )
        given.settings = replace(given.settings, space=space)
    study = Study(given, slots, clock, directory)
    trials, busy, numbers = [], 0.0, itertools.count()
    out: list[tuple[float, int, Trial, Result]] = []
    while not study.finished:
        while trial := study.ask():
            result = program(trial)
            if trial.cap is not None and result.seconds > trial.cap:
                result = Result(trial.cap, status="stopped")
            trials.append(trial)
            heapq.heappush(out, (clock.now + result.seconds, next(numbers), trial, result))
        if not out or out[0][0] > kill_at:
            break
        clock.now, _, trial, result = heapq.heappop(out)
        busy += result.seconds
        study.tell(trial, result.score, result.seconds, result.status, **result.metrics)
        if clock.now >= stop_at:
            stop_at = math.inf
            study.stop()
    return Played(study, trials, clock.now, busy)
