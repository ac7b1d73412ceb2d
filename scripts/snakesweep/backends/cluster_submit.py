"""The submitting host's side of cluster jobs. `cluster_node` is the other side.

They share a file per job in the round's .jobs folder. Removing it revokes the job.
"""

import contextlib
import json
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

from snakesweep.backends.base import Outcome
from snakesweep.backends.jobs import Job, RunJob
from snakesweep.execution.snapshot import check_limit
from snakesweep.execution.spec import RunSpec
from snakesweep.ledger import files
from snakesweep.ledger.rounds import Round
from snakesweep.ledger.snapshots import read_meta
from snakesweep.records.run import FINAL_OUTCOMES
from snakesweep.settings.model import Settings

#: Seconds that a job needs besides its runs, to start Snakemake twice.
_START_UP = 90
_BUILD_MINUTES = 60
#: How long a shared file system may take to show a finished job's files.
_LATENCY = 60
#: Older job ids may since have gone to other jobs, so they are never cancelled.
_ID_LIFETIME = 48 * 3600


class JobFile(TypedDict):
    schema_version: int
    spec: RunSpec
    #: Seconds since the epoch after which the config may not start.
    start_by: float | None
    #: The path, without suffix, of the flags that a config's jobs share.
    flags: str
    #: After a run with one of these outcomes, the jobs that share those flags launch nothing.
    final_outcomes: list[str]
    resources: dict[str, Any]


def job_file_path(round_: Round, key: str) -> Path:
    return round_.jobs / f"{key}.json"


class ClusterBackend:
    queues = True

    def __init__(self, round_: Round, settings: Settings) -> None:
        self._round, self._settings = round_, settings
        self._journal = round_.path / ".submitted.jsonl"
        self._mutex = threading.Lock()
        self._queued: dict[str, str] = {}
        self._stale: list[files.Json] = []
        self._cancel: Callable[[Sequence[str]], None] | None = None
        self._executor = ""
        self._closed = False

    def open(self) -> None:
        """Revoke the jobs of earlier invocations, and note those that may still be queued."""
        records = {record["key"]: record for record in files.read_json_lines(self._journal)}
        self._stale = [r for r in records.values() if job_file_path(self._round, r["key"]).exists()]
        self._round.clear_jobs()
        self._journal.unlink(missing_ok=True)

    def connect(self, executor: str, cancel: Callable[[Sequence[str]], None]) -> None:
        self._executor, self._cancel = executor, cancel
        since = time.time() - _ID_LIFETIME
        stale = [r["job"] for r in self._stale if r["executor"] == executor and r["at"] > since]
        with contextlib.suppress(Exception):  # they are revoked, and most have ended
            cancel(stale)

    def submit(self, job: Job, start_by: float | None) -> None:
        spec = job.spec
        spec["preemptible"] = True
        stem = job.folder.name.rpartition("_rep")[0] or job.folder.name
        is_penalised = self._settings.objective.penalty is not None
        content = JobFile(
            schema_version=1,
            spec=spec,
            start_by=start_by,
            flags=str(self._round.jobs / f"{job.key.partition('-')[0]}.{stem}"),
            final_outcomes=sorted(FINAL_OUTCOMES - {"capped", *["timeout"] * is_penalised}),
            resources=self._resources(job),
        )
        files.write_atomic(job_file_path(self._round, job.key), json.dumps(content))

    def submitted(self, key: str, job_id: str) -> None:
        with self._mutex:
            late = self._closed
            self._queued[key] = job_id
            record = {"key": key, "job": job_id, "executor": self._executor, "at": time.time()}
            with contextlib.suppress(OSError):
                files.append(self._journal, files.json_lines([record]))
        if late:
            self.stop(lambda warning: None)

    def collect(self, job: Job, succeeded: bool) -> Outcome:
        """The job's snapshot, or the reason why its node launched nothing, or neither."""
        path, until = job_file_path(self._round, job.key), time.monotonic() + _LATENCY * succeeded
        with self._mutex:
            self._queued.pop(job.key, None)
        while True:
            for folder in (path.parent, job.folder):
                with contextlib.suppress(OSError):
                    os.listdir(folder)  # makes NFS look again
            meta = read_meta(job.folder)
            note = files.read_json(path.with_suffix(".note"))
            if meta or note or self._closed or time.monotonic() >= until:
                path.unlink(missing_ok=True)
                return Outcome(meta, (note or {}).get("refusal"))
            time.sleep(0.5)

    def stop(self, warn: Callable[[str], None]) -> None:
        with self._mutex:
            self._closed = True
            queued, self._queued = self._queued, {}
        for key in queued:
            job_file_path(self._round, key).unlink(missing_ok=True)
        try:
            if queued and self._cancel:
                self._cancel(list(queued.values()))
        except Exception as error:  # each executor has its own
            warn(f"jobs {' '.join(queued.values())} could not be cancelled ({error})")

    def _resources(self, job: Job) -> dict[str, Any]:
        spec, config = job.spec, job.config
        if not isinstance(job, RunJob):
            return {"threads": 1, "tasks": 1, "runtime": _BUILD_MINUTES}
        timeout = self._settings.timeout
        seconds = timeout * (1 + self._settings.warmup)
        seconds += check_limit(timeout) * (bool(spec.get("check")) + bool(spec.get("judge")))
        if deadline := spec.get("deadline"):
            seconds = min(seconds, max(deadline - time.time(), 0))
        # Slurm's executor wraps a job in `srun -n1` unless the resource `mpi` is there at all,
        # and refuses a non-empty `mpi` for a single job.
        launches_ranks = bool(self._settings.recipe.launcher)
        return {
            "threads": config.omp,
            "tasks": config.ranks,
            "mpi": "srun" if config.ranks > 1 else "" if launches_ranks else None,
            "runtime": math.ceil((seconds + _START_UP) / 60),
            "exclusive": self._settings.exclusive,
        }
