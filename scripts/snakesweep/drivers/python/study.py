"""Ask and tell: the core, driven by the user's own code."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from snakesweep.drivers.python.result import Result
from snakesweep.drivers.python.study_folder import StudyFolder
from snakesweep.drivers.python.trial import Trial, outcome_of
from snakesweep.drivers.python.trials_out import Started, TrialsOut
from snakesweep.drivers.round.core import Core
from snakesweep.drivers.round.journal import COMPLAINTS_SHOWN, Journal
from snakesweep.drivers.round.resume import Resumption
from snakesweep.drivers.round.selection import select_configs
from snakesweep.drivers.round.timetable import Clock, Timetable
from snakesweep.errors import SweepError
from snakesweep.model.config import as_text
from snakesweep.model.plan import PlannedRun
from snakesweep.model.run import Run
from snakesweep.report.console import Console
from snakesweep.search.in_flight import Batch
from snakesweep.settings.from_python import StudySettings
from snakesweep.store import liveness
from snakesweep.store.fingerprint import Fingerprints
from snakesweep.store.round import Round

if TYPE_CHECKING:
    import pandas as pd

#: On any other clock, writing the reports is taken to cost no time.
_WALL_CLOCKS = (time.monotonic, time.perf_counter, time.time)
#: A trial that was planned in time is still given out this many seconds too late, so that a loop
#: that has just seen `finished` false does not get None.
_GRACE = 0.05
_ONE_PROCESS = (
    "a study works only in the process that made it, and what a copy is told would be lost. Ask "
    "and tell in that process, and send the trials to the workers, as in "
    "pool.submit(function, trial)."
)


class _Log(Console):
    def warn(self, line: str) -> None:
        logging.getLogger("snakesweep").warning("snakesweep: %s", line)


class Study:
    """A sweep whose runs you make yourself: ask for a trial, run it, and tell the result.

    `settings` are a sweep's, as a dict or a file, without those about a command. Up to `slots`
    trials are out at once. `clock` gives seconds, and is the only source of time. With
    `directory`, the study is a round under it, and goes on from what is there. Any thread may call.
    """

    def __init__(
        self,
        settings: Mapping[str, Any] | str | os.PathLike[str] | StudySettings,
        slots: int = 1,
        clock: Callable[[], float] = time.monotonic,
        directory: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(slots, bool) or not hasattr(slots, "__index__") or slots < 1:
            raise SweepError(f"slots is {slots!r}. Give a whole number from 1 up.")
        if not callable(clock):
            raise SweepError("clock must be a function that gives seconds, such as time.monotonic.")
        self._clock, self._pid = Clock(source=clock), os.getpid()
        place = None if directory is None else Path(directory).absolute()
        self._given = (
            settings if isinstance(settings, StudySettings) else StudySettings(settings, place)
        )
        checked, log = self._given.settings, _Log()
        self._slots = 1 if checked.exclusive else int(slots)
        self._folder = folder = StudyFolder(checked, log) if place else None
        if folder:
            self._found = folder.found
        else:
            selection = select_configs(checked, {})
            self._found = Resumption(
                checked, Round.unsaved(), selection, Fingerprints(checked.workdir)
            )
        self._journal = folder.writer if folder else Journal(self._found, log)
        is_wall = clock in _WALL_CLOCKS
        closing = folder.refresher.cost if folder and is_wall else None
        self._times = Timetable(self._found.settings, self._clock, closing)
        self._core = Core(self._found, self._journal, self._times, self._slots)
        if folder:
            folder.begin(self._times.elapse if is_wall else None)
        else:
            for text in (*checked.warnings, *self._found.selection.complaints[:COMPLAINTS_SHOWN]):
                self._journal.warn(text)
        self._out = TrialsOut(self._core, self._found, self._given, _Log().warn)
        self._lock = threading.RLock()
        self._waiting: deque[tuple[PlannedRun, Batch]] = deque()
        self._next: Started | None = None
        self._result: Result | None = None
        self._closed = False
        self._plan_ahead()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise SweepError(_ONE_PROCESS)

    @property
    def finished(self) -> bool:
        return self._closed

    def ask(self) -> Trial | None:
        """The next trial. None while the study must wait for a tell, and once it has finished."""
        self._check_process()
        with self._lock:
            if self._closed:
                return None
            if self._next and self._times.time_to_run() < -_GRACE:
                self._finish()
            elif (
                self._out
                and self._clock.spent() > self._times.stop_at() + self._times.deadline().margin
            ):
                self._finish()  # the deadline has passed, and some trials have not come back
            elif len(self._out) < self._slots:
                started, self._next = self._next or self._start_next(), None
                return started and self._out.give(started)
            return None

    def tell(
        self,
        trial: Trial,
        score: float | None = None,
        elapsed: float | None = None,
        status: str = "ok",
        **metrics: float | None,
    ) -> None:
        """`elapsed` replaces the time since the trial was asked for. `status` is `ok`, `failed`,
        `incorrect`, or `stopped` if it reached its cap. After an error the trial is still out.
        """
        self._tell(trial, status, {"score": score, "elapsed": elapsed, **metrics})

    def optimize(self, function: Callable[[Trial], Any]) -> Self:
        """Run one trial after another. `function` returns a score, a dict of what `tell` takes, or
        None if only its time counts. An exception fails that run. Ctrl-C ends the study.
        """
        if not callable(function):
            raise SweepError("optimize takes a function of the trial, as in lambda trial: 1.0.")
        if self._out:
            raise SweepError("optimize cannot start while trials are out. Tell them first.")
        try:
            while trial := self.ask():
                told, seconds = outcome_of(function, trial, self._clock.spent)
                if seconds > self._found.settings.timeout:
                    self._out.note_timeout(trial)
                    told = "stopped", {}, ""
                self._tell(trial, *told)
        except KeyboardInterrupt:
            pass
        finally:
            self.close()
        return self

    def stop(self, now: bool = False) -> None:
        """End the search early. The best configs still get their fresh runs, unless `now`."""
        self._check_process()
        with self._lock:
            if not self._closed:
                self._core.stop_search(now=now)
                if started := self._next:  # it was planned for the time that is now gone
                    self._next = None
                    self._end(started.run, started.batch, None)
                self._plan_ahead()

    def close(self) -> None:
        """End the study with what is known. Trials that are still out no longer count."""
        if os.getpid() == self._pid:  # a forked child may leave the `with` block too
            with self._lock:
                self._finish(interrupted=True)

    @property
    def result(self) -> Result:
        """What is known now, as `snakesweep.load` would give it."""
        with self._lock:
            return self._result or Result(self._journal.data(), self._given.values)

    @property
    def winner(self) -> dict[str, Any] | None:
        """The keys of incumbent.json and of winner.json; None while no config is correct."""
        return self.result.winner

    @property
    def winners(self) -> "pd.DataFrame":
        return self.result.winners

    @property
    def runs(self) -> "pd.DataFrame":
        return self.result.runs

    @property
    def leaderboard(self) -> "pd.DataFrame":
        return self.result.leaderboard

    @property
    def importance(self) -> "pd.DataFrame":
        return self.result.importance

    def _check_process(self) -> None:
        if os.getpid() != self._pid:
            raise SweepError(_ONE_PROCESS)

    def _tell(self, trial: Trial, status: str, told: Mapping[str, Any], log: str = "") -> None:
        self._check_process()
        with self._lock:
            started, figures = self._out.take_back(trial, status, told)
            if self._closed:
                return
            run = self._out.run_of(started, status, figures, log.strip().rpartition("\n")[2])
            if run and self._folder:
                params = self._core.standings.configs[run.id].params or {}
                self._folder.store(run, {n: as_text(v) for n, v in params.items()}, log)
            try:
                self._end(started.run, started.batch, run, stopped=not run)
            except SweepError:  # the run has shown a fault in the settings
                self._end(started.run, started.batch, None)
                self._finish(interrupted=True)
                raise
            if self._folder and not self._out:
                self._folder.refresher.refresh_if_due(self._times.time_to_run())
                if request := self._folder.new_stop_request():
                    self._core.stop_search(now=request == liveness.NOW)
            self._plan_ahead()

    def _plan_ahead(self) -> None:
        """If no trial is out, plan the next one, or finish the study if there is none."""
        if not self._out:
            self._next = self._start_next()
            if not self._next:
                self._finish()

    def _start_next(self) -> Started | None:
        core = self._core
        while self._waiting or not core.is_over:
            if self._waiting:
                run, batch = self._waiting.popleft()
                if permit := core.start(run):
                    return Started(run, batch, permit)
                self._end(run, batch, None)
                continue
            proposal = core.ask(self._slots - len(self._out), self._slots)
            self._waiting += [(run, batch) for batch in proposal.batches for run in batch.runs]
            if proposal.computation:
                proposal.computation()
            elif self._out and not self._waiting:
                break
        return None

    def _end(
        self, run: PlannedRun, batch: Batch, result: Run | None, stopped: bool = False
    ) -> None:
        if stopped:
            self._core.tell_stopped(run)
        else:
            self._core.tell(run, result)
        if all(map(self._core.in_flight.has_ended, batch.runs)):
            self._core.observe(batch)

    def _finish(self, interrupted: bool = False) -> None:
        if self._closed:
            return
        self._closed = True
        for one in self._out:
            self._end(one.run, one.batch, None, stopped=not interrupted)
        if self._next:
            run, batch = self._next[:2]
            self._end(run, batch, None)
        for run, batch in list(self._waiting):
            self._end(run, batch, None)
        self._core.close(interrupted=interrupted)
        self._result = Result(self._journal.data(), self._given.values)
        if self._folder:
            self._folder.close(self._times.time_to_close)
        if not self._core.standings.rows and self._core.cutoff:
            self._journal.warn(
                "no config was measured in time. Raise 'deadline', or 'max_runs' if it is set."
            )
