"""Who may use the machine now: runs that must not overlap, and our own work beside them."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Iterator

from snakesweep.drivers.backends.backend import Site
from snakesweep.drivers.backends.crowding import CrowdingWatch
from snakesweep.settings.model import Settings


class MachineTurns:
    """Hands out this machine's CPUs, first come, first served.

    A rule's `threads` would not do: users can override them.
    """

    def __init__(self, settings: Settings, site: Site, crowding: CrowdingWatch | None) -> None:
        self._alone, self._crowding = site.one_at_a_time(settings), crowding
        self._is_limited = not site.cluster and (self._alone or settings.pin or bool(crowding))
        self._holds_back = settings.exclusive and not site.cluster
        self._cpus = self._free = site.slots if crowding else len(os.sched_getaffinity(0))
        self._changed = threading.Condition()
        self._waiting: deque[object] = deque()

    def run(self, cores: int) -> contextlib.AbstractContextManager[None]:
        if not self._is_limited:
            return contextlib.nullcontext()
        return self._turn(self._cpus if self._alone else min(cores, self._cpus))

    def keep_apart(self) -> None:
        """From now on, one run at a time."""
        self._alone = self._is_limited = True

    def own_work(self) -> contextlib.AbstractContextManager[None]:
        """A turn for our own work, such as a model's fit. Under `exclusive` no run overlaps it."""
        return self._turn(self._cpus) if self._holds_back else contextlib.nullcontext()

    def _has_room(self, cpus: int) -> bool:
        taken = self._crowding.cores_beyond_grants() if self._crowding else 0
        return self._free - taken >= cpus

    @contextlib.contextmanager
    def _turn(self, cpus: int) -> Iterator[None]:
        with self._changed:
            self._waiting.append(ticket := object())
            self._changed.wait_for(lambda: self._waiting[0] is ticket and self._has_room(cpus))
            self._waiting.popleft()
            self._free -= cpus
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += cpus
                self._changed.notify_all()
