"""A sweep of commands: the core behind a lock, with a back end for its jobs and a console.

Snakemake's job threads call in here.
"""

import dataclasses
import math
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from snakesweep.analysis.claims import Claims
from snakesweep.drivers.backends.backend import (
    Backend,
    BuildJob,
    Job,
    Outcome,
    RunJob,
    Site,
    batch_marker,
    winner_file,
)
from snakesweep.drivers.backends.cluster_submit import ClusterBackend
from snakesweep.drivers.backends.crowding import CrowdingWatch
from snakesweep.drivers.backends.local import LocalBackend
from snakesweep.drivers.commands.disturbances import CollisionWatch
from snakesweep.drivers.commands.job_queue import JobQueue, Losses, Wave
from snakesweep.drivers.commands.progress import ProgressReporter
from snakesweep.drivers.commands.turns import MachineTurns
from snakesweep.drivers.round.opening import claim_round
from snakesweep.drivers.round.timetable import Clock, Timetable
from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.errors import SweepError, explain
from snakesweep.model.config import Config
from snakesweep.model.plan import Standing
from snakesweep.report.console import Console
from snakesweep.report.publish import publish, report_names
from snakesweep.report.refresher import Refresher, Size
from snakesweep.search.samplers.adaptive import AdaptiveSampler
from snakesweep.settings.conda import activate
from snakesweep.settings.model import Settings
from snakesweep.stats import distributions
from snakesweep.stats.fold import Summary
from snakesweep.store import files, liveness
from snakesweep.store.candidate import winner_of
from snakesweep.store.stored import RoundData

#: A checkpoint returns at least this often, so that it can never hold Snakemake up for long.
_HEARTBEAT = 10.0


class Controller:
    cluster_backend = ClusterBackend
    #: Whether closing cancels jobs that Snakemake would then wait for, until its next poll.
    cancels_idle_jobs = False

    def __init__(self, settings: Settings, site: Site, clock: Clock) -> None:
        self.clock, self.console, self.site = clock, Console(), site
        self._times = Timetable(settings, clock, lambda: self._refresher.cost())
        self.elapse = self._times.elapse
        self.token = secrets.token_hex(5)
        #: Why the exit status is not 0.
        self.failure: str | None = None
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._closing = threading.Lock()
        self._held = threading.Semaphore()
        self._request: str | None = None
        self._collisions: CollisionWatch | None = None
        if settings.conda:
            left = (self.elapse or math.inf) - clock.spent() - settings.margin
            environment = activate(settings.conda, settings.workdir, left, self.console.say)
            settings = dataclasses.replace(settings, environment=environment)
        found, self._lock = claim_round(settings)
        self._found, self.round, self._settings = found, found.round, found.settings
        self._heartbeat = liveness.Heartbeat(self.round)
        self._crowding = CrowdingWatch(site.slots) if site.can_crowd(settings) else None
        self.backend: Backend = (
            self.cluster_backend(self.round, settings)
            if site.cluster
            else LocalBackend(self.round, site.slots, self._lock, self._crowding)
        )
        self._turns = MachineTurns(settings, site, self._crowding)
        self._writer = RoundWriter(found, self.console, self._on_row)
        self._progress = ProgressReporter(found, self._writer, clock, self.elapse, self.console)
        self._refresher: Refresher = Refresher(
            self._data, self._size, self._times.time_to_run, clock.slowdown(), self._turns.own_work
        )
        self.queue = JobQueue(found, self._writer, site, self._times, self.token, self._cores_of)
        self._core = self.queue.core
        self._losses, self._launched = Losses(self._core), 0
        #: Markers of the jobs that Snakemake has still to finish.
        self.markers: list[str] = []
        if self._has_nothing_to_do():
            self.token = self._writer.info.invocations[-1]["token"]
            self._times.halt()
            if self._writer.has_moved:  # the reports name paths
                self.round.save_info(self._writer.info)
                publish(self._writer.data())
                self.write_winner()
            self._progress.closing(Claims(self._writer.data()))
            self.closed.set()
            self.release()
        else:
            self._begin()

    @property
    def stopping(self) -> bool:
        return self._times.is_halted

    def stop_at(self) -> float:
        return self._times.stop_at()

    def heed_stop_request(self) -> None:
        """After `snakesweep stop`, the search ends and the later stages get their share."""
        request = liveness.stop_request(self.round)
        if not request or request == self._request:
            return
        with self._guarded():
            self._request = request
            self._progress.stop_requested(self._core.stop_search(now=request == liveness.NOW))
            self._writer.note_deadline(self.clock.epoch(self.stop_at()))

    def admit(self, engine_is_failing: Callable[[], bool] = lambda: False) -> bool:
        """Wait until there is a wave to admit. Returns False once the round is closed."""
        until = time.monotonic() + _HEARTBEAT
        while not self.stopping:
            if engine_is_failing():
                self.stop("Snakemake is stopping, so the sweep stops too.")
            elif self._admit_jobs() or time.monotonic() > until:
                return True
        self.close()
        return False

    def perform(self, key: str) -> None:
        """A run or a build has got its slot on this machine: carry it out."""
        if not (job := self.queue.jobs.get(key)):
            return
        cores = 1
        if isinstance(job, RunJob):  # more may be known of it by now
            cores = self._cores_of(job.config)
            job.width = self.site.width(self._settings, job.config, cores)
        with self._turns.run(cores):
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
            self.stop(explain(error))
        self._end(job, outcome, put_off)

    def finish_batch(self, key: str) -> None:
        with self._guarded():
            if key in self.queue.batches:
                self.queue.finish_batch(key)
                self._progress.batch_finished(bool(self._core.planner.search.cutoff))
                self._refresher.request()
                if self._collisions and (name := self._collisions.rewritten_file()):
                    self._turns.keep_apart()
                    self._writer.warn(
                        f"runs write the same file, {name}, so from now on they go one at a time. "
                        "If they also read it, the first few may have read each other's: set "
                        'cwd: "{run_dir}" to measure afresh, side by side in folders of their own'
                    )

    def warn(self, text: str) -> None:
        """Once, on the console and in errors.log."""
        with self._guarded():
            self._writer.warn(text)

    def stop(self, failure: str | None, within: float = math.inf) -> None:
        """Launch nothing more, and close `within` seconds. The first failure is the one shown."""
        self.failure = self.failure or failure
        self._times.halt(within)

    def close(self, failure: str | None = None) -> None:
        """Stop what runs, keep what has finished, and write the reports. Any thread may call."""
        self.stop(failure)
        with self._closing:
            if self.closed.is_set():
                return
            try:
                self.backend.stop(self.console.warn)
                with self._changed:
                    self._conclude()
                    data = self._writer.data()
                reports = self._refresher.write_tables(data)
                self._progress.closing(reports.claims)
                rows = data.rows.values()
                if not data.best() and any(
                    r.standing not in (Standing.CAPPED, Standing.RACED) for r in rows
                ):
                    self.stop(self._progress.no_winner())
                if skipped := self._refresher.write_analysis(
                    data, reports, self._times.time_to_close
                ):
                    self._progress.skipped(skipped)
            except (SweepError, OSError) as error:
                self.stop(explain(error))
            finally:
                if self.failure:
                    self.console.error(self.failure)
                self.closed.set()

    def write_winner(self) -> None:
        """The file that a host workflow's rules depend on: this round's best."""
        winner = winner_of(self._data()) or {"schema_version": 1, "id": None}
        files.write_atomic(winner_file(self.round, self.token), files.to_json(winner))

    def release(self) -> None:
        """Give up the round, once Snakemake is done with the markers of its jobs.

        It has made a folder for each, also for the runs that never finished.
        """
        if not self._held.acquire(blocking=False):
            return
        for folder in list(self.queue.unfinished):
            if not (folder / "meta.json").exists():
                shutil.rmtree(folder, ignore_errors=True)
        if self._crowding:
            self._crowding.stop()
        self._heartbeat.stop()
        os.close(self._lock)

    def _cores_of(self, config: Config) -> int:
        """Those that it asks for, or that its runs are seen to use if that is more."""
        seen = self._crowding.expected_cores(config.id) if self._crowding else 0
        return max(config.cores, seen)

    def _has_nothing_to_do(self) -> bool:
        info = self._writer.info
        if not self._core.planner.finished or info.status != "complete":
            return False
        needed = [winner_file(self.round, info.invocations[-1]["token"])]
        needed += [self.round.path / name for name in report_names(self._settings.objective)]
        if not self._writer.reports_are_current or not all(path.exists() for path in needed):
            return False
        return not (files.read_json(self.round.path / "sensitivity.json") or {}).get("skipped")

    def _begin(self) -> None:
        try:
            self.backend.open()
        except SweepError:
            self.release()
            raise
        liveness.clear_stop(self.round)
        self._heartbeat.start()
        deadline = self.clock.epoch(math.inf if self.elapse is None else self.elapse)
        self.queue.specs.git = self._writer.begin(self.token, self.clock.spent(), deadline)["git"]
        sampler = self._core.sampler
        is_warm = isinstance(sampler, AdaptiveSampler) and sampler.is_warm
        self._progress.opening(self.site, self._core.planner.search.pending, is_warm)
        if self._settings.race or self._settings.confirm:  # it will be needed under the lock
            distributions.load()
        settings, site = self._settings, self.site
        if site.slots > 1 and not settings.own_folder and not site.one_at_a_time(settings):
            self._collisions = CollisionWatch(settings.cwd)
        self._refresher.start(page_at_once=settings.exclusive)
        if isinstance(sampler, AdaptiveSampler):
            threading.Thread(target=self._compute, args=[sampler.load_model], daemon=True).start()

    def _compute(self, work: Callable[[], object]) -> None:
        with self._turns.own_work():
            if not self.stopping:
                work()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Hold the lock. A fault ends the sweep, with a message rather than a traceback."""
        with self._changed:
            try:
                yield
            except (SweepError, OSError) as error:
                self.stop(explain(error))
            finally:
                self._changed.notify_all()

    def _admit_jobs(self) -> bool:
        """Returns whether there are new jobs for Snakemake."""
        return self._plan()

    def _plan(self) -> bool:
        """Admit a wave, or else wait a moment. Returns whether it has any job."""
        wave = Wave([], [])
        with self._guarded():
            if self._core.is_over:
                self._times.halt()
                return False
            self._hand_out(wave := self._next_wave())
            if not (wave.jobs or wave.computation or self._core.is_over):
                self._changed.wait(0.2)
        if wave.computation and not wave.jobs:
            self._compute(wave.computation)
        return bool(wave.jobs)

    def _next_wave(self) -> Wave:
        if self.backend.is_paused:
            return Wave([], [])
        return self.queue.admit(self.site.slots, self.backend.queues)

    def _hand_out(self, wave: Wave) -> None:
        self.markers += [batch_marker(self.round, key) for key in wave.batches]
        self.markers += [job.marker for job in wave.jobs if isinstance(job, BuildJob)]
        for job in wave.jobs if self.backend.queues else ():
            self._start(job)

    def _start(self, job: Job) -> bool:
        """Returns False, and ends the job, if it is no longer wanted."""
        is_wanted = False
        with self._guarded():
            if self.queue.is_open(job) and not (is_wanted := self._submit(job)):
                self.queue.end(job, None)
        return is_wanted

    def _submit(self, job: Job) -> bool:
        start_by, stop_by = math.inf, self.stop_at()
        if isinstance(job, RunJob):
            if not (permit := self._core.start(job.run)):
                return False
            self.queue.clear_way(job)
            job.spec["cap"], start_by = permit.cap, permit.start_by
            stop_by = min(stop_by, permit.stop_by) if self._starts_at_once else stop_by
            self._launched += 1
        elif self._times.time_to_start() <= 0 or (
            isinstance(job, BuildJob) and self._core.planner.stage.cutoff
        ):
            return False
        job.spec["deadline"] = self.clock.epoch(stop_by)
        self.backend.submit(job, self.clock.epoch(start_by))
        return True

    def _end(self, job: Job, outcome: Outcome, put_off: str | None = None) -> None:
        with self._guarded():
            if not self.queue.is_open(job):
                return
            if outcome.was_crowded:
                self.queue.discard(job)
                self._writer.warn(
                    "jobs use more cores than ranks × omp, so fewer now run at once, and the runs "
                    "that were crowded are measured again"
                )
                return
            is_late = self.clock.epoch_is_near(job.spec.get("deadline")) and not (
                any(outcome) or put_off
            )
            if is_late and isinstance(job, BuildJob):
                self._warn_of_builds([job.config.id])
            self.queue.end(job, outcome.meta, stopped=is_late and self._starts_at_once)
            self._launched -= isinstance(job, RunJob) and bool(outcome.refusal or put_off)
            if outcome.changed:
                self.queue.check_change(job, outcome.changed)
            elif put_off:
                self._writer.warn(f"the scheduler takes no job now, so the sweep waits: {put_off}")
            elif outcome.refusal == "cutoff":
                self._core.withdraw(job.config.id, too_late=True)
            elif any(outcome) or self.stopping:
                return
            elif not is_late:
                self._losses.note(job)
            elif not (self._starts_at_once and isinstance(job, RunJob)):
                self._times.note_stopped_run()

    @property
    def _starts_at_once(self) -> bool:
        """Whether a run starts when it gets its permit, so that its length is known here."""
        return not self.backend.queues

    def _warn_of_builds(self, ids: list[str]) -> None:
        for name in ids:
            self._writer.warn(
                f"the build for id {name} had not finished by the deadline, so it was not measured"
            )

    def _on_row(self, row: Summary) -> None:
        try:
            self._progress.row(row)
        except SweepError as error:
            self.stop(str(error))

    def _conclude(self) -> None:
        is_late = self._times.time_to_run() <= 0
        self._warn_of_builds(self.queue.unfinished_builds() if is_late else [])
        self.queue.finish_all(stopped=is_late and self._starts_at_once)
        self._progress.check_load()
        self._core.close(interrupted=bool(self.failure), incomplete=self._losses.gave_up)
        if self._core.cutoff and not self._times.was_stopped:
            self._progress.cutoff(self._core.cutoff, launched=self._launched > 0)

    def _data(self) -> RoundData:
        with self._changed:
            return self._writer.flushed_data()

    def _size(self) -> Size:
        return Size(self._writer.run_count, len(self._writer.standings.rows))
