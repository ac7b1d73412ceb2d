"""A run or build job on a cluster node. It reads its job file and nothing of the settings."""

import os
import select
import shutil
import threading
import time
from pathlib import Path
from typing import cast

from snakesweep.backends.cluster_submit import JobFile
from snakesweep.execution.pool import RunnerPool
from snakesweep.ledger import files
from snakesweep.ledger.snapshots import read_meta

_POLL_SECONDS = 0.5


def carry_out(path: Path, signals: int | None) -> None:
    """`signals` becomes readable when the scheduler signals this process."""
    stored = files.read_json(path)
    if stored is None:
        return
    job = cast(JobFile, stored)
    folder = Path(job["spec"]["folder"])
    if read_meta(folder):
        return
    refusal = _refusal(job)
    if refusal is None:
        Path(f"{job['flags']}.started").touch()
        shutil.rmtree(folder, ignore_errors=True)  # what a lost attempt left
        pool, done = RunnerPool(), threading.Event()
        threading.Thread(target=_watch, args=(path, signals, pool, done), daemon=True).start()
        try:
            meta = pool.run(job["spec"])
        finally:
            done.set()
            pool.stop()
        if meta:
            if meta["outcome"] in job["final_outcomes"]:
                Path(f"{job['flags']}.given-up").touch()
            return
    note = {"schema_version": 1, "refusal": refusal}
    files.write_atomic(path.with_suffix(".note"), files.to_json(note))


def _refusal(job: JobFile) -> str | None:
    now, start_by, deadline = time.time(), job["start_by"], job["spec"].get("deadline")
    if os.path.exists(f"{job['flags']}.given-up"):
        return "given-up"
    too_late = start_by and now > start_by and not os.path.exists(f"{job['flags']}.started")
    return "cutoff" if too_late or (deadline and now >= deadline) else None


def _watch(path: Path, signals: int | None, pool: RunnerPool, done: threading.Event) -> None:
    watched = [] if signals is None else [signals]
    while not done.is_set():
        if select.select(watched, [], [], _POLL_SECONDS)[0] or not path.exists():
            pool.stop()
            return
