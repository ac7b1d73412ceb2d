"""How many cores the jobs on this machine really use, and which timed runs lacked theirs.

CPU time cannot tell: two programs of two threads on two cores each get one core's worth. So this
goes by the threads that are ready to run.
"""

import contextlib
import json
import math
import threading
from collections import deque
from collections.abc import Iterator

from snakesweep.drivers.backends.backend import Job, RunJob
from snakesweep.run.pool import start_helper

#: A core may be asked for this much work before it counts as shared, as small helpers come and go.
_LEEWAY = 1.2
#: A config that has not run yet is taken to need as many cores as any of the last so many runs.
_RECENT_RUNS = 20


class CrowdingWatch:
    """Thread-safe. A job at work is known by the process id of its runner."""

    def __init__(self, cores: int) -> None:
        self._cores, self._lock = cores, threading.Lock()
        self._counter = start_helper("thread_counter", [cores])
        self._granted: dict[int, int] = {}
        self._by_config: dict[str, int] = {}
        self._recent: deque[int] = deque(maxlen=_RECENT_RUNS)

    def expected_cores(self, config_id: str) -> int:
        """What a run of this config is expected to use; 0 while nothing has been seen."""
        with self._lock:
            return self._by_config.get(config_id, max(self._recent, default=0))

    def cores_beyond_grants(self) -> int:
        """What the jobs at work use on top of what they were given."""
        with self._lock:
            seen = self._ask("?") if self._granted else {}
            return sum(max(cores - self._granted[pid], 0) for pid, (cores, _) in seen.items())

    @contextlib.contextmanager
    def watching(self, job: Job, runner: int) -> Iterator[None]:
        """Count a job's threads while it runs. For a run, set `was_crowded` in the end."""
        with self._lock:
            self._granted[runner] = job.width
            self._ask(f"+{runner}")
        yield
        with self._lock:
            del self._granted[runner]
            seen = self._ask(f"-{runner}").get(runner)
            if seen and isinstance(job, RunJob):
                cores, job.was_crowded = seen
                self._by_config[job.config.id] = max(cores, self._by_config.get(job.config.id, 0))
                self._recent.append(cores)

    def stop(self) -> None:
        with self._lock:
            self._counter.communicate()

    def _ask(self, request: str) -> dict[int, tuple[int, bool]]:
        """By runner, the cores that its job has used, and whether it was crowded."""
        counter, answer = self._counter, b""
        assert counter.stdin and counter.stdout
        with contextlib.suppress(BrokenPipeError, ValueError):  # it has been stopped
            counter.stdin.write(f"{request}\n".encode())
            counter.stdin.flush()
            answer = counter.stdout.readline()
        return {
            int(pid): (math.ceil(threads / _LEEWAY), competing > _LEEWAY * self._cores)
            for pid, (threads, competing) in json.loads(answer or "{}").items()
        }
