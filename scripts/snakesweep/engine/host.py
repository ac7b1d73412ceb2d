"""Every use of Snakemake's internals. The end-to-end tests pin each of them."""

import contextlib
import inspect
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, Protocol

import snakesweep
from snakesweep.sweep.jobs import Site

_TASK_MARKER = re.compile(r"/\.job-([0-9a-f]+-\d+)$")
_GREETINGS = ("Assuming unrestricted shared", "Workflow has started", "Building DAG")


class ClusterEvents(Protocol):
    def accepts_jobs(self) -> bool: ...

    def submitted(self, key: str, job: str) -> None: ...

    def ended(self, key: str, succeeded: bool, rejection: str | None) -> None: ...


class Engine:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        #: Whether this process is the `snakemake` command, not a program that calls its API.
        self.is_command = any(
            frame.f_globals.get("__name__") == "snakemake.cli"
            for frame, _ in traceback.walk_stack(inspect.currentframe())
        )
        self._undo: list[Callable[[], None]] = []
        self._warned: set[str] = set()
        #: While set, Snakemake's reports on our jobs, or on their failure, are dropped.
        self.quiet_jobs = self.quiet_errors = False
        if workflow.is_main_process and not workflow.output_settings.verbose:
            logging.getLogger("snakemake.logging").addFilter(self._is_worth_showing)

    @property
    def on_node(self) -> bool:
        return not self._workflow.is_main_process

    @property
    def executing(self) -> bool:
        """Whether jobs will really run. Known only once the DAG is being built."""
        workflow = self._workflow
        return workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)

    @property
    def dry_run(self) -> bool:
        return bool(self._workflow.dryrun)

    @property
    def standalone(self) -> bool:
        """Whether this process has nothing to do but our jobs."""
        rules = self._workflow.rules
        return self.is_command and all(rule.norun or self._is_ours(rule) for rule in rules)

    @property
    def config_files(self) -> list[Path]:
        return [Path(file) for file in self._workflow.configfiles]

    @property
    def config_assignments(self) -> list[str]:
        return [str(arg) for arg in self._workflow.config_settings.config_args or ()]

    def site(self) -> Site:
        workflow = self._workflow
        if workflow.local_exec:
            return Site(workflow.resource_settings.cores or 1)
        return Site(workflow.nodes, cluster=True)

    def default_resource(self, name: str) -> str:
        """What a profile or --default-resources gives for a text resource."""
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            return str(self._workflow.resource_settings.default_resources[name].raw or "")
        return ""

    def prepare(self) -> None:
        """Before the scheduler exists: run our `run:` jobs as threads, with no rate limit."""
        workflow = self._workflow
        self._threads_were_on = workflow.execution_settings.use_threads
        workflow.execution_settings.use_threads = True
        if workflow.local_exec:
            workflow.scheduling_settings.max_jobs_per_timespan = None
        self.quiet_jobs = True

    def attach(self) -> None:
        """Once it exists: the greedy scheduler keeps to priorities, and so to table order."""
        scheduler = self._workflow.scheduler
        self._replace(scheduler, "_job_selector", scheduler.job_selector_greedy)
        if self._workflow.local_exec:
            was = self._threads_were_on
            self._undo.append(lambda: setattr(scheduler._executor, "use_threads", was))

    def attach_cluster(self, events: ClusterEvents) -> tuple[str, Callable[[Sequence[str]], None]]:
        """Route the fate of our jobs to `events`. Returns the executor's name and its cancel.

        To Snakemake each of them succeeds: a lost job is the planner's to admit again.
        """
        from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

        executor = self._workflow.scheduler._executor
        run_jobs, submission = executor.run_jobs, executor.report_job_submission
        success, error = executor.report_job_success, executor.report_job_error

        def run_unless_closed(jobs: list[Any]) -> None:
            refused = [] if events.accepts_jobs() else list(filter(_task_key, jobs))
            for job in refused:
                success(SubmittedJobInfo(job))
            # In table order, which the scheduler's choice of jobs does not keep.
            run_jobs(sorted(set(jobs) - set(refused), key=lambda job: -job.priority))

        def on_submission(info: Any, **options: Any) -> None:
            if (key := _task_key(info.job)) and info.external_jobid:
                events.submitted(key, info.external_jobid)
            submission(info, **options)

        def on_success(info: Any) -> None:
            if key := _task_key(info.job):
                events.ended(key, True, None)
            success(info)

        def on_error(info: Any, msg: str | None = None, **options: Any) -> None:
            if not (key := _task_key(info.job)):
                error(info, msg=msg, **options)
                return
            events.ended(key, False, msg if info.external_jobid is None else None)
            success(info)

        def cancel(ids: Sequence[str]) -> None:
            if ids:
                executor.cancel_jobs([SubmittedJobInfo(None, external_jobid=job) for job in ids])

        executor.run_jobs, executor.report_job_submission = run_unless_closed, on_submission
        executor.report_job_success, executor.report_job_error = on_success, on_error
        return str(self._workflow.executor_plugin.name), cancel

    def detach(self) -> None:
        """Give a host workflow its own settings back."""
        while self._undo:
            self._undo.pop()()

    def forget_finished_jobs(self) -> None:
        """Snakemake keeps some 15 kB for every job that it has ever seen. Main thread only."""
        dag = self._workflow.dag
        gone = {
            j for j in dag._checked_jobs if j not in dag._dependencies and self._is_ours(j.rule)
        }
        if len(gone) < 500:
            return
        for owner in (dag, self._workflow.scheduler, *getattr(dag, "dag_processors", ())):
            for jobs in list(vars(owner).values()):
                if isinstance(jobs, set):
                    jobs.difference_update(gone)
        for table in (dag._reason, dag._priority, dag._n_until_ready, dag.depending):
            for job in gone:
                table.pop(job, None)
        for index in (dag.job_factory.cache, dag._seen_outputs):
            for key in [key for key, job in index.items() if job in gone]:
                del index[key]
        dag._deferred_temp_jobs[:] = [job for job in dag._deferred_temp_jobs if job not in gone]
        for job in gone & dag._jobid.keys():  # the next id is this table's length
            dag._jobid[object()] = dag._jobid.pop(job)

    def is_failing(self) -> bool:
        scheduler = self._workflow.scheduler
        if scheduler._user_kill or scheduler._executor_error:
            return True
        failed = list(scheduler.failed)
        ours = any(self._is_ours(job.rule) for job in failed if not job.is_group())
        return ours or bool(failed and not scheduler.keepgoing)

    def leave(self, status: int) -> NoReturn:
        """End the process now."""
        for tidy in (
            lambda: self._workflow.persistence.unlock(),
            lambda: self._workflow._snakemake_tmp_dir.cleanup(),
            sys.stdout.flush,
            sys.stderr.flush,
        ):
            with contextlib.suppress(Exception):
                tidy()
        os._exit(status)

    def _replace(self, owner: Any, name: str, value: Any) -> None:
        before = getattr(owner, name)
        self._undo.append(lambda: setattr(owner, name, before))
        setattr(owner, name, value)

    def _is_ours(self, rule: Any) -> bool:
        return _is_our_file(str(rule.snakefile))

    def _is_worth_showing(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            is_ours = "name_winner" in str(record.msg)
            return not (self.quiet_errors and (is_ours or self.standalone))
        if record.levelno >= logging.WARNING:  # executors repeat theirs for every job
            fresh = not self.quiet_jobs or str(record.msg) not in self._warned
            self._warned.add(str(record.msg))
            return fresh
        if not self.quiet_jobs:
            return not str(record.msg).startswith(_GREETINGS)
        if name := getattr(record, "rule_name", None):
            rule = self._workflow.get_rule(name)
            return not (rule.norun or self._is_ours(rule))
        return str(record.msg).startswith("Nothing to be done")


@cache
def _is_our_file(snakefile: str) -> bool:
    return Path(snakefile).resolve().is_relative_to(Path(snakesweep.SNAKEFILE).parent.resolve())


def _task_key(job: Any) -> str | None:
    match = _TASK_MARKER.search(str(next(iter(job.output), "")))
    return match[1] if match else None
