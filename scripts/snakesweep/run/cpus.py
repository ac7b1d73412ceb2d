"""The setting `pin`: CPUs of its own for each run, out of those that this process may use."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator


@contextlib.contextmanager
def claimed_cpus(count: int) -> Iterator[list[int]]:
    """Where too few are free, as beside another sweep, some are shared.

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
