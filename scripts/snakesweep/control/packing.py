"""The setting `pack`: a few long cluster jobs, each of which is handed one run after another.

A run gets its permit when a job is free for it, as on this machine. So the cutoff, racing and caps
work as they do here.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from snakesweep.backends.base import Outcome
from snakesweep.backends.cluster_submit import ClusterBackend
from snakesweep.backends.jobs import Job, PackJob
from snakesweep.control.queue import JobQueue
from snakesweep.records.config import as_text
from snakesweep.rounds.resume import Resumption

#: Until runs have been timed, and for little work, this many jobs go, each with this many runs.
_FEWEST_JOBS, _FEWEST_RUNS = 4, 8
#: A job that has had nothing to do for this many seconds is let go.
_IDLE = 30.0


class Calls(NamedTuple):
    """The controller's part. Each call takes its lock."""

    #: Returns whether the job is still wanted.
    start: Callable[[Job], bool]
    end: Callable[[Job, Outcome], None]
    finish_batch: Callable[[str], None]
    #: Seconds until runs are stopped; none once the sweep is stopping.
    time_left: Callable[[], float]


class Packer:
    def __init__(
        self,
        found: Resumption,
        queue: JobQueue,
        backend: ClusterBackend,
        calls: Calls,
        lock: threading.Condition,
    ) -> None:
        self._settings, self._queue, self._backend = found.settings, queue, backend
        self._calls, self._changed = calls, lock
        self._context = queue.planner.context
        self._most, self._context.slots = self._context.slots, 1
        if self._settings.shares_result_file:
            self._most = 1
        self._waiting: deque[Job] = deque()
        self._submitted = self._working = 0
        known = found.selection.configs
        unlisted = (found.selection.total or math.inf) - len(known)
        wanted = self._context.standings.runs_wanted
        self._total_runs = sum(map(wanted, known)) + unlisted * wanted(self._settings.defaults)
        self._shape = self._settings.defaults._replace(
            ranks=self._largest(found, "ranks"), omp=self._largest(found, "omp")
        )

    def take(self, jobs: list[Job]) -> None:
        """Queue these runs and builds. It needs the lock, as does `new_packs`."""
        self._waiting += jobs

    def new_packs(self) -> list[Job]:
        """The cluster jobs to submit now."""
        missing = self._jobs_wanted() - self._submitted if self._waiting else 0
        packs: list[Job] = [self._queue.add_pack(self._shape) for _ in range(missing)]
        self._submitted += len(packs)
        for pack in packs:
            threading.Thread(target=self._serve, args=[pack], daemon=True, name="pack").start()
        return packs

    def _jobs_wanted(self) -> int:
        """Enough to do the work that is left in one `pack` each, or by the deadline."""
        standings, planner = self._context.standings, self._queue.planner
        if planner.stage is not planner.search:
            return min(_FEWEST_JOBS, self._most)
        left = max(self._total_runs - sum(map(len, standings.runs.values())), 1)
        seconds = max(min(self._settings.pack or 0.0, self._calls.time_left()), 1.0)
        each = standings.mean_duration()
        wanted = max(min(left / _FEWEST_RUNS, _FEWEST_JOBS), left * each / seconds if each else 0)
        return math.ceil(min(wanted, left, self._most))

    def _serve(self, pack: PackJob) -> None:
        try:
            if self._backend.await_pack(pack):
                self._count_working(+1)
                try:
                    self._work(pack)
                finally:
                    self._count_working(-1)
        finally:
            self._backend.dismiss(pack)
            with self._changed:
                self._submitted -= 1
                self._changed.notify_all()

    def _work(self, pack: PackJob) -> None:
        until = time.monotonic() + (self._settings.pack or 0.0)
        is_alive = True
        while is_alive and time.monotonic() < until and (job := self._next_job(pack)):
            if self._calls.start(job):
                outcome = self._backend.hand_over(pack, job)
                self._calls.end(job, outcome)
                is_alive = any(outcome)
            with self._changed:
                ended = self._queue.ended_batches()
            for key in ended:
                self._calls.finish_batch(key)

    def _next_job(self, pack: PackJob) -> Job | None:
        """None also if the job was killed while it waited, as no run need be lost to that."""
        until = time.monotonic() + _IDLE
        while self._calls.time_left() > 0 and not self._backend.has_ended(pack):
            with self._changed:
                if self._waiting or time.monotonic() >= until:
                    return self._waiting.popleft() if self._waiting else None
                self._changed.wait(1.0)
        return None

    def _count_working(self, change: int) -> None:
        with self._changed:
            self._working += change
            self._context.slots = max(self._working, 1)
            self._changed.notify_all()

    def _largest(self, found: Resumption, column: str) -> int:
        """Any job may be handed any run, so each asks for the most that one needs."""
        space = self._settings.space
        axes = [p for p in space.parameters if p.name == column] if space else []
        values = [int(as_text(v)) for axis in axes for v in axis.values or [str(int(axis.high))]]
        configs = [*found.configs.values()] or [self._settings.defaults]
        return max(*values, *(getattr(config, column) for config in configs), 1)
