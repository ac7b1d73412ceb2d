"""Fresh runs in blocks: one run of each of two configs, on one instance and with one seed."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence

from snakesweep.model.objective import Objective
from snakesweep.model.plan import TEST, PlannedRun, block_order
from snakesweep.model.run import Run
from snakesweep.search.stage import Context
from snakesweep.stats.claims.evidence import Evidence
from snakesweep.stats.fold import fold_values
from snakesweep.stats.noise import deviation

#: Each config gives up to this many instances: those that reach furthest with so many errors.
_MOST_EACH, _ERRORS = 3, 2.0
#: The noise that is assumed while no run has been repeated, as a share.
_GUESSED_NOISE = 0.2


def hardest(
    runs_of_each: Sequence[Sequence[Run]], objective: Objective, instances: tuple[str, ...]
) -> tuple[str, ...]:
    """Those that may be the worst of one of these configs. All, unless each has run on all."""
    if objective.aggregate != "worst" or objective.limits:
        return instances
    found: set[str] = set()
    for runs in runs_of_each:
        values: dict[str, list[float]] = {}
        for run in runs:
            values.setdefault(run.instance, []).append(run.value(objective) or 0.0)
        if not values.keys() >= set(instances):
            return instances
        figures = {name: fold_values(values[name], objective) for name in instances}
        repeated = [name for name in instances if len(values[name]) > 1 and figures[name]]
        shares = [deviation(values[name]) / abs(figures[name]) for name in repeated]
        noise = math.hypot(*shares) / math.sqrt(len(shares)) if shares else _GUESSED_NOISE
        losses = {name: -objective.sign * figure for name, figure in figures.items()}
        reach = {
            name: loss + _ERRORS * noise * abs(loss) / math.sqrt(len(values[name]))
            for name, loss in losses.items()
        }
        furthest = sorted(reach, key=reach.__getitem__)[-_MOST_EACH:]
        found.update(name for name in furthest if reach[name] >= max(losses.values()))
    return tuple(sorted(found))


class Blocks:
    """Each pass over the instances has a repetition number that nothing else uses."""

    def __init__(self, context: Context) -> None:
        self._context, self._standings = context, context.standings
        self._policy = context.standings.policy
        #: By stage and pair, the instance and the repetition of the blocks left in its pass.
        self._passes: dict[tuple[str, ...], deque[tuple[str, int]]] = {}
        self._last_rep = self._count = 0
        self._runs: deque[PlannedRun] = deque()

    def add(
        self, evidence: Evidence, stage: str, ids: Sequence[str], count: int, *, alone: bool = False
    ) -> None:
        """Plan `count` blocks; with `alone`, only the first config's runs in them.

        The order A B, B A, A B and so on lets each config follow each equally often.
        """
        # A run that a deadline stopped is made again, as its block waits for it.
        stopped = (run.planned for run in evidence.stopped if run.stage == stage and run.id in ids)
        self._runs += (run for run in stopped if run not in self._runs)
        places = self._passes.setdefault((stage, *ids), deque())
        for _ in range(count):
            if not places:
                places += self._new_pass(evidence, stage, ids)
            instance, rep = places.popleft()
            self._count += 1
            order = ids if self._count % 2 else ids[::-1]
            self._runs += (
                PlannedRun(n, rep, instance, stage) for n in (ids[:1] if alone else order)
            )

    def due(self) -> Iterator[PlannedRun]:
        """The planned runs that have neither a result nor a job."""
        context, done = self._context, self._standings.later
        while self._runs and self._runs[0] in done:
            self._runs.popleft()
        return (
            run
            for run in self._runs
            if run not in done and run not in context.in_flight and run not in context.given_up
        )

    def clear(self) -> None:
        self._runs.clear()

    def next_rep(self) -> int:
        return max(self._last_rep + 1, self._standings.next_rep())

    def _new_pass(
        self, evidence: Evidence, stage: str, ids: Sequence[str]
    ) -> list[tuple[str, int]]:
        """Instances that the first config has never met come first, and then the least measured."""
        rep = self._last_rep = self.next_rep()
        instances = self._policy.test_instances if stage == TEST else self._policy.instances
        if len(instances) == 1:
            return [(instances[0], rep)]
        met = evidence.instances_met(ids[0])
        measured = Counter(own.instance for own, _ in evidence.blocks(ids[0], ids[-1], stage))
        if stage != TEST:
            instances = hardest([evidence.fresh(n) for n in ids], evidence.objective, instances)
        ordered = sorted(
            instances,
            key=lambda name: (
                name in met,
                measured[name],
                block_order(self._policy.seed, name, rep),
            ),
        )
        return [(name, rep) for name in ordered]
