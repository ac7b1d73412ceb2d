"""Keeping Snakemake's account of a sweep's many jobs out of the log."""

import logging
import re
import threading
from collections.abc import Callable
from typing import Any

from snakesweep.drivers.snakemake.dag import is_sweep_job, sweep_of

_GREETINGS = ("Assuming unrestricted shared", "Workflow has started", "Building DAG")
#: Lines that name no job, and belong to the one that their thread named last.
_SEQUELS = ("Shell command:", "DAG of jobs will be updated", "Updating checkpoint dependencies")
#: Lines that come with each turn of the scheduler, whoever's jobs it then picks.
_TURNS = ("Select jobs to execute", "Job rate limit reached")
_FINISHED = re.compile(r"Finished jobid: \S+ \(Rule: (\S+)\)")
_SUBMITTED = re.compile(r"(?:Submitted job|Job) (\d+) (?:with external|has been submitted)")
_MARKER = re.compile(r"Touching output file .*/\.job(-|s/)[0-9a-f]+-\d+(\.row|\.wave)?\.$")


class LogFilter(logging.Filter):
    """A sweep on its own shows only warnings and errors. A host keeps the lines on its own jobs."""

    def __init__(self, workflow: Any, standalone: Callable[[], bool]) -> None:
        super().__init__()
        self._workflow, self._standalone = workflow, standalone
        self._rule_names: set[str] = set()
        self._alone = self._failure_is_told = False
        self._running = 0
        self._hidden_jobs = 0
        self._warned: set[str] = set()
        self._thread = threading.local()

    def sweep_opened(self) -> None:
        self._rule_names = {rule.name for rule in self._workflow.rules if sweep_of(rule)}
        self._alone = self._standalone()

    def sweep_planned(self) -> None:
        """In a dry run, the plan takes the place of Snakemake's list, unless there is a host."""
        if self._standalone():
            self.sweep_opened()

    def sweep_started(self) -> None:
        self._running += 1

    def sweep_ended(self, started: bool, failed: bool) -> None:
        """A sweep that failed has said why, and Snakemake would only add a traceback."""
        if started:
            self._running -= 1
        self._failure_is_told |= failed

    def filter(self, record: logging.LogRecord) -> bool:
        message = str(record.msg)
        if record.levelno >= logging.ERROR:
            return not (self._failure_is_told and (self._alone or "name_winner" in message))
        if not self._rule_names:
            return not (message.startswith(_GREETINGS) and self._standalone())
        if record.levelno >= logging.WARNING:  # executors repeat theirs for every job
            repeated = message in self._warned
            self._warned.add(message)
            return not (repeated and (self._alone or self._after_sweep_job))
        if self._alone:
            return message.startswith("Nothing to be done")
        return self._concerns_host(record, message)

    @property
    def _after_sweep_job(self) -> bool:
        return bool(getattr(self._thread, "after_sweep_job", False))

    def _concerns_host(self, record: logging.LogRecord, message: str) -> bool:
        event, finished = getattr(record, "event", None), _FINISHED.match(message)
        if name := finished[1] if finished else getattr(record, "rule_name", None):
            self._thread.after_sweep_job = name in self._rule_names
            if finished and self._after_sweep_job:
                self._hidden_jobs += 1
            return not self._after_sweep_job
        if event == "progress":
            if not self._after_sweep_job:
                self._count_host_steps(record)
            return not self._after_sweep_job
        if event == "job_started":
            self._thread.after_sweep_job = False
            ours = self._running_ids()
            jobs = vars(record)["jobs"] = [j for j in getattr(record, "jobs", ()) if j not in ours]
            record.msg = f"Execute {len(jobs)} jobs..."
            return bool(jobs)
        if message.startswith(_SEQUELS):
            return not self._after_sweep_job
        if message.startswith(_TURNS):
            return not self._running
        if submitted := _SUBMITTED.match(message):
            return int(submitted[1]) not in self._running_ids()
        return not _MARKER.match(message)

    def _running_ids(self) -> set[int]:
        return {job.jobid for job in list(self._workflow.scheduler.running) if is_sweep_job(job)}

    def _count_host_steps(self, record: logging.LogRecord) -> None:
        """Make the line "3 of 5 steps done" count only the host's jobs."""
        dag, fields = self._workflow.dag, vars(record)
        if "done" in fields and "total" in fields:
            fields["done"] -= self._hidden_jobs
            steps = (job for job in dag.jobs if dag.needrun(job) or dag.finished(job))
            fields["total"] = sum(not is_sweep_job(job) for job in steps)
