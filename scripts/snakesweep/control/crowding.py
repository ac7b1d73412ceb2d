"""How many cores the jobs on this machine really use, and which timed runs lacked theirs.

CPU time cannot tell: two programs of two threads on two cores each get one core's worth. So this
counts the threads that are ready to run.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from snakesweep.execution.tree import runnable_threads

#: A core may be asked for this much work before it counts as shared. Helpers come and go.
_LEEWAY = 1.2
#: Fewer samples than this can all fall on the instant of a fork.
_FEWEST_SAMPLES = 3
#: Seconds between samples: at least this, and this many times the CPU time of one.
_INTERVAL, _PAUSE_FACTOR = 0.01, 50
#: A config that has not run yet is taken to need as many cores as any of the last so many runs.
_RECENT_RUNS = 20


@dataclass
class _Use:
    """Sums over the samples of one job."""

    granted: int
    samples: int = 0
    threads: int = 0
    #: The threads of all jobs, as far as they competed with this one's.
    load: int = 0

    @property
    def cores(self) -> int:
        if self.samples < _FEWEST_SAMPLES:
            return 0
        return math.ceil(self.threads / self.samples / _LEEWAY)


class CrowdingWatch:
    """`runners` gives the process that carries out each job at work, by the job's folder."""

    def __init__(self, cores: int, runners: Callable[[], Mapping[str, int]]) -> None:
        self._cores, self._runners = cores, runners
        self._lock = threading.Lock()
        self._jobs: dict[str, _Use] = {}
        self._by_config: dict[str, int] = {}
        self._recent: deque[int] = deque(maxlen=_RECENT_RUNS)

    def watch_until(self, closed: threading.Event) -> None:
        pause = _INTERVAL
        while not closed.wait(pause):
            began = time.thread_time()
            self._sample()
            pause = max(_INTERVAL, _PAUSE_FACTOR * (time.thread_time() - began))

    def expected_cores(self, config_id: str) -> int:
        """What a run of this config is expected to use; 0 while nothing has been seen."""
        with self._lock:
            return self._by_config.get(config_id, max(self._recent, default=0))

    def cores_beyond_grants(self) -> int:
        """What the jobs at work use on top of what they were given."""
        with self._lock:
            return sum(max(use.cores - use.granted, 0) for use in self._jobs.values())

    def begin(self, folder: str, granted: int) -> None:
        with self._lock:
            self._jobs[folder] = _Use(granted)

    def end(self, folder: str, config_id: str | None) -> bool:
        """Whether the job was crowded. `config_id` is None for a build."""
        with self._lock:
            use = self._jobs.pop(folder)
            if use.samples < _FEWEST_SAMPLES or config_id is None:
                return False
            self._by_config[config_id] = max(use.cores, self._by_config.get(config_id, 0))
            self._recent.append(use.cores)
            return use.load / use.samples > _LEEWAY * self._cores

    def _sample(self) -> None:
        threads = {folder: runnable_threads(pid) for folder, pid in self._runners().items()}
        total = sum(threads.values())
        with self._lock:
            for folder in threads.keys() & self._jobs.keys():
                use, own = self._jobs[folder], threads[folder]
                use.samples += 1
                use.threads += own
                use.load += total if 0 < own < total else min(total, self._cores)
