"""The Snakemake workflow that holds one sweep or several: what it is doing, and what we ask of it.

A sweep is standalone if the process has nothing else to do. Only then may it change what is not
its own: the scheduler, the rate limit, the garbage collector, the signals and the way out.
"""

import _thread
import contextlib
import copy
import gc
import inspect
import logging
import os
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from snakesweep import interrupt
from snakesweep.drivers.backends.backend import Site
from snakesweep.drivers.snakemake import compat
from snakesweep.drivers.snakemake.dag import is_sweep_job, sweep_of
from snakesweep.drivers.snakemake.logs import LogFilter
from snakesweep.errors import SweepError, explain
from snakesweep.report.console import Console

_LOGGER = logging.getLogger("snakemake.logging")


class Host:
    _latest: ClassVar["Host | None"] = None

    @classmethod
    def of(cls, workflow: Any) -> "Host":
        """The one object that all sweeps of `workflow` share."""
        if cls._latest is None or cls._latest.workflow is not workflow:
            if cls._latest:
                _LOGGER.removeFilter(cls._latest.log)
            cls._latest = cls(workflow)
        return cls._latest

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        #: Whether this process is the `snakemake` command, not a program that calls its API.
        self._is_command = any(
            frame.f_globals.get("__name__") == "snakemake.cli"
            for frame, _ in traceback.walk_stack(inspect.currentframe())
        )
        #: The workflow's sweeps, by their `sweep_out`.
        self.sweeps: dict[Path, Any] = {}
        self.log = LogFilter(workflow, lambda: self.standalone)
        with self.plain_errors():
            compat.require(compat.ALWAYS)
        if workflow.is_main_process and not workflow.output_settings.verbose:
            _LOGGER.addFilter(self.log)

    @property
    def on_node(self) -> bool:
        """Whether this process runs one job for another Snakemake."""
        return not self.workflow.is_main_process

    @property
    def executing(self) -> bool:
        """Whether jobs will really run. Known only once the DAG is being built."""
        workflow = self.workflow
        return workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)

    @property
    def under_way(self) -> bool:
        """Whether jobs may be running already."""
        return self.workflow.scheduler is not None

    @property
    def dry_run(self) -> bool:
        return bool(self.workflow.dryrun)

    @property
    def standalone(self) -> bool:
        only_ours = all(rule.norun or sweep_of(rule) for rule in self.workflow.rules)
        return self._is_command and len(self.sweeps) == 1 and only_ours

    @property
    def config_files(self) -> list[Path]:
        return [Path(file) for file in self.workflow.configfiles]

    @property
    def config_assignments(self) -> list[str]:
        return [str(arg) for arg in self.workflow.config_settings.config_args or ()]

    def site(self) -> Site:
        workflow = self.workflow
        if workflow.local_exec:
            return Site(workflow.resource_settings.cores or 1)
        return Site(workflow.nodes, cluster=True)

    def times_imported(self, sweep: object) -> int:
        return sum(rule.is_checkpoint and sweep_of(rule) is sweep for rule in self.workflow.rules)

    def prepare(self) -> None:
        """Make ready for a sweep's jobs. For a standalone sweep, no scheduler exists yet."""
        workflow = self.workflow
        if not workflow.local_exec:
            compat.require(compat.ON_A_CLUSTER)
            if any(rule.group for rule in workflow.rules if sweep_of(rule)):
                raise SweepError(
                    "a sweep's rules cannot be put in --groups. To have short runs share a job, "
                    "use the setting 'pack', as in pack: 10m."
                )
        _choose_thread_or_process()
        # No value of the public option turns the limit off, and its timer delays the exit.
        if self.standalone and workflow.local_exec:
            workflow.scheduling_settings.max_jobs_per_timespan = None
        self.log.sweep_opened()

    @contextlib.contextmanager
    def collector_paused(self) -> Iterator[None]:
        """Keep the garbage collector off: reading a large table makes many objects, all kept."""
        if not self.standalone:
            yield
            return
        gc.disable()
        try:
            yield
        finally:
            gc.freeze()
            gc.enable()

    def prefer_greedy_scheduler(self) -> None:
        """For a sweep that was started with no profile. Call it once the scheduler exists."""
        if self.standalone:
            scheduler = self.workflow.scheduler
            # Should Snakemake rename this, nothing reads it, and runs only start more slowly.
            scheduler._job_selector = scheduler.job_selector_greedy

    def unblock_term_handler(self) -> None:
        """Run Snakemake's TERM handler on a thread, so that it cannot wait for ever.

        It takes a lock that the main thread holds while it updates the DAG, as after every wave.
        """
        handler = signal.getsignal(signal.SIGTERM)
        is_snakemakes = getattr(handler, "__name__", "") == "exit_gracefully"
        if is_snakemakes and callable(handler) and _in_main_thread():
            signal.signal(signal.SIGTERM, lambda *args: _thread.start_new_thread(handler, args))

    def is_stopping(self, sweep: object) -> bool:
        """Whether Snakemake will start no more of this sweep's jobs."""
        scheduler = self.workflow.scheduler
        if scheduler._user_kill or scheduler._executor_error:
            return True
        failed = list(scheduler.failed)
        own = any(sweep_of(job.rule) is sweep for job in failed if not job.is_group())
        return own or bool(failed and not scheduler.keepgoing)

    @contextlib.contextmanager
    def plain_errors(self) -> Iterator[None]:
        """End the process with one line. Snakemake would wrap the message in a traceback."""
        try:
            yield
        except (SweepError, OSError) as error:
            if not self._is_command:
                raise
            for sweep in self.sweeps.values():
                sweep.abandon()
            Console().error(explain(error))
            self.leave(2 if isinstance(error, SweepError) else 1)
        except KeyboardInterrupt:
            if not self._is_command or self.under_way:
                raise
            Console().error(interrupt.MESSAGE)
            self.leave(128 + signal.SIGINT)

    def leave(self, status: int) -> NoReturn:
        """End the process now."""
        for tidy in (
            lambda: self.workflow.persistence.unlock(),
            lambda: shutil.rmtree(self.workflow.snakemake_tmp_dir),
            sys.stdout.flush,
            sys.stderr.flush,
        ):
            with contextlib.suppress(Exception):
                tidy()
        os._exit(status)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@cache
def _choose_thread_or_process() -> None:
    """Our jobs run on threads, as they share the sweep's state, and `shadow` jobs never do.

    Snakemake puts those on threads under --force-use-threads and beside a cluster. They then change
    the whole process's directory, and the DAG, updated after every wave, misses the host's files.
    The executor's class is changed, as its instance may or may not exist yet.
    """
    from snakemake.executors.local import Executor

    run_single_job = Executor.run_single_job

    def run(executor: Any, job: Any, *args: Any, **options: Any) -> Any:
        if (ours := is_sweep_job(job)) or job.is_shadow:
            executor = copy.copy(executor)  # other threads start jobs with the original
            executor.use_threads = ours
            if not ours and executor.cores is None:  # as on a cluster; the process needs a number
                job_args = f"{executor.get_job_args(job)} --cores {max(job.threads, 1)}"
                executor.get_job_args = lambda *args, **options: job_args
        return run_single_job(executor, job, *args, **options)

    Executor.run_single_job = run
