"""The submitting host's side of cluster jobs. `node` is the other side.

They share a file per job in the round's .jobs folder. Removing it revokes the job.
"""

import contextlib
import math
import os
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

from snakesweep.execution.snapshot import check_limit
from snakesweep.execution.ticket import Meta, Ticket
from snakesweep.ledger import files
from snakesweep.ledger.rounds import Round
from snakesweep.settings.model import Settings
from snakesweep.sweep.clock import Clock
from snakesweep.sweep.jobs import Task

#: Seconds that a job needs besides its runs, to start Snakemake twice.
_START_UP = 90
_BUILD_MINUTES = 60
#: How long a shared file system may take to show a finished job's files.
_LATENCY = 60
#: Older job ids may since have gone to other jobs, so they are never cancelled.
_ID_LIFETIME = 48 * 3600


class Order(TypedDict):
    schema_version: int
    ticket: Ticket
    #: Seconds since the epoch after which the config may not start.
    start_by: float | None
    #: The path, without suffix, of the flags that a config's jobs share.
    flags: str
    resources: dict[str, Any]


def order_path(round_: Round, key: str) -> Path:
    return round_.jobs / f"{key}.json"


class ClusterJobs:
    def __init__(self, round_: Round, settings: Settings, clock: Clock) -> None:
        self._round, self._settings, self._clock = round_, settings, clock
        self._journal = round_.path / ".submitted.jsonl"
        self._mutex = threading.Lock()
        self._queued: dict[str, str] = {}
        self._stale: list[files.Json] = []
        self._cancel: Callable[[Sequence[str]], None] | None = None
        self._executor = ""
        self._closed = False

    def reset(self) -> None:
        """Revoke the jobs of earlier invocations, and note those that may still be queued."""
        records = {record["key"]: record for record in files.read_json_lines(self._journal)}
        self._stale = [r for r in records.values() if order_path(self._round, r["key"]).exists()]
        shutil.rmtree(self._round.jobs, ignore_errors=True)
        self._round.jobs.mkdir(exist_ok=True)
        self._journal.unlink(missing_ok=True)

    def connect(self, executor: str, cancel: Callable[[Sequence[str]], None]) -> None:
        self._executor, self._cancel = executor, cancel
        since = time.time() - _ID_LIFETIME
        stale = [r["job"] for r in self._stale if r["executor"] == executor and r["at"] > since]
        with contextlib.suppress(Exception):  # they are revoked, and most have ended
            cancel(stale)

    def issue(self, task: Task, start_by: float | None) -> None:
        ticket = task.ticket
        ticket["preemptible"] = True
        stem = task.folder.name.rpartition("_rep")[0] or task.folder.name
        order = Order(
            schema_version=1,
            ticket=ticket,
            start_by=self._clock.epoch(start_by),
            flags=str(self._round.jobs / f"{task.key.partition('-')[0]}.{stem}"),
            resources=self._resources(task),
        )
        files.write_atomic(order_path(self._round, task.key), files.to_json(order))

    def submitted(self, key: str, job: str) -> None:
        with self._mutex:
            late = self._closed
            self._queued[key] = job
            record = {"key": key, "job": job, "executor": self._executor, "at": time.time()}
            with contextlib.suppress(OSError):
                files.append(self._journal, files.json_lines([record]))
        if late:
            self.cancel(lambda warning: None)

    def outcome(self, task: Task, succeeded: bool) -> tuple[Meta | None, str | None]:
        """The job's snapshot, or the reason why its node launched nothing, or neither."""
        order, until = order_path(self._round, task.key), time.monotonic() + _LATENCY * succeeded
        with self._mutex:
            self._queued.pop(task.key, None)
        while True:
            for folder in (order.parent, task.folder):
                with contextlib.suppress(OSError):
                    os.listdir(folder)  # makes NFS look again
            meta = files.read_json(task.folder / "meta.json")
            note = files.read_json(order.with_suffix(".note"))
            if meta or note or self._closed or time.monotonic() >= until:
                order.unlink(missing_ok=True)
                return meta, (note or {}).get("refusal")
            time.sleep(0.5)

    def cancel(self, warn: Callable[[str], None]) -> None:
        with self._mutex:
            self._closed = True
            queued, self._queued = self._queued, {}
        for key in queued:
            order_path(self._round, key).unlink(missing_ok=True)
        try:
            if queued and self._cancel:
                self._cancel(list(queued.values()))
        except Exception as error:  # each executor has its own
            warn(f"jobs {' '.join(queued.values())} could not be cancelled ({error})")

    def _resources(self, task: Task) -> dict[str, Any]:
        ticket, config = task.ticket, task.config
        if "rep" not in ticket:
            return {"threads": 1, "tasks": 1, "runtime": _BUILD_MINUTES}
        timeout = self._settings.timeout
        seconds = timeout * (1 + self._settings.warmup)
        seconds += check_limit(timeout) if ticket.get("check") else 0
        if deadline := ticket.get("deadline"):
            seconds = min(seconds, max(deadline - time.time(), 0))
        # Slurm's executor wraps a job in `srun -n1` unless the resource `mpi` is there at all,
        # and refuses a non-empty `mpi` for a single task.
        launches_ranks = bool(self._settings.recipe.launcher)
        return {
            "threads": config.omp,
            "tasks": config.ranks,
            "mpi": "srun" if config.ranks > 1 else "" if launches_ranks else None,
            "runtime": math.ceil((seconds + _START_UP) / 60),
            "exclusive": self._settings.exclusive,
        }
