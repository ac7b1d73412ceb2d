"""Mending what Slurm's executor makes of its jobs' states.

It takes `CANCELLED by 1000` and `PREEMPTED` for running, and so a job that is no longer listed.
"""

import importlib
import os
import time
from collections.abc import Callable, Collection
from typing import Any

from snakesweep.drivers.backends import slurm

#: Seconds for which a job may go unlisted: one that has been listed before, and any other.
_PATIENCE = {True: 15.0, False: 180.0}


class SlurmStates:
    """`queued` gives the ids of the sweep's jobs that have not ended."""

    def __init__(self, queued: Callable[[], Collection[str]]) -> None:
        self._queued = queued
        #: By id: the file that the job writes as it ends well; and whether and when it was listed.
        self.markers: dict[str, str] = {}
        self._seen: dict[str, tuple[bool, float]] = {}

    def install(self) -> None:
        plugin: Any = importlib.import_module("snakemake_executor_plugin_slurm")
        if not (query := getattr(plugin, "query_job_status", None)):
            return

        async def mended(*args: Any, **options: Any) -> Any:
            states, seconds = await query(*args, **options)
            return states if states is None else self.mended(states, time.monotonic()), seconds

        plugin.query_job_status = mended

    def mended(self, states: dict[str, str], now: float) -> dict[str, str]:
        queued = set(self._queued())
        self._seen = {job: seen for job, seen in self._seen.items() if job in queued}
        states |= {job: "COMPLETED" for job in queued - states.keys() if self._has_ended(job)}
        missing = queued - states.keys()
        elsewhere = slurm.states_of(missing) if missing else {}
        states |= elsewhere or {}
        for job in queued:
            was_listed, since = self._seen.setdefault(job, (False, now))
            if job in states:
                self._seen[job] = True, now
            elif elsewhere is not None and now - since > _PATIENCE[was_listed]:
                states[job] = "FAILED"
            if states.get(job, "").startswith(("CANCELLED", "PREEMPTED")):
                states[job] = "CANCELLED"
        return states

    def _has_ended(self, job: str) -> bool:
        folder, name = os.path.split(self.markers.get(job, ""))
        return os.path.isdir(folder) and name in os.listdir(folder)  # which makes NFS look again
