"""A sweep of commands from its opening to its closing. Its jobs are the dispatcher's."""

import math
import threading
import time
from collections.abc import Callable

from snakesweep.analysis.claims import Claims
from snakesweep.drivers.backends.backend import (
    Site,
    winner_file,
)
from snakesweep.drivers.commands.dispatch import Dispatcher
from snakesweep.drivers.commands.disturbances import CollisionWatch
from snakesweep.drivers.commands.live_round import LiveRound
from snakesweep.drivers.commands.packs import PackDispatcher
from snakesweep.drivers.commands.progress import ProgressReporter
from snakesweep.drivers.round.timetable import Clock
from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.errors import SweepError, explain
from snakesweep.model.plan import Standing
from snakesweep.report.publish import publish, report_names
from snakesweep.report.refresher import Refresher, Size
from snakesweep.search.samplers.adaptive import AdaptiveSampler
from snakesweep.settings.model import Settings
from snakesweep.stats import distributions
from snakesweep.stats.fold import Summary
from snakesweep.store import files, liveness
from snakesweep.store.candidate import winner_of
from snakesweep.store.stored import RoundData

#: A checkpoint returns after this many seconds, so that it can never hold Snakemake up for long.
_LONGEST_WAIT = 10.0


class Controller(LiveRound):
    """Making one opens the round. If that is complete already, it is closed at once."""

    def __init__(self, settings: Settings, site: Site, clock: Clock) -> None:
        super().__init__(settings, site, clock, lambda: self._refresher.cost())
        self._closing = threading.Lock()
        self._held = threading.Semaphore()
        self._request: str | None = None
        self._collisions: CollisionWatch | None = None
        self._writer = RoundWriter(self.found, self.console, self._on_row)
        self._progress = ProgressReporter(
            self.found, self._writer, clock, self.times.elapse, self.console
        )
        self._refresher: Refresher = Refresher(
            self._data, self._size, self.times.time_to_run, clock.slowdown(), self.turns.own_work
        )
        packs = site.cluster and settings.pack is not None
        dispatcher_class = PackDispatcher if packs else Dispatcher
        self.dispatcher = dispatcher_class(self, self._writer, self._on_batch)
        self._core = self.dispatcher.queue.core
        if self._has_nothing_to_do():
            self._show_finished_round()
        else:
            self._begin()

    def admit(self, engine_is_failing: Callable[[], bool] = lambda: False) -> bool:
        """Wait until there is a wave to admit. Returns False once the round is closed."""
        until = time.monotonic() + _LONGEST_WAIT
        while not self.stopping:
            if engine_is_failing():
                self.stop("Snakemake is stopping, so the sweep stops too.")
            elif self.dispatcher.admit() or time.monotonic() > until:
                return True
        self.close()
        return False

    def heed_stop_request(self) -> None:
        """After `snakesweep stop`, the search ends and the later stages get their share."""
        request = liveness.stop_request(self.round)
        if not request or request == self._request:
            return
        with self.guarded():
            self._request = request
            self._progress.stop_requested(self._core.stop_search(now=request == liveness.NOW))
            self._writer.note_deadline(self.clock.epoch(self.times.stop_at()))

    def warn(self, text: str) -> None:
        """Warn once, on the console and in errors.log."""
        with self.guarded():
            self._writer.warn(text)

    def close(self, failure: str | None = None) -> None:
        """Stop what runs, keep what has finished, and write the reports. Any thread may call."""
        self.stop(failure)
        with self._closing:
            if self.closed.is_set():
                return
            try:
                self.dispatcher.backend.stop(self.console.warn)
                with self.changed:
                    self._conclude()
                    data = self._writer.data()
                self._write_reports(data)
            except (SweepError, OSError) as error:
                self.stop(explain(error))
            finally:
                if self.failure:
                    self.console.error(self.failure)
                self.closed.set()

    def write_winner(self) -> None:
        """Write the file that a host workflow's rules depend on: this round's best."""
        winner = winner_of(self._data()) or {"schema_version": 1, "id": None}
        files.write_atomic(winner_file(self.round, self.token), files.to_json(winner))

    def release(self) -> None:
        """Give up the round, once Snakemake is done with the markers of its jobs."""
        if self._held.acquire(blocking=False):
            self.dispatcher.remove_unfinished()
            super().release()

    def _has_nothing_to_do(self) -> bool:
        info = self._writer.info
        if not self._core.planner.finished or info.status != "complete":
            return False
        needed = [winner_file(self.round, info.invocations[-1]["token"])]
        needed += [self.round.path / name for name in report_names(self.settings.objective)]
        if not self._writer.reports_are_current or not all(path.exists() for path in needed):
            return False
        return not (files.read_json(self.round.path / "sensitivity.json") or {}).get("skipped")

    def _show_finished_round(self) -> None:
        self.token = self._writer.info.invocations[-1]["token"]
        self.times.halt()
        if self._writer.has_moved:  # the reports name paths
            self.round.save_info(self._writer.info)
            publish(self._writer.data())
            self.write_winner()
        self._progress.closing(Claims(self._writer.data()))
        self.closed.set()
        self.release()

    def _begin(self) -> None:
        settings, site, sampler = self.settings, self.site, self._core.sampler
        try:
            self.dispatcher.backend.open()
        except SweepError:
            self.release()
            raise
        liveness.clear_stop(self.round)
        self.heartbeat.start()
        elapse = self.times.elapse
        deadline = self.clock.epoch(math.inf if elapse is None else elapse)
        invocation = self._writer.begin(self.token, self.clock.spent(), deadline)
        self.dispatcher.queue.specs.git = invocation["git"]
        is_warm = isinstance(sampler, AdaptiveSampler) and sampler.is_warm
        self._progress.opening(site, len(self._core.planner.search.pending), is_warm)
        if settings.race or settings.confirm:  # SciPy will be needed under the lock
            distributions.load()
        if site.slots > 1 and not settings.own_folder and not site.one_at_a_time(settings):
            self._collisions = CollisionWatch(settings.cwd)
        self._refresher.start(page_at_once=settings.exclusive)
        if isinstance(sampler, AdaptiveSampler):
            threading.Thread(target=self.compute, args=[sampler.load_model], daemon=True).start()
        self.dispatcher.begin(self.close)

    def _on_row(self, row: Summary) -> None:
        try:
            self._progress.row(row)
        except SweepError as error:
            self.stop(str(error))

    def _on_batch(self) -> None:
        self._progress.batch_finished(bool(self._core.planner.search.cutoff))
        self._refresher.request()
        if self._collisions and (name := self._collisions.rewritten_file()):
            self.turns.keep_apart()
            self._writer.warn(
                f"runs write the same file, {name}, so from now on they go one at a time. "
                "If they also read it, the first few may have read each other's: set "
                'cwd: "{run_dir}" to measure afresh, side by side in folders of their own'
            )

    def _conclude(self) -> None:
        self.dispatcher.finish_all()
        self._progress.check_load()
        self._core.close(interrupted=bool(self.failure), incomplete=self.dispatcher.losses.gave_up)
        if self._core.cutoff and not self.times.was_stopped:
            self._progress.cutoff(self._core.cutoff, launched=self.dispatcher.launched > 0)

    def _write_reports(self, data: RoundData) -> None:
        reports = self._refresher.write_tables(data)
        self._progress.closing(reports.claims)
        cut_short = (Standing.CAPPED, Standing.RACED)
        table = reports.claims.winners
        has_winner = data.best() or (table and any(one.row for one in table.rows))
        if not has_winner and any(row.standing not in cut_short for row in data.rows.values()):
            self.stop(self._progress.no_winner())
        if skipped := self._refresher.write_analysis(data, reports, self.times.time_to_close):
            self._progress.skipped(skipped)

    def _data(self) -> RoundData:
        with self.changed:
            return self._writer.flushed_data()

    def _size(self) -> Size:
        return Size(self._writer.run_count, len(self._writer.standings.rows))
