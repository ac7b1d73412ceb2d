"""Turning the core's runs into jobs, and handing their results back to it.

Not thread-safe: the controller's lock guards it.
"""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from snakesweep.drivers.backends.backend import BuildJob, Job, RunJob, Site
from snakesweep.drivers.round.core import Core
from snakesweep.drivers.round.resume import Resumption
from snakesweep.drivers.round.specs import SpecMaker
from snakesweep.drivers.round.timetable import Timetable
from snakesweep.drivers.round.writer import RoundWriter
from snakesweep.errors import SweepError
from snakesweep.model.config import Config
from snakesweep.model.plan import PlannedBuild
from snakesweep.model.run import Run
from snakesweep.run.spec import Meta, RunSpec
from snakesweep.search.in_flight import Batch
from snakesweep.store.snapshots import read_meta

#: The queue of admitted runs holds about this many seconds of work, and at most this many runs.
_HORIZON, _DEEPEST = 0.6, 32
#: With runs shorter than this, a search plans one run ahead rather than leave a slot idle.
_SHORT_RUN = 3.0
_BUILD_RANK = 9_000_000
_MOST = 4


class PendingBatch(NamedTuple):
    """A batch whose aggregate job has not run yet."""

    batch: Batch
    jobs: list[RunJob]


class Wave(NamedTuple):
    jobs: list[Job]
    #: The keys of its batches.
    batches: list[str]
    #: See `Proposal.computation`.
    computation: Callable[[], None] | None = None


class JobQueue:
    """The jobs that are admitted and not yet finished.

    `cores` gives the cores that a run of a config needs.
    """

    def __init__(
        self,
        found: Resumption,
        writer: RoundWriter,
        site: Site,
        times: Timetable,
        token: str,
        cores: Callable[[Config], int],
    ) -> None:
        self._settings, self._writer, self._site = found.settings, writer, site
        self._cores = cores
        self._keys = (f"{token}-{number}" for number in itertools.count(1))
        self._ranks = itertools.count()
        self.specs = SpecMaker(found)
        #: Both by key, until they are finished.
        self.jobs: dict[str, Job] = {}
        self.batches: dict[str, PendingBatch] = {}
        #: Folders that Snakemake made for jobs that left no snapshot.
        self.unfinished: set[Path] = set()
        self._built: set[str] = set()
        self.core = Core(found, writer, times, site.slots, self._width, self._is_built)
        self.core.planner.context.is_queued = bool(site.cluster) and not self._settings.pack

    def new_key(self) -> str:
        return next(self._keys)

    def admit(self, slots: int, scheduler_waits: bool) -> Wave:
        """The next runs and builds, if the queue has run low.

        `scheduler_waits` says that each job goes to a queue that holds back what has no slot.
        """
        load = self.core.in_flight.load() + sum(job.width for job in self._builds())
        depth = self._depth(slots, scheduler_waits)
        room = slots + depth - load
        if room <= depth // 2:
            return Wave([], [])
        if self._site.cluster and self._site.one_at_a_time(self._settings):
            room = int(not load)
        proposal = self.core.ask(room, slots)
        keys = [self._add_batch(batch) for batch in proposal.batches]
        jobs: list[Job] = [job for key in keys for job in self.batches[key].jobs]
        if self._settings.recipe.build:
            for config in proposal.upcoming:
                jobs += self._add_build(config)
        return Wave(jobs, keys, proposal.computation)

    def has_ended(self, batch_key: str) -> bool:
        return not any(map(self.is_open, self.batches[batch_key].jobs))

    def clear_way(self, job: RunJob) -> None:
        if job.replaces:
            self._writer.round.snapshots.set_aside(job.folder)
            job.folder.mkdir()
            job.replaces = False

    def is_open(self, job: Job) -> bool:
        """Whether its end is still to be reported."""
        ended = isinstance(job, RunJob) and self.core.in_flight.has_ended(job.run)
        return job.key in self.jobs and not ended

    def end(self, job: Job, meta: Meta | None, *, stopped: bool = False) -> None:
        """Tell the core a job's result. `stopped` says that time ran out while it was at work."""
        if not meta:
            self.unfinished.add(job.folder)
        if isinstance(job, RunJob) and stopped and not meta:
            self.core.tell_stopped(job.run)
        elif isinstance(job, RunJob):
            result = Run.from_meta(meta) if meta else None
            self.core.tell(job.run, result)
            if result:
                self._writer.watch.note_unchanged(job.spec.get("watched", ()))
        else:
            del self.jobs[job.key]
            if isinstance(job, BuildJob):
                self._end_build(job, meta)

    def discard(self, job: Job) -> None:
        """End a job, and move its snapshot to attempts/. Its stage admits it again."""
        self._writer.round.snapshots.set_aside(job.folder)
        job.folder.mkdir()
        self.end(job, None)

    def check_change(self, job: Job, path: str) -> None:
        """A run has found another file at `path`. Raises SweepError unless that is harmless."""
        watch = self._writer.watch
        certain = [*self.specs.files(job.spec, guesses=False), *self.specs.inputs(job.spec)]
        is_guess = path not in watch.watched(certain)
        if not watch.is_harmless(path, is_guess, bool(self._builds()), self._site.cluster):
            raise watch.changed(path)

    def _build_files(self, spec: RunSpec) -> list[str]:
        return [*self.specs.files(spec, is_build=True), *self.specs.inputs(spec)]

    def _end_build(self, job: Job, meta: Meta | None) -> None:
        try:
            self._writer.watch.after_build(self._build_files(job.spec))
        except SweepError:
            if meta:  # it may be of either version
                self._writer.round.snapshots.set_aside(job.folder)
            raise

    def finish_batch(self, key: str) -> None:
        """Earlier batches that have ended come first, so that the order of rows is no race."""
        for earlier in list(itertools.takewhile(key.__ne__, self.batches)):
            if self.has_ended(earlier):
                self._finish(earlier)
        self._finish(key)

    def finish_all(self, *, stopped: bool) -> None:
        """Keep whatever has finished."""
        for job in list(filter(self.is_open, self.jobs.values())):
            is_old = isinstance(job, RunJob) and job.replaces
            with contextlib.suppress(SweepError):  # a changed source must not keep it from closing
                self.end(
                    job,
                    None if is_old else read_meta(job.folder),
                    stopped=stopped and "deadline" in job.spec,
                )
        for key in list(self.batches):
            self._finish(key)

    def _finish(self, key: str) -> None:
        pending = self.batches.pop(key)
        for job in pending.jobs:
            del self.jobs[job.key]
        self.core.observe(pending.batch)

    def _depth(self, slots: int, scheduler_waits: bool) -> int:
        """How many slots' worth of runs to keep waiting."""
        settings = self._settings
        adaptive = settings.adaptive or settings.race
        if scheduler_waits:
            return 0 if adaptive else slots
        typical = self._writer.standings.durations.quantile(0.5)
        if adaptive:
            plans_ahead = settings.elapse is not None and not settings.exclusive
            return int(plans_ahead and 0 < typical < _SHORT_RUN)
        wanted = round(slots * _HORIZON / typical) if typical else 0
        depth = min(wanted, _DEEPEST)
        return max(slots, depth)

    def _width(self, config: Config) -> int:
        return self._site.width(self._settings, config, self._cores(config))

    def _add_batch(self, batch: Batch) -> str:
        config, jobs = self._writer.standings.configs[batch.config_id], []
        for run in batch.runs:
            spec = self.specs.run(config, run)
            spec["watched"] = self._writer.note_instance(run)
            job = RunJob(next(self._keys), spec, config, batch.width, next(self._ranks), run)
            job.replaces = (job.folder / "meta.json").exists()
            self.jobs[job.key] = job
            jobs.append(job)
        first = jobs[0].spec
        watched = self._writer.watch.watched([*self.specs.files(first), *self.specs.inputs(first)])
        for job in jobs:
            job.spec["watched"] |= watched
        if jobs[0].rank == 0:
            self._writer.keeper.check_files(self.specs.files(jobs[0].spec, with_check=False))
        if config.cores > self._site.capacity and not self._site.cluster:
            self._writer.warn(
                f"configs that need {config.cores} cores, more than --cores {self._site.capacity}, "
                "run alone and with their true omp"
            )
        key = next(self._keys)
        self.batches[key] = PendingBatch(batch, jobs)
        return key

    def unfinished_builds(self) -> list[str]:
        """For each build that has not ended, the id of a config that waits for it."""
        return [
            job.config.id
            for job in self._builds()
            if "deadline" in job.spec and not (job.folder / "meta.json").exists()
        ]

    def _builds(self) -> list[BuildJob]:
        return [job for job in self.jobs.values() if isinstance(job, BuildJob)]

    def _is_building(self, key: str) -> bool:
        return any(job.build.key == key for job in self._builds())

    def _is_built(self, config: Config) -> bool:
        key = self._settings.recipe.build_key(config)
        if key and key not in self._built:
            folder = self._writer.round.builds / key
            if self._is_building(key) or not (folder / "meta.json").exists():
                return False
            self._built.add(key)
        return True

    def _add_build(self, config: Config) -> list[BuildJob]:
        """A job for the config's build, if one is needed. It waits behind the runs admitted."""
        key = self._settings.recipe.build_key(config)
        if not key or self._is_building(key) or self._is_built(config):
            return []
        spec = self.specs.build(config)
        self._writer.watch.before_build(self._build_files(spec))
        alone = self._settings.exclusive and not self._site.cluster
        width = self._site.slots if alone else 1
        build = PlannedBuild(key, config.id)
        job = BuildJob(next(self._keys), spec, config, width, _BUILD_RANK, build)
        self.jobs[job.key] = job
        return [job]


class Losses:
    def __init__(self, core: Core) -> None:
        self._core, self._writer = core, core.journal
        self._counts: Counter[str] = Counter()

    @property
    def gave_up(self) -> bool:
        return max(self._counts.values(), default=0) >= _MOST

    def note(self, job: Job) -> None:
        """Count a job that was lost. Its stage admits it again, up to a limit."""
        name = job.label
        self._counts[name] += 1
        if (count := self._counts[name]) < _MOST:
            self._writer.warn(
                f"the job of {name} was lost or suspended (attempt {count}); it runs again"
            )
            return
        trouble = f"the job of {name} was lost {_MOST} times"
        if not isinstance(job, RunJob) or not self._writer.standings.runs:
            raise SweepError(f"{trouble}. Look in the scheduler's log for the cause, and rerun.")
        self._writer.warn(f"{trouble}; a rerun will try it again")
        self._core.withdraw(job.config.id)
