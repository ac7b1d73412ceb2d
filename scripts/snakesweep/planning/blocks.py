"""Runs in blocks: one of each of some configs on one instance and repetition, in random order."""

import random
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from snakesweep.planning.stage import Context
from snakesweep.records.plan import PlannedRun


class Blocks:
    """`places` are the instance and the repetition of each block."""

    def __init__(
        self, context: Context, stage: str, ids: Sequence[str], places: Iterable[tuple[str, int]]
    ) -> None:
        self._done, self._in_flight = context.standings.later, context.in_flight
        self._runs: deque[PlannedRun] = deque()
        for instance, rep in places:
            runs = [PlannedRun(name, rep, instance, stage) for name in ids]
            if not all(run in self._done for run in runs):
                random.Random(f"{context.standings.policy.seed} {instance} {rep}").shuffle(runs)
                self._runs += runs

    def due(self) -> Iterator[PlannedRun]:
        """Those that have neither a result nor a job."""
        while self._runs and self._runs[0] in self._done:
            self._runs.popleft()
        return (run for run in self._runs if run not in self._done and run not in self._in_flight)
