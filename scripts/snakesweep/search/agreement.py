"""`agree`: no run starts before the baseline has given its answer on that instance."""

from collections.abc import Iterable

from snakesweep.errors import SweepError
from snakesweep.model.plan import AGREE, PlannedRun
from snakesweep.model.run import Run
from snakesweep.run.answer import Answer, difference
from snakesweep.search.in_flight import Batch
from snakesweep.search.stage import Context, Proposal


class Agreement:
    """`runs` are those that the round has made. Cheap levels cannot win, and go unchecked."""

    def __init__(self, context: Context, baseline: str, runs: Iterable[Run]) -> None:
        self._context, self._baseline = context, baseline
        #: By instance, the baseline's first run that ended well; or else one that failed.
        self._references: dict[str, Run] = {}
        #: Batches that their stage has admitted, and that wait for an answer.
        self._held: list[Batch] = []
        #: Whether the baseline has repeated an answer; and if not, an instance on which it should.
        self._has_repeated = False
        self._to_repeat: str | None = None
        for run in runs:
            self.add(run)

    @property
    def is_busy(self) -> bool:
        return bool(self._held) or self._to_repeat is not None

    @property
    def held_slots(self) -> int:
        return sum(batch.width * len(batch.runs) for batch in self._held)

    def expected(self, run: PlannedRun) -> Answer | None:
        """None for the baseline's own runs, which `add` compares."""
        reference = self._references.get(run.instance)
        is_checked = run.config_id != self._baseline and not run.level
        return (reference.answer or None) if reference and is_checked else None

    def add(self, run: Run) -> None:
        """Raises SweepError if the baseline's answers are of no use."""
        if run.planned.level or run.is_bound:
            return
        reference = self._references.get(run.instance)
        if run.id != self._baseline:
            # All others would seem wrong if the answer held, say, the time of day.
            if run.is_wrong and reference and reference.answer and not self._has_repeated:
                self._to_repeat = run.instance
        elif not reference or not reference.answer:
            self._references[run.instance] = run
            if missing := [name for name, value in run.answer.items() if value is None]:
                raise SweepError(
                    f"'agree' names {missing[0]}, which the baseline's run {run.name} does not "
                    "report. Name stdout, exit_code, or a figure that 'measure' reads."
                )
        elif run.answer:
            self._has_repeated, self._to_repeat = True, None
            if differing := difference(run.answer, reference.answer):
                raise SweepError(
                    f"the baseline differs from itself, so 'agree' cannot judge others: in run "
                    f"{run.name} {differing} in run {reference.name}. Name something in 'agree' "
                    "that does not vary from run to run, or use 'check'."
                )

    def hold_back(self, proposal: Proposal) -> None:
        """Leave only the batches that can be judged, and add the baseline's missing runs."""
        waiting, proposal.batches, self._held = [*self._held, *proposal.batches], [], []
        for batch in waiting:
            is_ready = not self._unanswered(batch)
            self._context.in_flight.hold(batch, is_held=not is_ready)
            (proposal.batches if is_ready else self._held).append(batch)
        wanted = dict.fromkeys(name for batch in self._held for name in self._unanswered(batch))
        if self._to_repeat is not None:
            wanted[self._to_repeat] = None
            self._has_repeated, self._to_repeat = True, None
        coming = {
            run.instance
            for run in self._context.in_flight
            if run.config_id == self._baseline and not run.level
        }
        baseline = self._context.standings.configs[self._baseline]
        if wanted and not self._context.is_built(baseline):
            proposal.upcoming.append(baseline)
            return
        for instance in (name for name in wanted if name not in coming):
            run = PlannedRun(self._baseline, self._context.standings.next_rep(), instance, AGREE)
            self._context.admit(proposal, [run])

    def release(self) -> list[Batch]:
        """Give up on the batches that wait, as time has run out."""
        held, self._held, self._to_repeat = self._held, [], None
        return held

    def _unanswered(self, batch: Batch) -> list[str]:
        if batch.config_id == self._baseline or self._baseline in self._context.withdrawn:
            return []
        return [
            r.instance for r in batch.runs if not r.level and r.instance not in self._references
        ]
