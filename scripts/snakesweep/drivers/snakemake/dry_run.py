"""A round's jobs for Snakemake's views (`-n`, `--summary`, `--report`). Nothing is written."""

import itertools

from snakesweep.drivers.backends.backend import Job, RunJob, Site, batch_marker, job_marker
from snakesweep.drivers.round.core import make_sampler
from snakesweep.drivers.round.resume import find_round, round_to_resume
from snakesweep.drivers.round.specs import SpecMaker
from snakesweep.model.config import Config
from snakesweep.report import words
from snakesweep.run.variables import quoted, shell_line
from snakesweep.search.planner import Planner
from snakesweep.search.stage import Context
from snakesweep.settings.model import Settings
from snakesweep.settings.recipe import NO_BUILD

#: Snakemake is shown this many of the runs still to come; listing 100,000 takes minutes.
_LISTED_RUNS = 500
_LISTED_CONFIGS = 20
_PLANNED = "0"


class DryRun:
    def __init__(self, settings: Settings, site: Site) -> None:
        self._found = found = find_round(settings, round_to_resume(settings))
        self._settings, self._site, self.round = found.settings, site, found.round
        self._standings = found.standings()
        self._specs = SpecMaker(found)
        self._sampler = sampler = make_sampler(found, None)
        self._planner = Planner(Context(self._standings), found.queue(), sampler)
        self._pending = list(self._planner.search.pending)
        may_any_go_on = settings.race or (settings.instances and not settings.per_instance)
        if may_any_go_on and not self._planner.search.finished:
            self._pending = list(filter(self._standings.count_missing, found.queue()))
        #: Configs that the sampler has yet to give, if their number is known.
        total = found.selection.total
        self._unlisted = total and total - len(found.selection.configs)
        if sampler and sampler.adaptive and not self._standings.runs:
            self._pending += (first := sampler.take(1))  # no other pick is known in advance
            self._unlisted = self._unlisted and self._unlisted - len(first)
        invocations = found.info.invocations
        self.token = invocations[-1]["token"] if invocations and not self.has_work else _PLANNED
        self.jobs: dict[str, Job] = {}
        #: The markers of each aggregate job's runs, and of each run's build.
        self.batches: dict[str, list[str]] = {}
        self._name_jobs()

    @property
    def has_work(self) -> bool:
        return bool(self._pending) or not self._planner.finished

    def markers(self, with_finished: bool) -> list[str]:
        markers = [batch_marker(self.round, key) for key in self.batches]
        if with_finished:
            for run in self._found.scan.runs:
                folder = self.round.snapshots.path / run.name
                markers += map(str, itertools.islice(folder.glob(".job-*"), 1))
        return markers

    def build_marker(self, key: str) -> list[str]:
        build = key in self.jobs and self._settings.recipe.build_key(self.jobs[key].config)
        if not build or (self.round.builds / build / "meta.json").exists():
            return []
        return [job_marker(self.round.builds / build, f"{_PLANNED}-0")]

    def describe(self) -> str:
        settings, name = self._settings, self.round.name
        lines = [
            f"warning: {text}"
            for text in (*settings.warnings, *self._found.selection.complaints[:5])
        ]
        if self._found.reason:
            lines.append(f"Would open {name}. {self._found.reason}.")
        if not self.has_work:
            return "\n".join([*lines, f"{name} is complete: nothing would run."])
        runs = [(config, self._standings.count_missing(config)) for config in self._pending]
        runs_of_unlisted = self._standings.runs_wanted(settings.defaults)
        runs += itertools.repeat((settings.defaults, runs_of_unlisted), self._unlisted or 0)
        total = sum(count for _, count in runs)
        if self._unlisted is None:
            lines.append(f"Plan for {name}: {settings.search} search until time or space runs out.")
        else:
            lines.append(
                f"Plan for {name}: {words.count(len(runs), 'config')}, {words.count(total, 'run')}"
                f"{' at most' if settings.race else ''}; {len(self._standings.rows):,} are done."
            )
            lines.append(f"Worst case: {self._worst_case(runs)}")
        if levels := settings.recipe.levels:
            lines.append(
                f"Those are runs at {settings.recipe.fidelity}={levels[-1]}. Most configs start "
                f"at {levels[0]}, and only the best get that far."
            )
        if settings.confirm:
            lines.append("After that, fresh runs of the best configs confirm the winner.")
        if searched := len(self._found.instances.searched):
            held_out = len(self._found.instances.held_out)
            lines.append(f"Instances: {searched:,} to search on, {held_out:,} held out.")
        for config, count in runs[: min(len(self._pending), _LISTED_CONFIGS)]:
            lines.append(f"  {config.id}  {words.count(count, 'run')}  {config.described}".rstrip())
        if len(runs) > (listed := min(len(self._pending), _LISTED_CONFIGS)):
            lines.append(f"  and {len(runs) - listed:,} more")
        for job in itertools.islice(self.jobs.values(), 1):
            lines.append(f"Sample argv (id {job.config.id}): {shell_line(job.spec['argv'])}")
            variables = [f"{name}={quoted(text)}" for name, text in job.spec["env"].items()]
            if variables:
                lines.append(f"  with {' '.join(variables)}")
            if job.spec["service"]:
                lines.append(f"  served by {shell_line(job.spec['service'])}")
            if job.spec["build"] and settings.recipe.build != NO_BUILD:
                lines.append(f"  built by {shell_line(job.spec['build'])}")
        return "\n".join(lines)

    def _worst_case(self, runs: list[tuple[Config, int]]) -> str:
        settings, site = self._settings, self._site
        if settings.time_limit is None:
            return "unknown, as no 'timeout' ends a run."
        each = settings.timeout * (1 + settings.warmup)
        load = sum(count * site.width(settings, config) for config, count in runs)
        text = (
            f"{words.duration(each * max(load / site.slots, 1))} on "
            f"{words.count(site.capacity, 'core')}, if every run takes its whole timeout"
        )
        if isinstance(settings.elapse, float):
            return f"{text}; the deadline is {words.duration(settings.elapse)}."
        return f"{text}."

    def _name_jobs(self) -> None:
        keys = (f"{_PLANNED}-{number}" for number in itertools.count(1))
        for config in self._pending:
            room = _LISTED_RUNS - len(self.jobs)
            runs = list(itertools.islice(self._standings.missing(config), room))
            if not runs:
                return
            width = self._site.width(self._settings, config)
            jobs = [
                RunJob(next(keys), self._specs.run(config, run), config, width, rank, run)
                for rank, run in enumerate(runs, start=len(self.jobs))
            ]
            self.jobs.update((job.key, job) for job in jobs)
            self.batches[next(keys)] = [job.marker for job in jobs]
