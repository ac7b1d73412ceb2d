"""The setting `pack`: a few long cluster jobs, each of which is handed one run after another.

A run gets its permit when a job is free for it, as on this machine. So the cutoff, racing and caps
work as they do here. The two sides talk through a `Mailbox`: the job posts `ready`, the host posts
`1.spec`, the job answers with `1.done`, and so on, until either posts `end`.
"""

import contextlib
import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from snakesweep.drivers.backends import cluster_node
from snakesweep.drivers.backends.backend import Job, Outcome
from snakesweep.drivers.backends.cluster_submit import ClusterBackend, JobFile, job_file_path
from snakesweep.drivers.backends.mailbox import END, Mailbox
from snakesweep.drivers.backends.requests import BUILD_SECONDS, request_of, seconds_of_run
from snakesweep.drivers.backends.slurm import restore_allocation_variables
from snakesweep.drivers.commands.dispatch import PLANNING_PAUSE, Dispatcher
from snakesweep.drivers.commands.job_queue import Wave
from snakesweep.model.config import as_text
from snakesweep.run.spec import RunSpec
from snakesweep.store import files

#: Until runs have been timed, and for little work, this many jobs go, each with this many runs.
_FEWEST_JOBS, _FEWEST_RUNS = 4, 8
#: Seconds after which a job with nothing to do is let go, and takes its sweep for dead.
_IDLE, _ABANDONED = 30.0, 120.0
_READY = "ready"


def carry_out(job_file: Path, signals: int | None) -> None:
    """On a node: a pack, or else a single run or build."""
    if not (stored := files.read_json(job_file)) or stored["spec"] is not None:
        cluster_node.carry_out(job_file, signals)
        return
    restore_allocation_variables()
    mailbox = _mailbox(job_file)
    try:
        if mailbox.names():  # requeued by the scheduler, and given up for lost
            return
        with cluster_node.runner(job_file, signals) as (pool, stopped):
            mailbox.post(_READY)
            for number in itertools.count(1):
                name = f"{number}.spec"
                if not mailbox.wait(name, lambda waited: stopped.is_set() or waited > _ABANDONED):
                    return
                note = cluster_node.perform(cast(RunSpec, mailbox.take(name)), pool)
                mailbox.post(f"{number}.done", note)
    finally:
        mailbox.end()


def _mailbox(job_file: Path) -> Mailbox:
    return Mailbox(job_file.with_suffix(".mailbox"))


@dataclass
class PackJob(Job):
    """A long cluster job. Its spec is empty, and its config gives only its ranks and threads."""

    handed: int = 0
    has_ended: bool = False

    @property
    def label(self) -> str:
        return "a pack of runs"


class PackBackend(ClusterBackend):
    def submit(self, job: Job, start_by: float | None) -> None:
        """Runs and builds are handed over instead."""
        if isinstance(job, PackJob):
            super().submit(job, start_by)

    def await_pack(self, pack: PackJob) -> bool:
        """Block until the job is at work. False if it never will be."""
        return self.mailbox(pack).wait(_READY, lambda waited: self._is_over(pack))

    def hand_over(self, pack: PackJob, job: Job) -> Outcome:
        """Have the pack carry out a run or a build, and block until it has."""
        mailbox, pack.handed = self.mailbox(pack), pack.handed + 1
        note: files.Json = {}
        with contextlib.suppress(OSError):  # lost, like any job that gives nothing
            job.folder.mkdir(parents=True, exist_ok=True)  # NFS would remember that it is missing
            mailbox.post(f"{pack.handed}.spec", job.spec | {"preemptible": True})
            if mailbox.wait(f"{pack.handed}.done", lambda waited: self._is_over(pack)):
                note = mailbox.take(f"{pack.handed}.done")
        outcome = self._await_files(job.folder, None, "outcome" in note)
        return outcome._replace(changed=note.get("changed"))

    def has_ended(self, pack: PackJob) -> bool:
        return self._is_over(pack) or END in self.mailbox(pack).names()

    def mailbox(self, pack: PackJob) -> Mailbox:
        return _mailbox(job_file_path(self._round, pack.key))

    def _is_over(self, pack: PackJob) -> bool:
        return self._closed or pack.has_ended

    def _job_file(self, job: Job, start_by: float | None) -> JobFile:
        settings = self._settings
        last = seconds_of_run(settings)  # what is handed over at the last moment must fit
        if settings.recipe.build:
            last = max(last, BUILD_SECONDS)
        resources = request_of(job, settings, (settings.pack or 0) + last)
        content = super()._job_file(job, start_by)
        content["spec"], content["resources"] = None, resources
        return content

    def _outcome(self, job: Job, succeeded: bool) -> Outcome:
        assert isinstance(job, PackJob)
        job.has_ended = True
        return Outcome(refusal="ended" if _READY in self.mailbox(job).names() else None)


class PackDispatcher(Dispatcher):
    """Snakemake gets only the packs. Runs and builds wait here until a pack is free for them."""

    backend: PackBackend
    cluster_backend = PackBackend
    cancels_idle_jobs = True

    def begin(self, close: Callable[[str | None], None]) -> None:
        self._waiting: deque[Job] = deque()
        self._submitted = self._working = 0
        settings, selection = self._settings, self._live.found.selection
        self._most = 1 if settings.shares_result_file else self._site.slots
        unlisted = (selection.total or math.inf) - len(selection.configs)
        wanted = self._core.standings.runs_wanted
        listed_runs = sum(map(wanted, selection.configs))
        self._total_runs = listed_runs + unlisted * wanted(settings.defaults)
        self._shape = settings.defaults._replace(
            ranks=self._largest("ranks"), omp=self._largest("omp")
        )
        threading.Thread(target=self._plan_all, args=[close], daemon=True, name="planning").start()

    @property
    def _starts_at_once(self) -> bool:
        return True

    def _next_wave(self) -> Wave:
        return self.queue.admit(max(self._working, 1), scheduler_waits=False)

    def _hand_out(self, wave: Wave) -> None:
        self._waiting += wave.jobs

    def _plan_all(self, close: Callable[[str | None], None]) -> None:
        """On a thread of its own: with all --jobs taken, Snakemake starts no checkpoint."""
        try:
            while not self._live.stopping:
                self._plan()
        finally:
            close(None if self._live.stopping else "planning failed; all results are kept.")

    def admit(self) -> bool:
        """Submit as many packs as the work that waits calls for."""
        self._live.closed.wait(PLANNING_PAUSE)
        with self._live.changed:
            if not self._waiting or self.backend.is_paused or self._live.stopping:
                return False
            packs = [self._new_pack() for _ in range(self._jobs_missing())]
            started = [pack for pack in packs if self._start(pack)]
            return bool(started)

    def _new_pack(self) -> PackJob:
        folder = self._live.round.snapshots.path / ".packs"
        spec = RunSpec(
            folder=str(folder),
            name="",
            argv=[],
            cwd="",
            env={},
            measure={"kind": "wall"},
            timeout=None,
        )
        pack = PackJob(self.queue.new_key(), spec, self._shape, 1, 0)
        self.queue.jobs[pack.key] = pack
        self.markers.append(pack.marker)
        self.queue.unfinished.add(folder)
        self._submitted += 1
        threading.Thread(target=self._serve, args=[pack], daemon=True, name="pack").start()
        return pack

    def _jobs_missing(self) -> int:
        """How many more packs it takes to do the work left within one `pack`, or the deadline."""
        standings, planner = self._core.standings, self._core.planner
        if planner.stage is not planner.search:
            return min(_FEWEST_JOBS, self._most) - self._submitted
        left = max(self._total_runs - sum(map(len, standings.runs.values())), 1)
        seconds = min(self._settings.pack or 0.0, self._times.time_to_start())
        wanted = min(left / _FEWEST_RUNS, _FEWEST_JOBS)
        if each := standings.durations.of():
            wanted = max(wanted, left * each / max(seconds, 1.0))
        return math.ceil(min(wanted, left, self._most)) - self._submitted

    def _serve(self, pack: PackJob) -> None:
        try:
            if self.backend.await_pack(pack):
                self._count_working(+1)
                try:
                    self._work(pack)
                finally:
                    self._count_working(-1)
        finally:
            self.backend.mailbox(pack).end()
            with self._live.changed:
                self._submitted -= 1
                self._live.changed.notify_all()

    def _work(self, pack: PackJob) -> None:
        until = time.monotonic() + (self._settings.pack or 0.0)
        is_alive = True
        while is_alive and time.monotonic() < until and (job := self._next_job(pack)):
            if self._start(job):
                outcome = self.backend.hand_over(pack, job)
                self._end(job, outcome)
                is_alive = any(outcome)
            with self._live.changed:
                ended = [key for key in self.queue.batches if self.queue.has_ended(key)]
            for key in ended:
                self.finish_batch(key)

    def _next_job(self, pack: PackJob) -> Job | None:
        """The next run or build for a pack. None if it has idled too long, or was killed."""
        until = time.monotonic() + _IDLE
        while self._times.time_to_start() > 0 and not self.backend.has_ended(pack):
            with self._live.changed:
                if self._waiting or time.monotonic() >= until:
                    return self._waiting.popleft() if self._waiting else None
                self._live.changed.wait(1.0)
        return None

    def _count_working(self, change: int) -> None:
        with self._live.changed:
            self._working += change
            self._live.changed.notify_all()

    def _largest(self, column: str) -> int:
        """Any job may be handed any run, so each asks for the most that one needs."""
        space = self._settings.space
        axes = [p for p in space.parameters if p.name == column] if space else []
        values = [int(as_text(v)) for axis in axes for v in axis.values or [str(int(axis.high))]]
        configs = [*self._live.found.configs.values()] or [self._settings.defaults]
        return max(*values, *(getattr(config, column) for config in configs), 1)
