"""Noticing what disturbs runs: other processes, and a file that all runs write."""

import contextlib
import itertools
import os
import time
from collections import Counter
from pathlib import Path

import psutil

#: The folder is looked at after this many batches, and this many of its entries.
_LOOKS, _ENTRIES = 24, 2_000
#: Others must take this many cores, and this share of ours, to be worth a warning.
_CORES, _SHARE = 0.5, 0.1
#: Over fewer seconds than this, the CPU counters are too coarse to tell.
_SHORTEST = 1.0


class CollisionWatch:
    """Finds a file that the runs keep rewriting. One that only grows is a log, and harmless."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._looks = folder, 0
        self._console = set()
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):
                self._console.add(os.fstat(descriptor).st_ino)
        self._seen = self._scan()
        self._changes: Counter[str] = Counter()

    def rewritten_file(self) -> str | None:
        """The name of such a file, once. Call it after each batch."""
        self._looks += 1
        if self._looks > _LOOKS:
            return None
        before, self._seen = self._seen, self._scan()
        for name, (changed, size) in self._seen.items():
            if name not in before or before[name][0] != changed:
                self._changes[name] += 1
                if self._changes[name] > 1 and size <= before.get(name, (0, size))[1]:
                    self._looks = _LOOKS
                    return name
        return None

    def _scan(self) -> dict[str, tuple[int, int]]:
        found = {}
        with contextlib.suppress(OSError), os.scandir(self._folder) as entries:
            for entry in itertools.islice(entries, _ENTRIES):
                with contextlib.suppress(OSError):
                    if entry.is_file() and entry.inode() not in self._console:
                        found[entry.name] = entry.stat().st_mtime_ns, entry.stat().st_size
        return found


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
