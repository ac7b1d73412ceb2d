"""One invocation's work on one round. Snakemake's job threads call in here."""

import dataclasses
import math
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from snakesweep.analysis.winner import Claims
from snakesweep.backends.base import Backend, Outcome, Site
from snakesweep.backends.cluster_submit import ClusterBackend
from snakesweep.backends.jobs import RunJob, winner_file
from snakesweep.backends.local import LocalBackend
from snakesweep.control.clock import Clock
from snakesweep.control.collisions import CollisionWatch
from snakesweep.control.dispatch import Dispatcher
from snakesweep.control.packing import Calls, Packer
from snakesweep.control.progress import ProgressReporter
from snakesweep.control.queue import JobQueue, Wave
from snakesweep.control.timetable import Timetable
from snakesweep.control.turns import MachineTurns
from snakesweep.errors import SweepError, explain
from snakesweep.ledger import files, liveness
from snakesweep.ledger.candidate import winner_of
from snakesweep.ledger.stored import RoundData
from snakesweep.planning.adaptive import AdaptiveSampler
from snakesweep.report.console import Console
from snakesweep.report.publish import report_names
from snakesweep.report.refresher import Refresher, Size
from snakesweep.rounds.opening import claim_round
from snakesweep.rounds.writer import RoundWriter
from snakesweep.settings.conda import activate
from snakesweep.settings.model import Settings
from snakesweep.statistics import distributions
from snakesweep.statistics.summary import Summary

#: A checkpoint returns at least this often, so that it can never hold Snakemake up for long.
_HEARTBEAT = 10.0


class Controller:
    def __init__(self, settings: Settings, site: Site, clock: Clock) -> None:
        self.clock, self.console, self.site = clock, Console(), site
        self._times = Timetable(settings, clock)
        self.elapse = self._times.elapse
        self.token = secrets.token_hex(5)
        #: Why the exit status is not 0.
        self.failure: str | None = None
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._closing = threading.Lock()
        self._held = threading.Semaphore()
        self._turns = MachineTurns(settings, site)
        self._request: str | None = None
        self._collisions: CollisionWatch | None = None
        if settings.conda:
            left = self._times.time_to_close()
            environment = activate(settings.conda, settings.workdir, left, self.console.say)
            settings = dataclasses.replace(settings, environment=environment)
        found, self._lock = claim_round(settings)
        self.round, self._settings = found.round, found.settings
        self.backend: Backend = (
            ClusterBackend(self.round, settings)
            if site.cluster
            else LocalBackend(self.round, site.slots, self._lock)
        )
        self._writer = RoundWriter(found, self.console, self._on_row)
        self._progress = ProgressReporter(found, self._writer, clock, self.elapse, self.console)
        self._refresher = Refresher(
            self._data, self._size, self._times.time_to_run, clock.slowdown(), self._turns.own_work
        )
        self.queue = JobQueue(found, self._writer, site, self._times.deadline, self.token)
        self._times.closing_cost = lambda: (self._refresher.cost(), self._refresher.slowdown)
        self._planner = self.queue.planner
        self._dispatcher = Dispatcher(
            self.queue, self.backend, self._writer, self._times, self._guarded
        )
        self.packer: Packer | None = None
        if isinstance(self.backend, ClusterBackend) and site.packs(settings):
            dispatcher = self._dispatcher
            calls = Calls(
                dispatcher.start, dispatcher.end, self.finish_batch, self._times.time_to_start
            )
            self.packer = Packer(found, self.queue, self.backend, calls, self._changed)
        if self._has_nothing_to_do():
            self.token = self._writer.info["invocations"][-1]["token"]
            self._times.stopping = True
            self._progress.closing(Claims(self._writer.data()))
            self.closed.set()
            self.release()
        else:
            self._begin()

    @property
    def stopping(self) -> bool:
        return self._times.stopping

    def stop_at(self) -> float:
        return self._times.stop_at()

    def heed_stop_request(self) -> None:
        """After `snakesweep stop`, the search ends and the later stages get their share."""
        request = liveness.stop_request(self.round)
        if not request or request == self._request:
            return
        with self._guarded():
            self._request, spent = request, self.clock.spent()
            seconds = 0.0 if request == liveness.NOW else self._planner.end_search(spent)
            self._times.stop_runs_in(seconds)
            self._progress.stop_requested(seconds)
            self._writer.note_invocation(deadline=self.clock.epoch(self.stop_at()))

    def admit(self, engine_is_failing: Callable[[], bool] = lambda: False) -> bool:
        """Wait until there is a wave to admit. Returns False once the round is closed."""
        until = time.monotonic() + _HEARTBEAT
        while not self.stopping:
            if engine_is_failing():
                self.stop("Snakemake is stopping, so the sweep stops too.")
            elif (
                self._submit_packs() if self.packer else self._plan()
            ) or time.monotonic() > until:
                return True
        self.close()
        return False

    def perform(self, key: str) -> None:
        """A run or a build has got its slot on this machine: carry it out."""
        if job := self.queue.jobs.get(key):
            with self._turns.run(job.config.cores if isinstance(job, RunJob) else 1):
                if self._dispatcher.start(job):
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
        self._dispatcher.end(job, outcome, put_off)

    def finish_batch(self, key: str) -> None:
        with self._guarded():
            if key in self.queue.batches:
                self.queue.finish_batch(key)
                self._progress.batch_finished()
                self._refresher.request()
                if self._collisions and (name := self._collisions.rewritten_file()):
                    self._writer.warn(
                        f"runs side by side write the same file, {name}, and can read each other's "
                        'results; set cwd: "{run_dir}" to give each its own folder'
                    )

    def stop(self, failure: str | None, within: float = math.inf) -> None:
        """Launch nothing more, and close `within` seconds. The first failure is the one shown."""
        self.failure = self.failure or failure
        self._times.stopping = True
        self._times.close_within(within)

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
                rows = data.rows.values()  # a capped config is not a wrong one
                if not data.best() and any(row.status not in ("capped", "raced") for row in rows):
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
        os.close(self._lock)

    def _has_nothing_to_do(self) -> bool:
        info = self._writer.info
        if not self._planner.finished or info["status"] != "complete":
            return False
        needed = [winner_file(self.round, info["invocations"][-1]["token"])]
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
        deadline = self.clock.epoch(math.inf if self.elapse is None else self.elapse)
        self.queue.specs.git = self._writer.begin(self.token, self.clock.spent(), deadline)["git"]
        self._progress.opening(self.site, len(self._planner.search.queue))
        if self._settings.race or self._settings.confirm:  # it will be needed under the lock
            distributions.load()
        settings, site = self._settings, self.site
        if site.slots > 1 and not settings.own_folder and not site.one_at_a_time(settings):
            self._collisions = CollisionWatch(settings.cwd)
        self._refresher.start()
        if self.packer:
            threading.Thread(target=self._plan_for_packs, daemon=True, name="planning").start()
        if isinstance(sampler := self.queue.sampler, AdaptiveSampler):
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

    def _plan(self) -> bool:
        """Admit a wave, or else wait a moment. Returns whether it has any job."""
        wave = Wave([])
        with self._guarded():
            if self._times.time_to_start() <= 0 or self._planner.finished:
                self._times.stopping = True
                return False
            if self.packer or not self._is_paused:
                wave = self.queue.admit(self.clock.spent())
            if self.packer:
                self.packer.take(wave.jobs)
            for job in wave.jobs if self.backend.queues and not self.packer else ():
                self._dispatcher.start(job)
            if not (wave.jobs or wave.computation or self._planner.finished):
                self._changed.wait(0.2)
        if wave.computation and not wave.jobs:
            self._compute(wave.computation)
        return bool(wave.jobs)

    def _plan_for_packs(self) -> None:
        """On a thread of its own: with all --jobs taken, Snakemake starts no checkpoint."""
        try:
            while not self.stopping:
                self._plan()
        finally:
            self.close(None if self.stopping else "planning failed; all results are kept.")

    def _submit_packs(self) -> bool:
        assert self.packer
        self.closed.wait(0.2)
        with self._changed:
            packs = [] if self._is_paused or self.stopping else self.packer.new_packs()
            return sum(map(self._dispatcher.start, packs)) > 0

    @property
    def _is_paused(self) -> bool:
        return isinstance(self.backend, ClusterBackend) and self.backend.is_paused

    def _on_row(self, row: Summary) -> None:
        try:
            self._progress.row(row)
        except SweepError as error:
            self.stop(str(error))

    def _conclude(self) -> None:
        planner = self._planner
        self.queue.finish_all()
        self._progress.check_load()
        if not planner.finished and not self.failure and self._times.deadline.elapse is not None:
            planner.stage.cut_off(self.clock.spent())
            self._writer.write_decisions()
        if planner.cutoff and not self._times.was_stopped:
            self._progress.cutoff(planner.cutoff, launched=self._dispatcher.launched > 0)
        status = (
            "complete"
            if planner.finished and not self._dispatcher.losses.gave_up
            else "interrupted"
        )
        self._writer.finish("cutoff" if planner.cutoff else status)

    def _data(self) -> RoundData:
        with self._changed:
            self._writer.flush()
            return self._writer.data()

    def _size(self) -> Size:
        return Size(self._writer.run_count, len(self._writer.standings.rows))
