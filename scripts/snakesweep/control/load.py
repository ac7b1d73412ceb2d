"""How much CPU time other processes take while a sweep runs."""

import contextlib
import os
import time

import psutil

#: Others must take this many cores, and this share of ours, to be worth a warning.
_CORES, _SHARE = 0.5, 0.1
_SHORTEST = 1.0


class LoadMeter:
    def __init__(self) -> None:
        self._cpus = os.sched_getaffinity(0)
        self._began, self._before = time.monotonic(), self._foreign_seconds()

    def heavy_load(self) -> float | None:
        """The cores that others have kept busy since the start, if that is enough to disturb."""
        seconds = time.monotonic() - self._began
        if seconds < _SHORTEST:
            return None
        cores = (self._foreign_seconds() - self._before) / seconds
        return cores if cores >= max(_CORES, _SHARE * len(self._cpus)) else None

    def _foreign_seconds(self) -> float:
        per_cpu = psutil.cpu_times(percpu=True)
        busy = sum(t.user + t.nice + t.system for cpu, t in enumerate(per_cpu) if cpu in self._cpus)
        me = psutil.Process()
        for process in (me, *me.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                busy -= sum(process.cpu_times()[:4])
        return busy
