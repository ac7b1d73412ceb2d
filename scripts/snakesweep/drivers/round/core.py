"""One invocation's work on a round: it is asked for runs, and told their results.

It launches nothing and holds no lock. Every driver makes the same calls:

    ask -> start -> tell -> observe, and in the end close
"""

from collections.abc import Callable, Mapping

from snakesweep import limits
from snakesweep.drivers.round.journal import Journal
from snakesweep.drivers.round.resume import Resumption
from snakesweep.drivers.round.selection import config_maker, draw_signature
from snakesweep.drivers.round.starts import warm_starts
from snakesweep.drivers.round.timetable import Timetable
from snakesweep.model.config import Config, Params
from snakesweep.model.plan import PlannedRun
from snakesweep.model.run import Run
from snakesweep.search.in_flight import Batch
from snakesweep.search.planner import Planner
from snakesweep.search.samplers.adaptive import AdaptiveSampler
from snakesweep.search.samplers.sampler import ListSampler, Sampler
from snakesweep.search.stage import Context, Cutoff, Permit, Proposal
from snakesweep.store.programs import Programs

#: Seconds by which a run can be stopped before the deadline, as clocks differ.
_NEAR = 0.5
_EARLY = 6


class Core:
    """The planner and its record, which every driver asks for runs and tells their results.

    `width` gives the slots that a config's run takes; `is_built` whether it can run yet.
    """

    def __init__(
        self,
        found: Resumption,
        journal: Journal,
        times: Timetable,
        slots: int,
        width: Callable[[Config], int] = lambda config: 1,
        is_built: Callable[[Config], bool] = lambda config: True,
    ) -> None:
        self.journal, self.times, self.standings = journal, times, journal.standings
        self.sampler = make_sampler(found, journal.earlier_incumbent())
        context = Context(
            self.standings,
            times.deadline(),
            slots,
            width,
            is_built,
            Programs(found.round, found.settings.recipe).identity,
            found.settings.recipe.measure["kind"] in ("wall", "study"),
            launched=found.runs_made(),
        )
        earlier = journal.earlier_config()
        self.planner = Planner(context, found.queue(), self.sampler, earlier, found.scan.runs)
        self.in_flight = context.in_flight

    @property
    def is_over(self) -> bool:
        """Whether it will give no further run."""
        return self.times.time_to_start() <= 0 or self.planner.finished

    @property
    def cutoff(self) -> Cutoff | None:
        return self.planner.cutoff

    def ask(self, room: int, slots: int) -> Proposal:
        """Runs that fill `room` slots, of the `slots` that are at work. They are now in flight."""
        proposal = self.planner.plan(self._spent(), room, slots, self.times.deadline())
        self.journal.write_decisions()
        return proposal

    def start(self, run: PlannedRun) -> Permit | None:
        """The permit for a run that has got its slot.

        None if the run is no longer wanted. It must then still be told.
        """
        return self.planner.start(run, self._spent()) if self.times.time_to_start() > 0 else None

    def tell(self, run: PlannedRun, result: Run | None) -> None:
        """Record a run's result, which is None if it did not start or was lost."""
        result = result and self.journal.comparable(result._replace(stage=run.stage))
        if result:
            self.planner.check_answer(result)
        self.planner.end(run, result)
        if result:
            self.journal.add_run(result)

    def tell_stopped(self, run: PlannedRun) -> None:
        """In place of `tell`: the deadline, or the end of its stage, has stopped the run."""
        if self.times.time_to_run() < _NEAR and self.times.has_closing_cost:
            self.times.note_stopped_run()
        self.tell(run, self.planner.bound(run, self._spent(), self.times.deadline()))

    def observe(self, batch: Batch) -> None:
        """Fold the runs of a batch, once all have been told, and record what follows from them."""
        self.planner.finish_batch(batch, self._spent())
        self.journal.write_decisions()

    def withdraw(self, config_id: str, *, too_late: bool = False) -> None:
        """Give no more runs of this config. `too_late` says that the cutoff is the reason."""
        self.planner.withdraw(config_id, self._spent() if too_late else None)

    def stop_search(self, *, now: bool) -> float:
        """Bring the deadline forward. Returns the seconds that the later stages still get."""
        seconds = 0.0 if now else self.planner.end_search(self._spent())
        self.times.stop_runs_in(seconds)
        return seconds

    def close(self, *, interrupted: bool = False, incomplete: bool = False) -> None:
        """Record how the round ends. Nothing may be in flight.

        Work that is left is put down to the deadline, unless the sweep was `interrupted`.
        """
        self.times.halt()
        self.planner.drop_held(self._spent())
        if not (self.planner.finished or interrupted) and self.times.deadline().elapse is not None:
            self.planner.cut_off(self._spent(), self.times.deadline())
        self.journal.write_decisions()
        is_complete = self.planner.finished and not incomplete
        if self.cutoff:
            self.journal.info.is_out_of_runs = self.cutoff.is_out_of_runs
            self.journal.finish("cutoff")
        else:
            self.journal.finish("complete" if is_complete else "interrupted")

    def _spent(self) -> float:
        return self.times.clock.spent()


def make_sampler(found: Resumption, incumbent: Mapping[str, object] | None) -> Sampler | None:
    settings, selection = found.settings, found.selection
    if not settings.adaptive or settings.space is None:
        return ListSampler(selection.rest) if selection.rest else None
    starts: list[Params] = []
    if incumbent and isinstance(params := incumbent.get("params"), dict):
        columns = {name: incumbent.get(name) for name in ("omp", "ranks", "bin")}
        starts.append(
            {n: tuple(v) if isinstance(v, list) else str(v) for n, v in (columns | params).items()}
        )
    # Later on, the round's own results say more.
    if len(selection.configs) < _EARLY or found.info.draw != draw_signature(settings):
        starts = warm_starts(settings, found.round, starts)
    left = (settings.samples or limits.CONFIGS) - len(selection.configs)
    known, make = found.configs, config_maker(settings, found.configs)
    return AdaptiveSampler(settings.space, known.values(), starts, make, left, settings.seed)
