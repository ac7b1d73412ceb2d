"""Writing the reports of a live round: now and then while it runs, and in time when it closes."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from snakesweep import limits
from snakesweep.report.publish import Reports, Texts, write
from snakesweep.stats import distributions
from snakesweep.store.stored import RoundData

#: A refresh waits this many times its own cost after the last one, and at least this long.
_PAUSE_FACTOR, _SHORTEST_PAUSE = 25, 2.0
#: Past these seconds a page looks stuck, so that a smaller factor holds.
_LONG_PAUSE, _LONG_PAUSE_FACTOR = 10.0, 10
#: Seconds on an idle machine: to load the libraries, for any report, and for a pair.
_LOADING, _FIXED, _PER_PAIR = 0.5, 0.05, 2e-3
#: The same for a run, in the tables and again in the marginals, and for a row of the leaderboard.
_PER_RUN, _PER_ROW = 2.5e-5, 4.5e-5
#: More parameters than this make a row dearer in proportion, up to this factor.
_USUAL_AXES, _WIDEST = 5, 30
#: A slowdown is wall time over CPU time. Less CPU time than this is too little to divide by,
_LEAST_CPU_SECONDS = 0.05
#: and one slow refresh may not take more than this factor from the search.
_MOST_SLOWDOWN = 4.0
#: With this many times the estimated cost (and a second) left, closing goes straight to the pairs.
_AMPLE = 20


class Cost(NamedTuple):
    """Estimates, in seconds."""

    tables: float
    marginals: float
    pairs: float
    #: How many times as long work takes now as on an idle machine.
    slowdown: float = 1.0


class Size(NamedTuple):
    """The size of a round."""

    runs: int
    rows: int


class Refresher:
    """Refreshes happen on a thread of their own, so that no slot waits for one.

    `slowdown` is how many times as long work takes now as on an idle machine. Each refresh waits
    for its `turn`.
    """

    def __init__(
        self,
        snapshot: Callable[[], RoundData],
        size: Callable[[], Size],
        time_left: Callable[[], float],
        slowdown: float,
        turn: Callable[[], contextlib.AbstractContextManager[None]],
    ) -> None:
        self._snapshot, self._size, self._time_left, self._turn = snapshot, size, time_left, turn
        self.slowdown = slowdown
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._writing = threading.Lock()
        self._too_late = self._loaded = self._has_page = False
        self._refreshed = time.monotonic()
        #: Of the last refresh: the seconds for the tables and the marginals, its size and axes.
        self._timed = (_FIXED * slowdown, _FIXED * slowdown, Size(0, 0), 0)

    def start(self, *, page_at_once: bool) -> None:
        """With `page_at_once` the first page comes before any run, and so disturbs none."""
        self._has_page = page_at_once and self._write_outline()
        threading.Thread(target=self._serve, daemon=True, name="reports").start()

    def request(self) -> None:
        self._wanted.set()

    def refresh_if_due(self, time_left: float) -> None:
        """In place of `start`, where a thread of ours would slow the user's Python code."""
        expected = self.cost()
        pause = max(_SHORTEST_PAUSE, _PAUSE_FACTOR * (expected.tables + expected.marginals))
        if time.monotonic() > self._refreshed + pause and time_left > pause:
            self._refresh()
            self._loaded, self._refreshed = True, time.monotonic()

    def cost(self) -> Cost:
        tables, marginals, then, axes = self._timed
        now, width = self._size(), max(axes / _USUAL_AXES, 1)
        scale = min(width, _WIDEST) * self.slowdown
        runs = _PER_RUN * max(now.runs - then.runs, 0) * scale
        rows = _PER_ROW * max(now.rows - then.rows, 0) * scale
        loading = 0 if self._loaded else _LOADING * self.slowdown
        pairs = math.comb(min(axes, limits.PAIRED_AXES), 2) * _PER_PAIR * self.slowdown
        return Cost(tables + runs + rows, marginals + runs + loading, pairs, self.slowdown)

    def write_tables(self, data: RoundData) -> Reports:
        """The first step of closing. After it nothing stale is left, and no refresh is written."""
        with self._writing:
            self._closing.set()
            self._wanted.set()  # so that the thread ends
        reports = Reports(data)
        write(data, reports.tables() | reports.outline())
        return reports

    def write_analysis(
        self, data: RoundData, reports: Reports, time_left: Callable[[], float]
    ) -> list[str]:
        """The second step, for as long as there is time. Returns the parts that were skipped."""
        skipped = ["marginals", "pairs"]
        failures: list[Exception] = []
        in_a_hurry = time_left() < _AMPLE * (1 + sum(self.cost()[:3]))
        passes = (False, True) if in_a_hurry else (True,)

        def analyse() -> None:
            try:
                for with_pairs in passes:
                    texts = reports.analysis(with_pairs=with_pairs)
                    with self._writing:
                        if self._too_late:
                            return
                        write(data, texts)
                        skipped[:] = [] if with_pairs else ["pairs"]
            except Exception as error:  # raised again below, in the caller's thread
                failures.append(error)

        worker = threading.Thread(target=analyse, daemon=True, name="analysis")
        if time_left() > 0:
            worker.start()
        while worker.is_alive() and time_left() > 0:
            worker.join(min(time_left(), 0.05))
        with self._writing:
            self._too_late = True
        if failures:
            raise failures[0]
        return skipped

    def _serve(self) -> None:
        if not self._wanted.wait(1.0) and not self._has_page:
            self._write_outline()
        with self._turn():
            distributions.load()
            import snakesweep.analysis.api  # noqa: F401

        self._loaded = True
        while self._wanted.wait() and not self._closing.is_set():
            self._wanted.clear()
            expected = self.cost()
            if self._time_left() < 2 * (expected.tables + expected.marginals):
                return  # it could still be at work when closing needs the processor
            with self._turn(), contextlib.suppress(OSError):  # the sweep's next write reports it
                self._refresh()
            cost = self._timed[0] + self._timed[1]
            longest = max(_LONG_PAUSE, _LONG_PAUSE_FACTOR * cost)
            pause = min(_PAUSE_FACTOR * cost, longest)
            self._closing.wait(max(_SHORTEST_PAUSE, pause))

    def _write_outline(self) -> bool:
        with contextlib.suppress(OSError):
            data = self._snapshot()
            self._write_unless_closing(data, Reports(data).outline())
        return True

    def _refresh(self) -> None:
        if self._closing.is_set():
            return
        began, computed = time.monotonic(), time.thread_time()
        data = self._snapshot()
        reports = Reports(data)
        if not self._closing.is_set():
            self._write_unless_closing(data, reports.tables())
        tables = time.monotonic() - began
        if not self._closing.is_set():
            self._write_unless_closing(data, reports.analysis(with_pairs=False))
        took = time.monotonic() - began
        size = Size(data.run_count, len(data.rows))
        self._timed = (tables + _FIXED, took - tables, size, len(data.parameters))
        cpu_seconds = max(time.thread_time() - computed, _LEAST_CPU_SECONDS)
        slowdown = max(took / cpu_seconds, 1.0)
        self.slowdown = min(slowdown, _MOST_SLOWDOWN)

    def _write_unless_closing(self, data: RoundData, texts: Texts) -> None:
        with self._writing:
            if not self._closing.is_set():
                write(data, texts)
