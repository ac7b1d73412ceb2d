"""Runs on this machine, each in one of a pool of runners."""

import functools
from collections.abc import Callable

from snakesweep.drivers.backends.backend import Job, Outcome
from snakesweep.drivers.backends.crowding import CrowdingWatch
from snakesweep.run.content import Changed
from snakesweep.run.pool import RunnerPool, reserve_descriptors
from snakesweep.store.round import Round


class LocalBackend:
    queues = is_paused = False

    def __init__(
        self, round_: Round, slots: int, lock: int, crowding: CrowdingWatch | None
    ) -> None:
        self._round, self._slots, self._pool = round_, slots, RunnerPool([lock])
        self._crowding = crowding

    def open(self) -> None:
        reserve_descriptors(self._slots)
        self._round.clear_jobs()

    def submit(self, job: Job, start_by: float | None) -> None:
        """Nothing waits here: `collect` launches the job at once."""

    def collect(self, job: Job, succeeded: bool) -> Outcome:
        try:
            if not self._crowding:
                return Outcome(self._pool.run(job.spec))
            meta = self._pool.run(job.spec, functools.partial(self._crowding.watching, job))
        except Changed as change:
            return Outcome(changed=str(change))
        return Outcome(was_crowded=True) if meta and job.was_crowded else Outcome(meta)

    def stop(self, warn: Callable[[str], None]) -> None:
        self._pool.stop()
