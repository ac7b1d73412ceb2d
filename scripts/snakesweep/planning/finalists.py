"""Which configs take part in a confirmation, and on what they run."""

import itertools
import math
import random
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence

from snakesweep.planning.racing import CONFIDENCE
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config
from snakesweep.records.confirmation import Confirmation
from snakesweep.statistics.summary import Summary

#: The machine can make a time this much worse without that showing in its repetitions: if they
#: are interleaved, and if they run back to back.
_UNSEEN = {True: 0.15, False: 0.5}


class Finalists:
    def __init__(self, standings: Standings, earlier: Config | None) -> None:
        self._standings, self._earlier = standings, earlier
        self._objective = standings.policy.objective
        self._shuffled: tuple[int, list[str]] = (0, [])
        self._ranked: list[Summary] | None = None

    @property
    def baseline(self) -> str | None:
        """None if there is none that works."""
        row = self._standings.rows.get(self._standings.policy.baseline or "")
        usable = row and row.estimate is not None and row.id not in self._standings.failed_later
        return row.id if row and usable else None

    def entrants(
        self,
        record: Confirmation,
        contenders: Sequence[str],
        fresh: Mapping[str, Sequence[float]],
        most: int,
        out: Collection[str],
    ) -> list[str]:
        """The configs to add. `most` is how many finalists the runs suffice for."""
        standings = self._standings
        waiting = [r for r in self._ranking() if r.id not in record.finalists and r.id not in out]
        level = len(self._ranking()[0].instances)
        correct = [row for row in waiting if row.correct and len(row.instances) == level]
        places = most - sum(name not in out for name in record.finalists)
        # Two at least, in case the search was misled; and no more while the program seems exact.
        new = [row.id for row in correct[: max(places - most + 2, 0)]]
        if standings.varies:
            new += [row.id for row in correct[len(new) : max(places, 0)] if self._could_win(row)]
        if contenders and not level and len(fresh[contenders[0]]) > 1 and places + most > len(new):
            # The leader has done so badly that another's figure from the search is surely better.
            value = statistics.median(fresh[contenders[0]])
            ahead = (
                r.id
                for r in correct[len(new) : len(new) + most]
                if self._lead(r, value) > self._allowance(r)
            )
            new += itertools.islice(ahead, 1)
        if not record.finalists and (earlier := self._earlier_id()) and earlier not in (*new, *out):
            new.insert(1, earlier)
        if not contenders and not new:
            still_in = (name for name in record.finalists if name not in out)
            new = [*still_in, *(row.id for row in waiting)][:1]
        return new

    def are_exact(self, ids: Sequence[str]) -> bool:
        """Whether the search's figures for these configs are all that there is to know."""
        standings = self._standings
        complete = (standings.is_complete(standings.configs[name]) for name in ids)
        return not standings.varies and all(complete)

    def blocks(self, first_rep: int, count: int) -> Iterator[tuple[str, int]]:
        """The instance and the repetition of each."""
        policy = self._standings.policy
        if self._shuffled[0] != first_rep:
            rng = random.Random(f"{policy.seed} {first_rep}")
            self._shuffled = first_rep, rng.sample(policy.instances, len(policy.instances))
        passes = ((name, rep) for rep in itertools.count(first_rep) for name in self._shuffled[1])
        return itertools.islice(passes, count)

    def whole_passes(self, needed: int, affordable: int) -> int:
        """The blocks to run: all instances equally often, if that costs little more."""
        count = len(self._standings.policy.instances)
        whole = math.ceil(needed / count) * count
        if whole <= min(affordable, 4 * needed):
            return whole
        blocks = min(needed, max(affordable, 2))
        return blocks // count * count or blocks

    def _ranking(self) -> list[Summary]:
        if self._ranked is None:
            rows = (row for row in self._standings.rows.values() if row.is_contender)
            sign = self._objective.sign
            self._ranked = sorted(
                rows, key=lambda r: (not r.correct, -len(r.instances), -sign * (r.estimate or 0.0))
            )
        return self._ranked

    def _earlier_id(self) -> str | None:
        """Unless this round's search has already ruled it out."""
        if self._earlier is None:
            return None
        row = self._standings.rows.get(self._earlier.id)
        self._standings.add_config(self._earlier)
        return self._earlier.id if row is None or row.correct else None

    def _could_win(self, row: Summary) -> bool:
        best = self._ranking()[0].estimate or 0.0
        busy = _UNSEEN[self._standings.policy.interleaved] * abs(best) * self._objective.uses_time
        if self._standings.noise() is None or not self._allowance(row):
            return True
        return -self._lead(row, best) <= max(self._allowance(row), busy)

    def _lead(self, row: Summary, value: float) -> float:
        return self._objective.sign * ((row.estimate or 0.0) - value)

    def _allowance(self, row: Summary) -> float:
        noise = self._standings.noise()
        return noise.allowance(len(row.values), len(row.values), CONFIDENCE) if noise else 0.0
