"""Turning the planner's waves into jobs, and their results into rows.

Not thread-safe: the session's lock guards it.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from snakesweep import limits
from snakesweep.execution.ticket import Meta
from snakesweep.ledger.files import read_json
from snakesweep.planning.planner import Planner, Step
from snakesweep.planning.search import AdaptiveSearch
from snakesweep.records.config import Config, Params
from snakesweep.records.row import Row
from snakesweep.records.run import Run
from snakesweep.sweep.book import Book
from snakesweep.sweep.jobs import Flight, Site, Task, row_marker
from snakesweep.sweep.selection import config_maker
from snakesweep.sweep.survey import Survey
from snakesweep.sweep.tickets import Tickets

#: The queue of admitted runs holds about this many seconds of work, and at most this many runs.
_HORIZON, _DEEPEST = 0.6, 32
#: With runs shorter than this, a search plans one run ahead rather than leave a slot idle.
_SHORT_RUN = 3.0


class Dispatch:
    def __init__(
        self, survey: Survey, book: Book, site: Site, token: str, on_row: Callable[[Row], None]
    ) -> None:
        self._settings, self._book, self._site = survey.settings, book, site
        self._on_row = on_row
        self._keys = (f"{token}-{number}" for number in itertools.count(1))
        self.tickets = Tickets(survey, book.configs)
        self.search = make_search(survey, book.incumbent.read())
        self.planner = Planner(
            book.standings, survey.selection.configs, self.search, self._width, self._is_built
        )
        self.tasks: dict[str, Task] = {}
        self.flights: dict[str, Flight] = {}
        #: Markers of the jobs that Snakemake has still to finish.
        self.markers: list[str] = []
        #: How often each run or build has ended without a snapshot.
        self.losses: Counter[str] = Counter()
        #: Folders that Snakemake made for jobs that left no snapshot.
        self.unfinished: set[Path] = set()
        self._building: dict[str, Task] = {}
        self._built: set[str] = set()
        self._declared = list(book.info["files"])

    @property
    def finished(self) -> bool:
        return self.planner.finished

    def admit(self, spent: float) -> list[tuple[Step | None, list[Task]]]:
        """The next wave, if the queue has run low: steps with their runs, and builds."""
        load = sum(flight.load for flight in self.flights.values())
        load += sum(task.width for task in self._building.values())
        depth = self._depth()
        room = self._site.slots + depth - load
        if room <= depth // 2:
            return []
        if self._site.cluster and self._site.one_at_a_time(self._settings):
            room = int(not load)
        wave = self.planner.plan(spent, room)
        if wave.proposed:
            self._book.add_configs(wave.proposed)
        for row in wave.dropped:
            self._record(row)
        admitted: list[tuple[Step | None, list[Task]]] = [(s, self._fly(s)) for s in wave.steps]
        if self._settings.recipe.build:
            admitted += [(None, [task]) for task in self._new_builds()]
        return admitted

    def clear_way(self, task: Task) -> None:
        if task.replaces:
            self._book.round.snapshots.set_aside(task.folder)
            task.folder.mkdir()
            task.replaces = False

    def end(self, task: Task, meta: Meta | None) -> None:
        task.ended = True
        if meta and not task.collected:
            task.collected = True
            if "rep" in task.ticket:
                self._book.add_run(Run.from_meta(meta))
        if not task.collected:
            self.unfinished.add(task.folder)
        if self._building.pop(task.folder.name, None):
            del self.tasks[task.key]
            # A command such as `make solver` names a file that it writes.
            self._book.note_files(self.tickets.files(task.ticket), rebuilt=True)

    def land(self, key: str) -> None:
        """Steps that ended before this one land first, so that the order of rows is no race."""
        for earlier in list(itertools.takewhile(key.__ne__, self.flights)):
            if all(task.ended for task in self.flights[earlier].tasks):
                self._land(earlier)
        self._land(key)

    def _land(self, key: str) -> None:
        flight = self.flights.pop(key)
        for task in flight.tasks:
            del self.tasks[task.key]
        if row := self.planner.land(flight.step):
            self._record(row)

    def land_all(self) -> None:
        """Keep whatever has finished."""
        for task in list(self.tasks.values()):
            self.end(
                task,
                None if task.collected or task.replaces else read_json(task.folder / "meta.json"),
            )
        for key in list(self.flights):
            self._land(key)

    def _record(self, row: Row) -> None:
        self._book.put_row(row)
        self._on_row(row)

    def _depth(self) -> int:
        """How many slots' worth of runs to keep waiting."""
        slots, standings = self._site.slots, self._book.standings
        if self._site.cluster:  # Snakemake itself holds back what exceeds --jobs
            return 0 if self.search else slots
        typical = standings.duration(0.5)
        if self.search:
            return int(standings.policy.elapse is not None and 0 < typical < _SHORT_RUN)
        wanted = round(slots * _HORIZON / typical) if typical else 0
        return max(slots, min(wanted, _DEEPEST))

    def _width(self, config: Config) -> int:
        return self._site.width(self._settings, config)

    def _fly(self, step: Step) -> list[Task]:
        config, flight = step.config, Flight(step)
        for rep in step.reps:
            ticket = self.tickets.run(config, rep)
            flight.tasks.append(
                Task(next(self._keys), ticket, config, self._width(config), step.rank)
            )
        for task in flight.tasks:
            task.replaces = (task.folder / "meta.json").exists()
            self.tasks[task.key] = task
        labels = list(self.tickets.files(flight.tasks[0].ticket))
        self._book.note_files(labels)
        if step.rank == 0:
            self._book.check_incumbent(labels + self._declared)
        if config.cores > self._site.capacity and not self._site.cluster:
            self._book.warn(
                f"configs that need {config.cores} cores, more than --cores {self._site.capacity}, "
                "run alone and with their true omp"
            )
        key = next(self._keys)
        self.flights[key] = flight
        self.markers.append(row_marker(self._book.round, key))
        return flight.tasks

    def _is_built(self, config: Config) -> bool:
        key = self._settings.recipe.build_key(config)
        if key and key not in self._built:
            if key in self._building or not (self._book.round.builds / key / "meta.json").exists():
                return False
            self._built.add(key)
        return True

    def _new_builds(self) -> list[Task]:
        """Builds for the next few configs. They wait behind the runs already admitted."""
        tasks = []
        for config in self.planner.upcoming(self._site.slots):
            key = self._settings.recipe.build_key(config)
            if key and key not in self._building and not self._is_built(config):
                ticket = self.tickets.build(config)
                self._book.note_files(self.tickets.files(ticket))
                width = self._site.slots if self._settings.exclusive else 1
                width = 1 if self._site.cluster else width
                task = Task(next(self._keys), ticket, config, width, limits.CONFIGS)
                self._building[key] = self.tasks[task.key] = task
                self.markers.append(task.marker)
                tasks.append(task)
        return tasks


def make_search(survey: Survey, incumbent: Mapping[str, object] | None) -> AdaptiveSearch | None:
    settings = survey.settings
    if not settings.adaptive or settings.space is None:
        return None
    starts: list[Params] = []
    if incumbent and isinstance(params := incumbent.get("params"), dict):
        columns = {name: incumbent.get(name) for name in ("omp", "ranks", "bin")}
        starts.append(
            {n: tuple(v) if isinstance(v, list) else str(v) for n, v in (columns | params).items()}
        )
    left = (settings.samples or limits.CONFIGS) - len(survey.selection.configs)
    known, make = survey.configs, config_maker(settings, survey.configs)
    return AdaptiveSearch(settings.space, known.values(), starts, make, left, settings.seed)
