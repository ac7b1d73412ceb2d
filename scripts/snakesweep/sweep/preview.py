"""A round's jobs for Snakemake's views (`-n`, `--summary`, `--report`). Nothing is written."""

import itertools
import shlex

from snakesweep.planning.planner import Planner
from snakesweep.records.config import Config
from snakesweep.report import words
from snakesweep.settings.model import Settings
from snakesweep.sweep.dispatch import make_search
from snakesweep.sweep.jobs import Site, Task, row_marker, task_marker
from snakesweep.sweep.survey import round_to_resume, take_survey
from snakesweep.sweep.tickets import Tickets

#: Snakemake is shown this many of the runs still to come; listing 100,000 takes minutes.
_LISTED_RUNS = 500
_PLANNED = "0"


class Preview:
    def __init__(self, settings: Settings, site: Site) -> None:
        self._settings, self._site = settings, site
        self._survey = survey = take_survey(settings, round_to_resume(settings))
        self.round = survey.round
        self._standings = survey.standings(None)
        self._tickets = Tickets(survey, survey.configs)
        self._search = make_search(survey, None)
        self._pending = Planner(self._standings, survey.selection.configs).upcoming()
        if self._search:  # only its first pick is known before anything is measured
            self._pending += self._search.propose(int(not self._standings.runs), self._standings)
        invocations = survey.info.get("invocations", [])
        self.token = invocations[-1]["token"] if invocations and not self.has_work else _PLANNED
        self.tasks: dict[str, Task] = {}
        #: The markers of each aggregate job's runs, and of each run's build.
        self.steps: dict[str, list[str]] = {}
        self._name_jobs()

    @property
    def has_work(self) -> bool:
        return bool(self._pending) or bool(self._search and not self._search.exhausted)

    def markers(self, with_finished: bool) -> list[str]:
        markers = [row_marker(self.round, key) for key in self.steps]
        if with_finished:
            for run in self._survey.scan.runs:
                folder = self.round.snapshots.path / run.name
                markers += map(str, itertools.islice(folder.glob(".job-*"), 1))
        return markers

    def build_marker(self, key: str) -> list[str]:
        build = key in self.tasks and self._settings.recipe.build_key(self.tasks[key].config)
        if not build or (self.round.builds / build / "meta.json").exists():
            return []
        return [task_marker(self.round.builds / build, f"{_PLANNED}-0")]

    def describe(self) -> str:
        settings, name = self._settings, self.round.name
        lines = [
            f"warning: {text}"
            for text in (*settings.warnings, *self._survey.selection.complaints[:5])
        ]
        if self._survey.reason:
            lines.append(f"Would open {name}. {self._survey.reason}.")
        if not self.has_work:
            return "\n".join([*lines, f"{name} is complete: nothing would run."])
        runs = [(config, len(self._standings.missing(config))) for config in self._pending]
        if self._search and settings.samples:
            runs += [(settings.blank, settings.blank.rep)] * self._search.left
        total = sum(count for _, count in runs)
        if self._search and not settings.samples:
            lines.append(f"Plan for {name}: adaptive search until the time or the space runs out.")
        else:
            lines.append(
                f"Plan for {name}: {words.count(len(runs), 'config')}, {words.count(total, 'run')}"
                f"{' at most' if settings.race else ''}; {len(self._standings.rows):,} are done."
            )
            lines.append(f"Worst case: {self._worst_case(runs)}")
        if total > len(self.tasks):
            lines.append(f"Snakemake's list of jobs shows the first {len(self.tasks)} runs.")
        for task in itertools.islice(self.tasks.values(), 1):
            lines.append(f"Sample argv (id {task.config.id}): {shlex.join(task.ticket['argv'])}")
        return "\n".join(lines)

    def _worst_case(self, runs: list[tuple[Config, int]]) -> str:
        settings, site = self._settings, self._site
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
        for rank, config in enumerate(self._pending):
            reps = self._standings.missing(config)[: _LISTED_RUNS - len(self.tasks)]
            if not reps:
                return
            width = self._site.width(self._settings, config)
            tasks = [
                Task(next(keys), self._tickets.run(config, r), config, width, rank) for r in reps
            ]
            self.tasks.update((task.key, task) for task in tasks)
            self.steps[next(keys)] = [task.marker for task in tasks]
