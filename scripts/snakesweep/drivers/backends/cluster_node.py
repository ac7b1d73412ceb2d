"""A job on a cluster node. It reads its job file and nothing of the settings."""

import contextlib
import os
import select
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from snakesweep.drivers.backends.cluster_submit import JobFile
from snakesweep.drivers.backends.slurm import restore_allocation_variables
from snakesweep.run.content import Changed
from snakesweep.run.pool import RunnerPool
from snakesweep.run.run_folder import drop_all_but
from snakesweep.run.spec import RunSpec
from snakesweep.store import files
from snakesweep.store.snapshots import read_meta

_POLL_SECONDS = 0.5


def carry_out(path: Path, signals: int | None) -> None:
    """Carry out the job in this file.

    `signals` becomes readable when the scheduler signals this process.
    """
    stored = files.read_json(path)
    if stored is None:
        return
    job = cast(JobFile, stored)
    restore_allocation_variables()
    assert job["spec"]
    folder = Path(job["spec"]["folder"])
    if read_meta(folder):
        return
    note: files.Json = {"refusal": _refusal(job, job["spec"])}
    if note["refusal"] is None:
        Path(f"{job['flags']}.started").touch()
        with runner(path, signals) as (pool, _):
            note = perform(job["spec"], pool)
        if note.get("outcome"):
            if note["outcome"] in job["final_outcomes"]:
                Path(f"{job['flags']}.given-up").touch()
            return
    files.write_atomic(path.with_suffix(".note"), files.to_json({"schema_version": 1, **note}))


def perform(spec: RunSpec, pool: RunnerPool) -> files.Json:
    """Returns the run's outcome, or the file that had changed, or nothing if it was stopped."""
    with contextlib.suppress(FileNotFoundError):
        drop_all_but(spec["folder"], ())  # what a lost attempt left
    try:
        meta = pool.run(spec)
    except Changed as change:
        return {"changed": str(change)}
    return {"outcome": meta["outcome"]} if meta else {}


def _refusal(job: JobFile, spec: RunSpec) -> str | None:
    now, start_by, deadline = time.time(), job["start_by"], spec.get("deadline")
    if os.path.exists(f"{job['flags']}.given-up"):
        return "given-up"
    too_late = start_by and now > start_by and not os.path.exists(f"{job['flags']}.started")
    return "cutoff" if too_late or (deadline and now >= deadline) else None


@contextlib.contextmanager
def runner(path: Path, signals: int | None) -> Iterator[tuple[RunnerPool, threading.Event]]:
    """A runner that stops on a signal, or when the job's file is removed; and an event set then."""
    pool, stopped = RunnerPool(), threading.Event()

    def watch() -> None:
        watched = [] if signals is None else [signals]
        while not stopped.is_set():
            if select.select(watched, [], [], _POLL_SECONDS)[0] or not path.exists():
                stopped.set()
                pool.stop()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield pool, stopped
    finally:
        stopped.set()
        pool.stop()
