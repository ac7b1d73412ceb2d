"""The clock; when a sweep's runs must stop, and when it must have closed."""

import contextlib
import logging
import math
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.report.refresher import Cost
from snakesweep.search.stage import Deadline
from snakesweep.settings.model import Settings

#: Seconds on an idle machine to end the runs, and to leave once all is written.
_STOPPING, _LEAVING = 0.3, 0.45
#: At most this share of `elapse` is kept for the parts of the reports that can be skipped.
_ANALYSIS_SHARE = 0.1


class Clock:
    def __init__(self, spent: float = 0.0, source: Callable[[], float] = time.monotonic) -> None:
        self._source, self._began = source, source() - spent

    @classmethod
    def of_process(cls) -> "Clock":
        ticks = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[19])
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
        # A shell that ends in `exec snakemake` passes its own age on. Snakemake imports
        # `logging` at once, which dates the exec.
        running = logging.makeLogRecord({}).relativeCreated / 1000
        return cls(age if 0 <= age - running < 1.5 else running + 0.25)

    def spent(self) -> float:
        return float(self._source() - self._began)

    def epoch(self, spent: float) -> float | None:
        """The moment at which `spent` is reached, for other processes and hosts."""
        return None if spent == math.inf else time.time() + spent - self.spent()

    def epoch_is_near(self, epoch: float | None) -> bool:
        return epoch is not None and time.time() >= epoch - 0.5

    def slowdown(self) -> float:
        """How many times as long this process has taken as it would on an idle machine."""
        with contextlib.suppress(OSError, ValueError, ZeroDivisionError):
            running, waiting = map(int, Path("/proc/self/schedstat").read_text().split()[:2])
            return min(1 + waiting / running, 4.0)
        return 1.0


def resolve_elapse(settings: Settings, clock: Clock) -> float | None:
    if not isinstance(settings.elapse, str):
        return settings.elapse
    job = os.environ.get("SLURM_JOB_ID")
    if not job:
        raise SweepError(
            "deadline: allocation works only inside a Slurm job (SLURM_JOB_ID is not set). "
            "Start the sweep from a batch script, or give a duration."
        )
    end = os.environ.get("SLURM_JOB_END_TIME") or _ask_squeue(job)
    if not end.isdecimal():
        raise SweepError(f"Slurm gives no end time for job {job} ({end}). Give a duration.")
    return clock.spent() + int(end) - time.time()


def _ask_squeue(job: str) -> str:
    """Slurm sets SLURM_JOB_END_TIME only from version 23.02."""
    try:
        answer = subprocess.run(
            ["squeue", "-h", "-j", job, "-o", "%e"],
            env={**os.environ, "SLURM_TIME_FORMAT": "%s"},
            capture_output=True,
            text=True,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (answer.stdout or answer.stderr).strip().partition("\n")[0]


class Timetable:
    """All times are those of `clock`. Any thread may read them.

    `closing` gives the cost of the reports. Without it, closing takes no time on this clock.
    """

    def __init__(
        self, settings: Settings, clock: Clock, closing: Callable[[], Cost] | None = None
    ) -> None:
        self.clock, self._margin, self._closing = clock, settings.margin, closing
        self.elapse = resolve_elapse(settings, clock)
        # A deadline that had passed before we started is beyond saving: finish properly.
        in_time = self.elapse is not None and clock.spent() < self.elapse - _LEAVING
        self._close_by = self.elapse if self.elapse and in_time and closing else math.inf
        self._requested = self._reached = math.inf
        self._halted = False

    @property
    def is_halted(self) -> bool:
        """Whether nothing more starts."""
        return self._halted

    @property
    def has_closing_cost(self) -> bool:
        return self._closing is not None

    @property
    def was_stopped(self) -> bool:
        return self._requested < math.inf

    def deadline(self) -> Deadline:
        """What planning goes by."""
        margin = self._present_margin()
        if not self.was_stopped:
            return Deadline(self.elapse, margin)
        return Deadline(self.stop_at() + margin, margin)

    def stop_at(self) -> float:
        """When runs are stopped: at `elapse - margin`, or sooner if closing needs longer."""
        if self.elapse is None:
            return self._requested
        return min(self.elapse - self._present_margin(), self._requested)

    def time_to_run(self) -> float:
        return self.stop_at() - self.clock.spent()

    def time_to_start(self) -> float:
        return 0.0 if self._halted else self.time_to_run()

    def time_to_close(self) -> float:
        slowdown = self._closing().slowdown if self._closing else 1.0
        return self._close_by - _LEAVING * math.sqrt(slowdown) - self.clock.spent()

    def note_stopped_run(self) -> None:
        """Closing may since have been found cheaper, but that is no time to start it again in."""
        self._reached = min(self._reached, self.clock.spent())

    def stop_runs_in(self, seconds: float) -> None:
        """Bring the deadline forward. The reports still get all the time that they need."""
        self._requested = min(self.stop_at(), self.clock.spent() + seconds)

    def halt(self, within: float = math.inf) -> None:
        """Start nothing more, and close `within` seconds."""
        self._halted = True
        self._close_by = min(self._close_by, self.clock.spent() + within)

    def _present_margin(self) -> float:
        if self.elapse is None:
            return self._margin
        closing = 0.0
        if self._closing:
            cost = self._closing()
            closing = _STOPPING + _LEAVING * cost.slowdown + 3 * cost.tables
            closing += min(2 * cost.marginals + cost.pairs, _ANALYSIS_SHARE * self.elapse)
        return max(self._margin, closing, self.elapse - self._reached)
