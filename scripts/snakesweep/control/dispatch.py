"""A job's start and its end: the permit that it needs, and what its outcome means."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager

from snakesweep.backends.base import Backend, Outcome
from snakesweep.backends.jobs import BuildJob, Job, PackJob, RunJob
from snakesweep.control.losses import Losses
from snakesweep.control.queue import JobQueue
from snakesweep.control.timetable import Timetable
from snakesweep.rounds.writer import RoundWriter


class Dispatcher:
    """Any thread may call: `guarded` holds the controller's lock."""

    def __init__(
        self,
        queue: JobQueue,
        backend: Backend,
        writer: RoundWriter,
        times: Timetable,
        guarded: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._queue, self._backend, self._writer = queue, backend, writer
        self._times, self._clock, self._guarded = times, times.clock, guarded
        self._planner = queue.planner
        self.losses = Losses(self._planner, writer)
        #: How many runs have been launched.
        self.launched = 0

    def start(self, job: Job) -> bool:
        """Returns False, and ends the job, if it is no longer wanted."""
        is_wanted = False
        with self._guarded():
            if self._queue.is_open(job) and not (is_wanted := self._submit(job)):
                self._queue.end(job, None)
        return is_wanted

    def end(self, job: Job, outcome: Outcome, put_off: str | None = None) -> None:
        """`put_off` says why a scheduler would not take the job just now."""
        with self._guarded():
            if not self._queue.is_open(job):
                return
            self._queue.end(job, outcome.meta)
            self.launched -= isinstance(job, RunJob) and bool(outcome.refusal or put_off)
            if outcome.changed:
                self._queue.check_change(job, outcome.changed)
            elif put_off:
                self._writer.warn(f"the scheduler takes no job now, so the sweep waits: {put_off}")
            elif outcome.refusal == "cutoff":
                self._planner.withdraw(job.config.id, self._clock.spent())
            elif any(outcome) or self._times.stopping:
                return
            elif self._clock.epoch_is_near(job.spec.get("deadline")):
                self._times.note_stopped_run()
            else:
                self.losses.note(job)

    def _submit(self, job: Job) -> bool:
        if self._times.time_to_start() <= 0:
            return False
        start_by = math.inf
        if isinstance(job, RunJob):
            if not (permit := self._planner.start(job.run, self._clock.spent())):
                return False
            self._queue.clear_way(job)
            job.spec["cap"], start_by = permit
            self.launched += 1
        elif isinstance(job, BuildJob) and self._planner.stage.cutoff:
            return False
        job.spec["deadline"] = self._clock.epoch(self._times.stop_at())
        if not self._queue.packs or isinstance(job, PackJob):
            self._backend.submit(job, self._clock.epoch(start_by))
        return True
