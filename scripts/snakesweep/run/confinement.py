"""The settings `pin` and `memory`: CPUs of its own for each run, and a limit on what it holds.

The memory of a run's processes is sampled from /proc, and added up.
"""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from snakesweep.run.tree import parent_and_session

#: Seconds between samples: at least this, and this many times the CPU time of one. Wall time would
#: count its waits too, and leave long gaps on a busy machine.
_INTERVAL, _PAUSE_FACTOR = 0.02, 20
#: This many looks in a row must find too much memory.
_LOOKS = 3
_PAGE = os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def claimed_cpus(count: int) -> Iterator[list[int]]:
    """Hold `count` CPUs. Where too few are free, as beside another sweep, some are shared.

    A claim is a name among Linux's abstract sockets. That keeps all runners of a machine apart,
    also those of two cluster jobs, and it ends with its process. Nothing listens on it.
    """
    if not count:
        yield []
        return
    import socket

    order = whole_cores_first(os.sched_getaffinity(0), _core_of)
    claimed: list[int] = []
    with contextlib.ExitStack() as claims:
        for cpu in order:
            if len(claimed) < count:
                with contextlib.suppress(OSError), contextlib.ExitStack() as attempt:
                    attempt.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0snakesweep-{cpu}")
                    claims.enter_context(attempt.pop_all())
                    claimed.append(cpu)
        shared = [cpu for cpu in order if cpu not in claimed]
        yield sorted([*claimed, *shared][:count])


def whole_cores_first(cpus: Iterable[int], core_of: Callable[[int], str]) -> list[int]:
    """One thread of each core, then a second of each, and so on."""
    threads: Counter[str] = Counter()
    places = {}
    for cpu in sorted(cpus):
        threads[core := core_of(cpu)] += 1
        places[cpu] = threads[core]
    return sorted(places, key=places.__getitem__)


def _core_of(cpu: int) -> str:
    path = f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"
    with contextlib.suppress(OSError), open(path) as file:
        return file.read()
    return str(cpu)


class MemoryWatch:
    """Watches the memory of this process's descendants, except `spared` and its own."""

    def __init__(self, limit: int, spared: int = 0) -> None:
        self._limit = limit
        #: Whether each process is one of them.
        self._is_ours = {os.getpid(): True, spared: False}
        self.due = time.perf_counter() + _INTERVAL

    def is_exceeded(self) -> bool:
        """Whether they hold more than the limit now. False if no sample is due."""
        if time.perf_counter() < self.due:
            return False
        began, family = time.thread_time(), self._family()
        # Shared pages count in each one's resident size. To split them costs far more.
        exceeded = sum(map(_resident, family)) > self._limit and (
            len(family) == 1 or all(self._holds_too_much(family) for _ in range(_LOOKS))
        )
        cost = time.thread_time() - began
        self.due = time.perf_counter() + max(_INTERVAL, _PAUSE_FACTOR * cost)
        return exceeded

    def _holds_too_much(self, family: list[int]) -> bool:
        """One look can still fall on a child's first instant, so several must agree."""
        time.sleep(0.001)
        return sum(map(_proportional, _with_own_memory(family))) > self._limit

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


def _with_own_memory(family: list[int]) -> list[int]:
    """The processes whose memory is their own.

    Until it execs, a child of `system()` or `subprocess` lives in its parent's address space.
    It then shows the parent's own figures, while a thread of the parent waits uninterruptibly.
    """
    parents = {pid: (parent_and_session(pid) or (0,))[0] for pid in family}
    return [
        pid for pid, parent in parents.items() if parent not in parents or not _borrows(pid, parent)
    ]


def _borrows(child: int, parent: int) -> bool:
    with contextlib.suppress(OSError):
        stats = (_read(f"{parent}/task/{task}/stat") for task in os.listdir(f"/proc/{parent}/task"))
        if not any(stat.rpartition(b")")[2].startswith(b" D") for stat in stats):
            return False
        return _read(f"{child}/cmdline") == _read(f"{parent}/cmdline")
    return True  # it has gone


def _read(name: str) -> bytes:
    with open(f"/proc/{name}", "rb") as file:
        return file.read()


def _resident(pid: int) -> int:
    with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/statm", "rb") as file:
        return int(file.read().split()[1]) * _PAGE
    return 0


def _proportional(pid: int) -> int:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/smaps_rollup", "rb") as file:
        return sum(int(line.split()[1]) * 1024 for line in file if line.startswith(b"Pss:"))
    return _resident(pid)
