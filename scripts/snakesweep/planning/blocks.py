"""Runs in blocks: one of each of some configs on one instance and repetition, in random order."""

import itertools
import random
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from snakesweep.planning.stage import Context
from snakesweep.records.plan import PlannedRun, block_order


def passes(instances: Sequence[str], first_rep: int, seed: int) -> Iterator[tuple[str, int]]:
    """The instance and the repetition of each block, without end."""
    for rep in itertools.count(first_rep):
        yield from (
            (name, rep) for name in sorted(instances, key=lambda n: block_order(seed, n, rep))
        )


class Blocks:
    """`places` are the instance and the repetition of each block."""

    def __init__(
        self, context: Context, stage: str, ids: Sequence[str], places: Iterable[tuple[str, int]]
    ) -> None:
        self._context, self._done = context, context.standings.later
        self._runs: deque[PlannedRun] = deque()
        rng = random.Random(f"{context.standings.policy.seed} {stage}")
        for instance, rep in places:
            runs = [PlannedRun(name, rep, instance, stage) for name in rng.sample(ids, len(ids))]
            self._runs += (run for run in runs if run not in self._done)

    def due(self) -> Iterator[PlannedRun]:
        """Those that have neither a result nor a job."""
        context = self._context
        return (
            run
            for run in self._runs
            if run not in self._done
            and run not in context.in_flight
            and run not in context.given_up
        )

    def drop_done(self) -> None:
        while self._runs and self._runs[0] in self._done:
            self._runs.popleft()
