"""A trial of a `Study`, and the run that its figures make."""

import math
import numbers
import subprocess
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from snakesweep import limits
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.limit import metric_of
from snakesweep.model.objective import Objective
from snakesweep.model.run import Run

STATUSES = ("ok", "failed", "incorrect", "stopped")
#: What a sweep measures of every process, and a study knows only if it is told.
_OF_A_PROCESS = ("cpu_sec", "maxrss_mb", "stdout_bytes")


@dataclass(frozen=True)
class Trial:
    """One run to make. `Study.ask` gives it, and `Study.tell` takes it back, or a copy of it."""

    #: The config's, as in the leaderboard. Its repetitions share it.
    id: str
    params: dict[str, Any] = field(hash=False)
    instance: Any = field(hash=False)
    rep: int
    #: The same for every config at one instance and repetition.
    seed: int
    #: `search`, `confirm`, `simplify` or `test`.
    stage: str
    #: The seconds after which it should be stopped, if there is such a time.
    cap: float | None
    #: Tells it from every other trial, of this study or another.
    key: str = field(repr=False)


def checked_figures(status: object, figures: Mapping[str, object]) -> dict[str, float]:
    """The figures that are given, as floats. Raises SweepError for anything that is no number."""
    if status not in STATUSES:
        raise SweepError(
            f"a trial's status cannot be {status!r}. {suggestion(str(status), STATUSES)}"
        )
    if len(figures) > limits.EXTRA_METRICS + 2:
        raise SweepError(f"a trial takes up to {limits.EXTRA_METRICS} metrics. Leave some out.")
    return {name: _number(name, value) for name, value in figures.items() if value is not None}


def _number(name: str, value: Any) -> float:
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        return float(value)
    except OverflowError:
        return math.inf if isinstance(value, numbers.Real) else math.nan
    except (TypeError, ValueError):
        raise SweepError(
            f"the figure '{name}' is {value!r:.60}, which is no number. Give one, or None."
        ) from None


def with_figures(run: Run, figures: Mapping[str, float], objective: Objective) -> Run:
    """A completed run with the figures told. If a needed one is missing, `detail` says which."""
    known = {name: value for name, value in figures.items() if math.isfinite(value)}
    elapsed = figures.get("elapsed", run.wall)
    run = run._replace(
        elapsed=elapsed,
        score=known.get("score"),
        cpu=known.get("cpu_sec", 0.0),
        maxrss_kb=round(1024 * known.get("maxrss_mb", 0.0)),
        stdout_bytes=round(known["stdout_bytes"]) if "stdout_bytes" in known else None,
        metrics={n: v for n, v in known.items() if n not in ("score", "elapsed", *_OF_A_PROCESS)},
    )
    if not 0 <= elapsed < math.inf:
        return run._replace(elapsed=None, detail=f"elapsed was told as {elapsed}")
    for name in (*objective.metric.figure_names, *map(metric_of, objective.figures)):
        if run.figure(name) is None or (name in _OF_A_PROCESS and name not in known):
            detail = (
                f"{name} was told as {figures[name]}" if name in figures else f"no {name} was told"
            )
            if name == "score" and name not in figures:
                detail += "; give one, or set objective: min-elapsed if only the time counts"
            return run._replace(elapsed=None if name in _OF_A_PROCESS else elapsed, detail=detail)
    return run


def outcome_of(
    function: Callable[[Trial], Any], trial: Trial, clock: Callable[[], float]
) -> tuple[tuple[str, Mapping[str, Any], str], float]:
    """The status, the figures and the log of one call; and its seconds."""
    began = clock()
    try:
        returned = function(trial)
    except Exception as error:
        is_time_out = isinstance(error, TimeoutError | subprocess.TimeoutExpired)
        if is_time_out and clock() - began >= (trial.cap or math.inf):
            return ("stopped", {}, ""), 0.0
        return ("failed", {}, traceback.format_exc()), 0.0
    seconds = clock() - began
    figures = dict(returned) if isinstance(returned, Mapping) else {"score": returned}
    status = figures.pop("status", "ok")
    try:
        checked = checked_figures(status, {str(name): value for name, value in figures.items()})
    except SweepError as error:
        return ("failed", {}, str(error)), 0.0
    return (status, checked, ""), seconds
