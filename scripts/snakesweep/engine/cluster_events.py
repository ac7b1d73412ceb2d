"""Telling a sweep what becomes of its jobs on a cluster.

To Snakemake each of them succeeds: a lost job is the planner's to admit again. All other jobs pass
through, so several sweeps can listen to one executor.
"""

import re
import threading
from collections.abc import Sequence
from typing import Any

from snakesweep.backends.cluster_submit import ClusterBackend
from snakesweep.control.controller import Controller

_JOB_MARKER = re.compile(r"/\.job-(([0-9a-f]+)-\d+)$")
#: Sweeps that run side by side connect from threads of their own.
_CONNECTING = threading.Lock()


def connect(workflow: Any, controller: Controller) -> None:
    """Call it once the scheduler exists, and before the sweep's first job is submitted."""
    backend = controller.backend
    assert isinstance(backend, ClusterBackend)
    with _CONNECTING:
        events = _ClusterEvents(workflow.scheduler._executor, controller, backend)
    backend.connect(str(workflow.executor_plugin.name), events.cancel)


class _ClusterEvents:
    def __init__(self, executor: Any, controller: Controller, backend: ClusterBackend) -> None:
        from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

        self._executor, self._controller, self._info = executor, controller, SubmittedJobInfo
        self._backend = backend
        self._run_jobs, executor.run_jobs = executor.run_jobs, self._run_unless_stopping
        self._submission = executor.report_job_submission
        executor.report_job_submission = self._on_submission
        self._success, executor.report_job_success = executor.report_job_success, self._on_success
        self._error, executor.report_job_error = executor.report_job_error, self._on_error

    def cancel(self, ids: Sequence[str]) -> None:
        if ids:
            self._executor.cancel_jobs([self._info(None, external_jobid=job) for job in ids])

    def _run_unless_stopping(self, jobs: list[Any]) -> None:
        ours = [job for job in jobs if self._key(job)]
        others = [job for job in jobs if not self._key(job)]
        if self._controller.stopping:
            while ours:
                self._success(self._info(ours.pop()))
        # In table order, which the scheduler's choice of jobs does not keep.
        self._run_jobs(sorted(ours, key=lambda job: -job.priority) + others)

    def _on_submission(self, info: Any, **options: Any) -> None:
        if (key := self._key(info.job)) and info.external_jobid:
            self._backend.submitted(key, info.external_jobid)
        self._submission(info, **options)

    def _on_success(self, info: Any) -> None:
        if key := self._key(info.job):
            self._controller.job_ended(key, True, None)
        self._success(info)

    def _on_error(self, info: Any, msg: str | None = None, **options: Any) -> None:
        if not (key := self._key(info.job)):
            self._error(info, msg=msg, **options)
            return
        rejection = _rejection(msg) if msg is not None and info.external_jobid is None else None
        self._controller.job_ended(key, False, rejection)
        self._success(info)

    def _key(self, job: Any) -> str | None:
        """The job's key, if this is a run or a build of this sweep."""
        match = _JOB_MARKER.search(str(next(iter(job.output), "")))
        return match[1] if match and match[2] == self._controller.token else None


def _rejection(message: str) -> str:
    cause = " ".join(re.split(r"\n\s*sbatch call:", message)[0].split())
    return (
        f"the scheduler refused a job: {cause} Check the partition, account and limits "
        "in your profile against each row's ranks and omp. Nothing is lost."
    )
