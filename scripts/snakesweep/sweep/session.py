"""One invocation's work on one round. Snakemake's job threads call in here."""

import math
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from snakesweep.errors import SweepError, explain
from snakesweep.execution.pool import RunnerPool
from snakesweep.ledger import files
from snakesweep.ledger.candidate import winner_of
from snakesweep.ledger.stored import RoundData
from snakesweep.planning.planner import Cutoff
from snakesweep.records.row import Row
from snakesweep.report.console import Console
from snakesweep.settings.model import Settings
from snakesweep.sweep.book import Book
from snakesweep.sweep.clock import Clock, resolve_elapse
from snakesweep.sweep.cluster import ClusterJobs
from snakesweep.sweep.dispatch import Dispatch
from snakesweep.sweep.jobs import Site, Task, winner_file
from snakesweep.sweep.narrator import Narrator
from snakesweep.sweep.opening import claim_round, invocation
from snakesweep.sweep.publisher import Publisher, report_names

#: A checkpoint returns at least this often, so that it can never hold Snakemake up for long.
_HEARTBEAT = 10.0
#: Seconds to end the runs and to leave Python, and the final reports' cost in refreshes.
_LEAVING, _FINAL_REPORTS = 0.6, 2.0
_MOST_LOSSES = 4


class Session:
    def __init__(self, settings: Settings, site: Site, clock: Clock) -> None:
        self.clock, self.console, self.site = clock, Console(), site
        self.elapse = resolve_elapse(settings, clock)
        self.token = secrets.token_hex(5)
        #: Why the exit status is not 0.
        self.failure: str | None = None
        self.closed = threading.Event()
        self._settings = settings
        self._changed = threading.Condition()
        self._closing = threading.Lock()
        self._held = threading.Semaphore()
        self.stopping = False
        self._launched = 0
        # Snakemake's `threads` keep such runs apart too, but a user can override those.
        self._turn = threading.Lock() if site.one_at_a_time(settings) else nullcontext()

        survey, self._lock = claim_round(settings)
        self.round = survey.round
        self.cluster = ClusterJobs(self.round, settings, clock)
        self._book = Book(survey, self.elapse, self.console)
        self._narrator = Narrator(survey, self._book, clock, self.console)
        self.dispatch = Dispatch(survey, self._book, site, self.token, self._on_row)
        self._publisher = Publisher(self._data, lambda: self.stop_at() - clock.spent())
        self._pool = RunnerPool([self._lock])
        if self._is_complete():
            self.token = self._book.info["invocations"][-1]["token"]
            self.stopping = True
            self._narrator.closing(self._book.data())
            self.closed.set()
            self.release()
        else:
            self._begin()

    def stop_at(self) -> float:
        """When runs are stopped: at `elapse - margin`, or sooner if closing needs longer."""
        if self.elapse is None:
            return math.inf
        closing = _LEAVING + _FINAL_REPORTS * self._publisher.cost(len(self._book.standings.rows))
        return self.elapse - max(self._settings.margin, closing)

    def admit(self, engine_is_failing: Callable[[], bool] = lambda: False) -> bool:
        """Wait until there is a wave to admit. Returns False once the round is closed."""
        until = time.monotonic() + _HEARTBEAT
        with self._guarded():
            while not self.stopping and not self.dispatch.finished:
                if self.clock.spent() >= self.stop_at():
                    break
                if engine_is_failing():
                    raise SweepError("Snakemake is stopping, so the sweep stops too.")
                if self._admit_wave() or time.monotonic() > until:
                    return True
                if not self.dispatch.finished:
                    self._changed.wait(0.2)
        self.close()
        return False

    def perform(self, key: str) -> None:
        """Carry out a run or a build on this machine."""
        with self._turn:
            self._perform(key)

    def _perform(self, key: str) -> None:
        task, go = self.dispatch.tasks.get(key), False
        with self._guarded():
            go = task is not None and self._may_start(task)
        if task is None:
            return
        meta = None
        try:
            meta = self._pool.run(task.ticket) if go else None
        except OSError as error:
            self.stop(explain(error))
        with self._guarded():
            if key in self.dispatch.tasks:
                self.dispatch.end(task, meta)
                if go and not meta:
                    self._lost(task)

    def job_ended(self, key: str, succeeded: bool, rejection: str | None = None) -> None:
        """A cluster job has left the queue, or was refused a place in it."""
        with self._guarded():
            if rejection:
                raise SweepError(rejection)
        if not (task := self.dispatch.tasks.get(key)):
            return
        meta, refusal = self.cluster.outcome(task, succeeded)
        with self._guarded():
            if key not in self.dispatch.tasks:
                return
            self.dispatch.end(task, meta)
            self._launched += bool(meta)
            if refusal == "cutoff":
                self.dispatch.planner.withdraw(task.config, self.clock.spent())
            elif not meta and not refusal:
                self._lost(task)

    def aggregate(self, key: str) -> None:
        with self._guarded():
            if key in self.dispatch.flights:
                self.dispatch.land(key)

    def close(self, failure: str | None = None) -> None:
        """Stop what runs, keep what has finished, and write the reports. Any thread may call."""
        self.stop(failure)
        with self._closing:
            if self.closed.is_set():
                return
            try:
                self._pool.stop()
                self.cluster.cancel(self.console.warn)
                with self._changed:
                    self._conclude()
                self._narrator.closing(self._publisher.finish())
                rows = self._book.standings.rows.values()  # a capped config is not a wrong one
                if not self._book.standings.best and any(row.notes != "capped" for row in rows):
                    self.stop(self._narrator.no_winner())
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
        for folder in list(self.dispatch.unfinished):
            if not (folder / "meta.json").exists():
                shutil.rmtree(folder, ignore_errors=True)
        os.close(self._lock)

    def _is_complete(self) -> bool:
        info = self._book.info
        if not self.dispatch.finished or info["status"] != "complete":
            return False
        needed = [winner_file(self.round, info["invocations"][-1]["token"])]
        needed += [self.round.path / name for name in report_names()]
        return self._book.reports_are_current and all(path.exists() for path in needed)

    def _begin(self) -> None:
        record = invocation(self._settings, self.token, self.clock.spent())
        self.dispatch.tickets.git = record["git"]
        self._book.info["invocations"].append(record)
        self._book.set_status("running")
        self.cluster.reset()
        self._narrator.opening(self.site, len(self.dispatch.planner.upcoming()))
        self._publisher.start()
        if search := self.dispatch.search:
            threading.Thread(target=search.warm_up, daemon=True).start()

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

    def stop(self, failure: str | None) -> None:
        """Launch nothing more. The first failure is the one reported."""
        self.failure = self.failure or failure
        self.stopping = True

    def _admit_wave(self) -> bool:
        admitted = self.dispatch.admit(self.clock.spent())
        for step, tasks in admitted if self.site.cluster else ():
            start_by = self.dispatch.planner.hand_over(step) if step else None
            for task in tasks:
                self._stamp(task)
                self.cluster.issue(task, start_by)
        return bool(admitted)

    def _may_start(self, task: Task) -> bool:
        spent, planner = self.clock.spent(), self.dispatch.planner
        if self.stopping or spent >= self.stop_at():
            return False
        if "rep" not in task.ticket:
            go = not planner.cutoff
        else:
            go = planner.may_start(task.config, task.ticket["rep"], spent)
            self._launched += go
        if go:
            self._stamp(task)
        return go

    def _stamp(self, task: Task) -> None:
        """Make a task ready to start."""
        self.dispatch.clear_way(task)
        task.ticket["deadline"] = None if self.elapse is None else self.clock.epoch(self.stop_at())
        if "rep" in task.ticket:
            task.ticket["cap"] = self.dispatch.planner.cap(task.config)

    def _lost(self, task: Task) -> None:
        """It is no evidence against its config, and the planner will admit it again."""
        if self.stopping or self.clock.spent() >= self.stop_at() - 0.5:
            return
        name, losses = task.folder.name, self.dispatch.losses
        losses[name] += 1
        if losses[name] < _MOST_LOSSES:
            self._book.warn(f"the job of {name} was lost (attempt {losses[name]}); it runs again")
            return
        trouble = f"the job of {name} was lost {_MOST_LOSSES} times"
        if "rep" not in task.ticket or not self._book.standings.runs:
            raise SweepError(f"{trouble}. Look in the scheduler's log for the cause, and rerun.")
        self._book.warn(f"{trouble}; a rerun will try it again")
        self.dispatch.planner.withdraw(task.config)

    def _on_row(self, row: Row) -> None:
        self._publisher.request()
        try:
            self._narrator.row(row)
        except SweepError as error:
            self.stop(str(error))

    def _conclude(self) -> None:
        planner, spent = self.dispatch.planner, self.clock.spent()
        self.dispatch.land_all()
        self._book.flush()
        self._book.note_data_files()
        cutoff = planner.cutoff
        if not cutoff and not planner.finished and not self.failure:
            left = planner.unfinished() or self._settings.blank._replace(id="(the next)")
            cutoff = Cutoff(left.id, spent, planner.estimate(left))
        if cutoff:
            self._narrator.cutoff(cutoff, launched=bool(self._launched))
        abandoned = max(self.dispatch.losses.values(), default=0) >= _MOST_LOSSES
        status = "complete" if planner.finished and not abandoned else "interrupted"
        self._book.set_status("cutoff" if cutoff else status)

    def _data(self) -> RoundData:
        with self._changed:
            self._book.flush()
            return self._book.data()
