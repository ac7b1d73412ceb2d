"""Telling a sweep what becomes of its jobs on a cluster.

To Snakemake each of them succeeds: a lost job is the planner's to admit again. All other jobs pass
through, so several sweeps can listen to one executor.
"""

import importlib
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

from snakesweep.drivers.backends import slurm
from snakesweep.drivers.backends.cluster_submit import ClusterBackend, job_file_path
from snakesweep.drivers.backends.requests import combined
from snakesweep.drivers.commands.controller import Controller
from snakesweep.store.files import read_json

_JOB_MARKER = re.compile(r"/\.job-(([0-9a-f]+)-\d+)$")
_REMEDY = (
    "Check the partition, account and limits in your profile against each row's ranks and omp."
)
#: Seconds between looks at the pending jobs: at first, and at last.
_FIRST_LOOK, _LAST_LOOK = 5.0, 120.0
#: Each pause is this many times the one before.
_BACK_OFF = 1.5
#: A submission that fails without a cause is tried again this often.
_UNEXPLAINED = 3
#: Sweeps that run side by side connect from threads of their own.
_CONNECTING = threading.Lock()
#: Seconds for which a job may go unlisted: one that has been listed before, and any other.
_PATIENCE_ONCE_LISTED, _PATIENCE = 15.0, 180.0


def connect(workflow: Any, controller: Controller) -> None:
    """Call it once the scheduler exists, and before the sweep's first job is submitted."""
    backend = controller.dispatcher.backend
    assert isinstance(backend, ClusterBackend)
    name = str(workflow.executor_plugin.name)
    with _CONNECTING:
        events = _ClusterEvents(workflow, controller, backend)
        if name == "slurm":
            events.states.install()
    backend.connect(name, events.cancel)
    if name == "slurm" or "sbatch" in str(getattr(workflow.executor_settings, "submit_cmd", "")):
        threading.Thread(target=_watch_pending, args=(controller, backend), daemon=True).start()


def _watch_pending(controller: Controller, backend: ClusterBackend) -> None:
    """By default Slurm takes a job that exceeds its partition's limits, and never starts it."""
    pause = _FIRST_LOOK
    while not controller.closed.wait(pause):
        pause = min(_BACK_OFF * pause, _LAST_LOOK)
        if not (ids := backend.queued_ids()):
            continue
        for job, reason in slurm.pending_reasons(ids).items():
            if slurm.is_hopeless(reason):
                controller.stop(
                    f"job {job} cannot start: Slurm gives the reason {reason}. {_REMEDY} Its time "
                    "limit follows 'timeout', 'pack' and 'deadline'; to set it yourself, pass "
                    "--set-resources measure_run:runtime=MINUTES, or build_program:runtime=MINUTES."
                )
            elif slurm.is_doubtful(reason):
                controller.warn(
                    f"Slurm holds jobs back for the reason {reason}. That can pass, so the sweep "
                    f"waits. {_REMEDY}"
                )


class _ClusterEvents:
    def __init__(self, workflow: Any, controller: Controller, backend: ClusterBackend) -> None:
        from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

        executor, self._workflow = workflow.scheduler._executor, workflow
        self._unexplained = 0
        self._executor, self._controller, self._info = executor, controller, SubmittedJobInfo
        self._backend, self.states = backend, SlurmStates(backend.queued_ids)
        self._run_jobs, executor.run_jobs = executor.run_jobs, self._run_unless_stopping
        self._submission = executor.report_job_submission
        executor.report_job_submission = self._on_submission
        self._success, executor.report_job_success = executor.report_job_success, self._on_success
        self._error, executor.report_job_error = executor.report_job_error, self._on_error

    def cancel(self, ids: Sequence[str]) -> None:
        # Without a command for it, the generic executor would shut down instead.
        if ids and getattr(self._workflow.executor_settings, "cancel_cmd", True):
            self._executor.cancel_jobs([self._info(None, external_jobid=job) for job in ids])

    def _run_unless_stopping(self, jobs: list[Any]) -> None:
        ours = [job for job in jobs if self._key(job)]
        others = [job for job in jobs if not self._key(job)]
        if self._controller.stopping:
            while ours:
                self._success(self._info(ours.pop()))
        for job in ours:
            self._complete_request(job)
        # In table order, which the scheduler's choice of jobs does not keep.
        self._run_jobs(sorted(ours, key=lambda job: -job.priority) + others)

    def _complete_request(self, job: Any) -> None:
        """Merge what the job asks for with the profile's resources, which are known only now."""
        path = job_file_path(self._controller.round, self._key(job) or "")
        request = (read_json(path) or {}).get("resources", {})
        overrides = self._workflow.resource_settings.overwrite_resources
        own = overrides.get(job.rule.name, {})
        is_generic = self._workflow.executor_plugin.name != "slurm"
        merged = combined(dict(job.resources.items()), request, own, is_generic)
        job._resources = type(job.resources)(fromdict=merged)

    def _on_submission(self, info: Any, **options: Any) -> None:
        if (key := self._key(info.job)) and info.external_jobid:
            self._unexplained, info.external_jobid = 0, slurm.plain_id(info.external_jobid)
            self.states.markers[info.external_jobid] = str(next(iter(info.job.output)))
            self._backend.submitted(key, info.external_jobid)
        self._submission(info, **options)

    def _on_success(self, info: Any) -> None:
        if key := self._key(info.job):
            self._controller.dispatcher.job_ended(key, True)
        self._success(info)

    def _on_error(self, info: Any, msg: str | None = None, **options: Any) -> None:
        if not (key := self._key(info.job)):
            self._error(info, msg=msg, **options)
            return
        put_off = None
        if msg is not None and info.external_jobid is None:  # it was never submitted
            put_off = self._on_refusal(msg)
        self._controller.dispatcher.job_ended(key, False, put_off)
        self._success(info)

    def _on_refusal(self, message: str) -> str | None:
        """Returns the cause if it may pass. Else the sweep stops."""
        cause = " ".join(re.split(r"\n\s*sbatch call:", message)[0].split())
        is_unexplained = cause.endswith(":")  # the submit command wrote it to the terminal
        if is_unexplained and not self._backend.is_paused:
            self._unexplained += 1
        if slurm.is_passing(cause) or (is_unexplained and self._unexplained <= _UNEXPLAINED):
            self._backend.pause()
            return cause
        self._controller.stop(f"the scheduler refused a job: {cause} {_REMEDY} Nothing is lost.")
        return None

    def _key(self, job: Any) -> str | None:
        """The job's key, if this is a run or a build of this sweep."""
        match = _JOB_MARKER.search(str(next(iter(job.output), "")))
        return match[1] if match and match[2] == self._controller.token else None


class SlurmStates:
    """Corrects the states that Slurm's executor reads, so that it waits for no job that has gone.

    It takes `CANCELLED by 1000` and `PREEMPTED` for running, and so a job that is no longer listed.
    `queued` gives the ids of the sweep's jobs that have not ended.
    """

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
            patience = _PATIENCE_ONCE_LISTED if was_listed else _PATIENCE
            if job in states:
                self._seen[job] = True, now
            elif elsewhere is not None and now - since > patience:
                states[job] = "FAILED"
            if states.get(job, "").startswith(("CANCELLED", "PREEMPTED")):
                states[job] = "CANCELLED"
        return states

    def _has_ended(self, job: str) -> bool:
        folder, name = os.path.split(self.markers.get(job, ""))
        return os.path.isdir(folder) and name in os.listdir(folder)  # which makes NFS look again
