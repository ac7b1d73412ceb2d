"""The time spent by this process, and the time that an allocation leaves it."""

import contextlib
import logging
import math
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.settings.model import Settings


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
