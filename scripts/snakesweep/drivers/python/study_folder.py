"""A study's round on disk: the same files as a sweep's, so that every command can read it."""

import contextlib
import gc
import math
import os
import secrets
import time
import weakref
from collections.abc import Callable

from snakesweep.drivers.round.opening import claim_round
from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.model.run import Run
from snakesweep.report.console import Console
from snakesweep.report.refresher import Refresher, Size
from snakesweep.settings.model import Settings
from snakesweep.store import liveness

_HOLDING: "weakref.WeakSet[StudyFolder]" = weakref.WeakSet()


class StudyFolder:
    def __init__(self, settings: Settings, console: Console) -> None:
        if _HOLDING:  # a study that was dropped without `close` may still hold the round
            gc.collect()
        self.found, lock = claim_round(settings)
        self._lock = lock
        self._release = weakref.finalize(
            self, _give_up, heartbeat := liveness.Heartbeat(self.found.round), lock
        )
        _HOLDING.add(self)
        heartbeat.start()
        self.writer = writer = RoundWriter(self.found, console, lambda row: None)
        self.refresher = Refresher(
            writer.flushed_data,
            lambda: Size(writer.run_count, len(writer.standings.rows)),
            lambda: math.inf,
            1.0,
            contextlib.nullcontext,
        )
        self._request: str | None = None

    def disown(self) -> None:
        """In a forked child: close its copy of the lock, and leave the round to the parent."""
        if self._release.detach():
            os.close(self._lock)

    def begin(self, seconds: float | None) -> None:
        """`seconds` are left until the deadline, on the wall clock."""
        liveness.clear_stop(self.found.round)
        self.writer.begin(
            secrets.token_hex(5), 0.0, None if seconds is None else time.time() + seconds
        )

    def store(self, run: Run, tags: dict[str, str], log: str) -> None:
        """Write its snapshot. `log` stands in for a program's stderr."""
        self.writer.note_instance(run.planned)
        self.found.round.snapshots.store(run, tags, log)

    def new_stop_request(self) -> str | None:
        """What `snakesweep stop` has asked for since the last call."""
        before, self._request = self._request, liveness.stop_request(self.found.round)
        return self._request if self._request != before else None

    def close(self, time_left: Callable[[], float]) -> None:
        """Write the reports, and give up the round."""
        try:
            data = self.writer.data()
            reports = self.refresher.write_tables(data)
            if self.refresher.write_analysis(data, reports, time_left):
                self.writer.warn(
                    "there was no time left for all of the sensitivity report. To add the rest, "
                    f"run: snakesweep report {data.round.path}"
                )
        finally:
            self._release()
            _HOLDING.discard(self)


def _give_up(heartbeat: liveness.Heartbeat, lock: int) -> None:
    heartbeat.stop()
    os.close(lock)


def _disown_all() -> None:
    for folder in _HOLDING:
        folder.disown()


os.register_at_fork(after_in_child=_disown_all)
