"""The way of each job: admitted by the planner, started on a back end, and its result told."""

import math
import shutil
from collections.abc import Callable

from snakesweep.drivers.backends.backend import (
    Backend,
    BuildJob,
    Job,
    Outcome,
    RunJob,
    batch_marker,
)
from snakesweep.drivers.backends.cluster_submit import ClusterBackend
from snakesweep.drivers.backends.local import LocalBackend
from snakesweep.drivers.commands.job_queue import JobQueue, Losses, Wave
from snakesweep.drivers.commands.live_round import LiveRound
from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.errors import explain
from snakesweep.model.config import Config

#: Seconds to wait for a job to end, before the planner is asked again all the same.
PLANNING_PAUSE = 0.2


class Dispatcher:
    """Any thread may call. `on_batch` is called under the lock, after a batch's row is written."""

    cluster_backend = ClusterBackend
    #: Whether closing cancels jobs that Snakemake would then wait for, until its next poll.
    cancels_idle_jobs = False

    def __init__(self, live: LiveRound, writer: RoundWriter, on_batch: Callable[[], None]) -> None:
        self._live, self._writer, self._on_batch = live, writer, on_batch
        self._settings, self._site, self._times = live.settings, live.site, live.times
        self.backend: Backend
        if live.site.cluster:
            self.backend = self.cluster_backend(live.round, live.settings)
        else:
            slots = live.site.slots
            self.backend = LocalBackend(live.round, slots, live.lock_descriptor, live.crowding)
        self.queue = JobQueue(live.found, writer, live.site, live.times, live.token, self._cores_of)
        self._core = self.queue.core
        self.losses = Losses(self._core)
        #: How many runs this invocation has launched.
        self.launched = 0
        #: Markers of the jobs that Snakemake has still to finish.
        self.markers: list[str] = []

    def begin(self, close: Callable[[str | None], None]) -> None:
        """Called once the round is open. `close` is for a dispatcher with a thread of its own."""

    def admit(self) -> bool:
        """Admit a wave, or else wait a moment. Returns whether Snakemake has new jobs."""
        return self._plan()

    def perform(self, key: str) -> None:
        """A run or a build has got its slot on this machine: carry it out."""
        if not (job := self.queue.jobs.get(key)):
            return
        cores = 1
        if isinstance(job, RunJob):  # more may be known of it by now
            cores = self._cores_of(job.config)
            job.width = self._site.width(self._settings, job.config, cores)
        with self._live.turns.run(cores):
            if self._start(job):
                self.job_ended(key, True)

    def job_ended(self, key: str, succeeded: bool, put_off: str | None = None) -> None:
        """Collect a job's result. `put_off` says why a scheduler would not take it just now."""
        job, outcome = self.queue.jobs.get(key), Outcome()
        if not job or not self.queue.is_open(job):
            return
        try:
            outcome = self.backend.collect(job, succeeded)
        except OSError as error:
            self._live.stop(explain(error))
        self._end(job, outcome, put_off)

    def finish_batch(self, key: str) -> None:
        """All runs of a batch have ended: fold them into their row."""
        with self._live.guarded():
            if key in self.queue.batches:
                self.queue.finish_batch(key)
                self._on_batch()

    def finish_all(self) -> None:
        """End the jobs that are still open, and keep the runs that finished. Hold the lock."""
        is_late = self._times.time_to_run() <= 0
        if is_late:
            for config_id in self.queue.unfinished_builds():
                self._warn_of_late_build(config_id)
        self.queue.finish_all(stopped=is_late and self._starts_at_once)

    def remove_unfinished(self) -> None:
        """Snakemake makes a folder for each job, also for the runs that never finish."""
        for folder in list(self.queue.unfinished):
            if not (folder / "meta.json").exists():
                shutil.rmtree(folder, ignore_errors=True)

    @property
    def _starts_at_once(self) -> bool:
        """Whether a run starts when it gets its permit, so that its length is known here."""
        return not self.backend.queues

    def _cores_of(self, config: Config) -> int:
        """The cores that a config asks for, or that its runs are seen to use if that is more."""
        crowding = self._live.crowding
        seen = crowding.expected_cores(config.id) if crowding else 0
        return max(config.cores, seen)

    def _plan(self) -> bool:
        """Ask the planner once. Returns whether its wave has any job."""
        wave = Wave([], [])
        with self._live.guarded():
            if self._core.is_over:
                self._times.halt()
                return False
            wave = self._next_wave()
            self._hand_out(wave)
            if not (wave.jobs or wave.computation or self._core.is_over):
                self._live.changed.wait(PLANNING_PAUSE)
        if wave.computation and not wave.jobs:
            self._live.compute(wave.computation)
        return bool(wave.jobs)

    def _next_wave(self) -> Wave:
        if self.backend.is_paused:
            return Wave([], [])
        return self.queue.admit(self._site.slots, self.backend.queues)

    def _hand_out(self, wave: Wave) -> None:
        self.markers += [batch_marker(self._live.round, key) for key in wave.batches]
        self.markers += [job.marker for job in wave.jobs if isinstance(job, BuildJob)]
        if self.backend.queues:
            for job in wave.jobs:
                self._start(job)

    def _start(self, job: Job) -> bool:
        """Returns False, and ends the job, if it is no longer wanted."""
        is_wanted = False
        with self._live.guarded():
            if self.queue.is_open(job):
                is_wanted = self._submit(job)
                if not is_wanted:
                    self.queue.end(job, None)
        return is_wanted

    def _submit(self, job: Job) -> bool:
        start_by, stop_by = math.inf, self._times.stop_at()
        if isinstance(job, RunJob):
            if not (permit := self._core.start(job.run)):
                return False
            self.queue.clear_way(job)
            job.spec["cap"], start_by = permit.cap, permit.start_by
            job.spec["expected"] = dict(permit.expected)
            if self._starts_at_once:
                stop_by = min(stop_by, permit.stop_by)
            self.launched += 1
        elif self._times.time_to_start() <= 0 or (
            isinstance(job, BuildJob) and self._core.planner.stage.cutoff
        ):
            return False
        job.spec["deadline"] = self._live.clock.epoch(stop_by)
        self.backend.submit(job, self._live.clock.epoch(start_by))
        return True

    def _end(self, job: Job, outcome: Outcome, put_off: str | None = None) -> None:
        with self._live.guarded():
            if not self.queue.is_open(job):
                return
            if outcome.was_crowded:
                self.queue.discard(job)
                self._writer.warn(
                    "jobs use more cores than ranks × omp, so fewer now run at once, and the runs "
                    "that were crowded are measured again"
                )
                return
            is_run = isinstance(job, RunJob)
            gave_nothing = not any(outcome) and not put_off
            is_late = gave_nothing and self._live.clock.epoch_is_near(job.spec.get("deadline"))
            if is_late and isinstance(job, BuildJob):
                self._warn_of_late_build(job.config.id)
            self.queue.end(job, outcome.meta, stopped=is_late and self._starts_at_once)
            if is_run and (outcome.refusal or put_off):
                self.launched -= 1

            if outcome.changed:
                self.queue.check_change(job, outcome.changed)
            elif put_off:
                self._writer.warn(f"the scheduler takes no job now, so the sweep waits: {put_off}")
            elif outcome.refusal == "cutoff":
                self._core.withdraw(job.config.id, too_late=True)
            elif gave_nothing and not self._live.stopping:
                if not is_late:
                    self.losses.note(job)
                elif not (is_run and self._starts_at_once):
                    self._times.note_stopped_run()

    def _warn_of_late_build(self, config_id: str) -> None:
        self._writer.warn(
            f"the build for id {config_id} had not finished by the deadline, so it was not measured"
        )
