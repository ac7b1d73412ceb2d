"""Refreshing the reports while a sweep runs, within a small share of its time."""

import importlib.util
import threading
import time
from collections.abc import Callable

from snakesweep.ledger.stored import RoundData

#: A refresh waits this many times its own cost after the last one, and at least this long.
_PAUSE_FACTOR, _SHORTEST_PAUSE = 25, 2.0
#: Until a refresh has been timed: the cost of loading the libraries, and of each row.
_LOADING, _PER_ROW = 0.5, 4e-5


def report_names() -> list[str]:
    page = ["report.html"] if importlib.util.find_spec("plotly") else []
    return ["leaderboard.csv", "sensitivity.json", *page]


class Publisher:
    """Refreshes happen on a thread of their own, so that no slot waits for one."""

    def __init__(self, snapshot: Callable[[], RoundData], time_left: Callable[[], float]) -> None:
        self._snapshot, self._time_left = snapshot, time_left
        self._wanted, self._done = threading.Event(), threading.Event()
        self._writing = threading.Lock()
        self._loaded = False
        self._timed: tuple[float, int] | None = None

    def start(self) -> None:
        threading.Thread(target=self._serve, daemon=True, name="reports").start()

    def request(self) -> None:
        self._wanted.set()

    def cost(self, rows: int) -> float:
        """An estimate of the seconds that one refresh takes."""
        if self._timed is None:
            return _LOADING * (not self._loaded) + 0.1 + _PER_ROW * rows
        seconds, then = self._timed
        return seconds + _PER_ROW * max(rows - then, 0)

    def finish(self) -> RoundData:
        """Write the final reports."""
        self._done.set()
        with self._writing:
            return self._write()

    def _serve(self) -> None:
        self._wanted.wait(1.0)
        import snakesweep.report.publish  # noqa: F401

        self._loaded = True
        while self._wanted.wait() and not self._done.is_set():
            self._wanted.clear()
            with self._writing:
                rows = self._timed[1] if self._timed else 0
                if self._done.is_set() or self._time_left() < 2 * self.cost(rows):
                    return
                began = time.monotonic()
                try:
                    rows = len(self._write().rows)
                except OSError:  # the sweep's own next write will report it
                    rows = 0
                self._timed = (time.monotonic() - began, rows)
            self._done.wait(max(_SHORTEST_PAUSE, _PAUSE_FACTOR * self._timed[0]))

    def _write(self) -> RoundData:
        from snakesweep.report.publish import publish

        data = self._snapshot()
        publish(data)
        return data
