"""The setting `memory`: what a run's processes hold together, sampled from /proc."""

import contextlib
import os
import time

from snakesweep.execution.tree import parent_and_session

#: Seconds between samples: at least this, and this many times the cost of one.
_INTERVAL, _PAUSE_FACTOR = 0.02, 20
_PAGE = os.sysconf("SC_PAGE_SIZE")


class MemoryWatch:
    """For the descendants of this process, which adopts their orphans."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        #: Whether each process is one of them.
        self._is_ours = {os.getpid(): True}
        self.due = time.perf_counter() + _INTERVAL

    def is_exceeded(self) -> bool:
        """False if no sample is due."""
        if (began := time.perf_counter()) < self.due:
            return False
        family = self._family()
        # Shared pages count in each one's resident size. To split them costs far more.
        exceeded = sum(map(_resident, family)) > self._limit and (
            len(family) == 1 or sum(map(_proportional, family)) > self._limit
        )
        self.due = time.perf_counter() + max(
            _INTERVAL, _PAUSE_FACTOR * (time.perf_counter() - began)
        )
        return exceeded

    def _family(self) -> list[int]:
        alive = set(map(int, filter(str.isdigit, os.listdir("/proc"))))
        known = self._is_ours = {pid: ours for pid, ours in self._is_ours.items() if pid in alive}
        parents = {pid: ids[0] for pid in alive - known.keys() if (ids := parent_and_session(pid))}
        for pid in parents:
            ancestor = pid
            while ancestor in parents:
                ancestor = parents[ancestor]
            if ancestor in known or not ancestor:  # else its parent has just ended: ask again
                known[pid] = known.get(ancestor, False)
        return [pid for pid, ours in known.items() if ours and pid != os.getpid()]


def _resident(pid: int) -> int:
    with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/statm", "rb") as file:
        return int(file.read().split()[1]) * _PAGE
    return 0


def _proportional(pid: int) -> int:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup", "rb") as file:
        return sum(int(line.split()[1]) * 1024 for line in file if line.startswith(b"Pss:"))
    return _resident(pid)
