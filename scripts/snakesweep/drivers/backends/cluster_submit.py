"""The submitting host's side of cluster jobs. `cluster_node` is the other side.

They share a file per job in the round's .jobs folder. Removing it revokes the job.
"""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

from snakesweep.drivers.backends.backend import Job, Outcome
from snakesweep.drivers.backends.requests import request_of
from snakesweep.model.run import CAPPED, FINAL_OUTCOMES, PENALISED
from snakesweep.run.spec import RunSpec
from snakesweep.settings.model import Settings
from snakesweep.store import files
from snakesweep.store.round import Round
from snakesweep.store.snapshots import read_meta

#: Seconds without submissions after the scheduler has put one off.
_BACK_OFF = 10.0
#: How long a shared file system may take to show a finished job's files.
_LATENCY = 60
#: Older job ids may since have gone to other jobs, so they are never cancelled.
_ID_LIFETIME = 48 * 3600


class JobFile(TypedDict):
    schema_version: int
    #: None for a job that is handed its specs later.
    spec: RunSpec | None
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
        self._paused_until = 0.0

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
        job.spec["preemptible"] = True
        content = json.dumps(self._job_file(job, start_by))
        files.write_atomic(job_file_path(self._round, job.key), content)

    def _job_file(self, job: Job, start_by: float | None) -> JobFile:
        stem = job.folder.name.rpartition("_rep")[0] or job.folder.name
        penalised = PENALISED if self._settings.objective.penalty is not None else ()
        return JobFile(
            schema_version=1,
            spec=job.spec,
            start_by=start_by,
            flags=str(self._round.jobs / f"{job.key.partition('-')[0]}.{stem}"),
            final_outcomes=sorted(FINAL_OUTCOMES - {CAPPED, *penalised}),
            resources=request_of(job, self._settings),
        )

    def submitted(self, key: str, job_id: str) -> None:
        with self._mutex:
            late = self._closed
            self._queued[key] = job_id
            record = {"key": key, "job": job_id, "executor": self._executor, "at": time.time()}
            with contextlib.suppress(OSError):
                files.append(self._journal, files.json_lines([record]))
        if late:
            self.stop(lambda warning: None)

    def queued_ids(self) -> list[str]:
        with self._mutex:
            return list(self._queued.values())

    def pause(self) -> None:
        self._paused_until = time.monotonic() + _BACK_OFF

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def collect(self, job: Job, succeeded: bool) -> Outcome:
        """The job's snapshot, or the reason why its node launched nothing, or neither."""
        path = job_file_path(self._round, job.key)
        with self._mutex:
            job_id = self._queued.pop(job.key, None)
        outcome = self._outcome(job, succeeded)
        path.unlink(missing_ok=True)
        if job_id and self._cancel and not succeeded:  # a status command can be wrong
            with contextlib.suppress(Exception):
                self._cancel([job_id])
        return outcome

    def _outcome(self, job: Job, succeeded: bool) -> Outcome:
        note = job_file_path(self._round, job.key).with_suffix(".note")
        return self._await_files(job.folder, note, succeeded)

    def _await_files(self, folder: Path, note_path: Path | None, expected: bool) -> Outcome:
        until = time.monotonic() + (_LATENCY if expected else 0)
        folders = [note_path.parent, folder] if note_path else [folder]
        while True:
            for listed in folders:
                with contextlib.suppress(OSError):
                    os.listdir(listed)  # makes NFS look again
            meta, note = read_meta(folder), (note_path and files.read_json(note_path)) or {}
            if meta or note or self._closed or time.monotonic() >= until:
                return Outcome(meta, note.get("refusal"), note.get("changed"))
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
