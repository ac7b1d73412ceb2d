"""How many fresh runs a confirmation can afford, and how many its measuring needs."""

import math
from collections import Counter
from collections.abc import Sequence

from snakesweep.claims.compare import Compared
from snakesweep.planning.stage import Context
from snakesweep.records.config import changed_names
from snakesweep.records.confirmation import ConfirmLimit
from snakesweep.records.plan import CONFIRM
from snakesweep.statistics.gain import NEGLIGIBLE

#: Of `elapse`, for `confirm: true`.
_SHARE = 0.2
#: Of `elapse`, the most that the search leaves for simplifying.
_SIMPLIFY_SHARE = 0.1
#: With a deadline, choosing and the first look get as many runs as the search had, or this many.
_RUNS_IN_ANY_CASE, _MOST_RUNS = 100, 4_000
#: The blocks that measure the winner at first, unless it is exact: the fewest, and the most.
ENOUGH_BLOCKS, _MOST_BLOCKS = 12, 200

#: The runs that a finalist should get.
RUNS_EACH = 6


class Budget:
    def __init__(self, context: Context, limit: ConfirmLimit) -> None:
        self._context, self._standings, self.limit = context, context.standings, limit
        self._share = limit.share or _SHARE
        #: By id, the runs that count towards the limit.
        self.made: Counter[str] = Counter()
        self._searched, self._began = 0, math.inf
        #: What the last confirmation took, if the search has been given the rest.
        self.took: float | None = None

    @property
    def is_open_ended(self) -> bool:
        """Whether an undecided gain gets more runs until the deadline."""
        return self._context.deadline.elapse is not None and self.limit == ConfirmLimit()

    def begin(self, first_rep: int, spent: float) -> None:
        later = self._standings.later
        self.made = Counter(r.config_id for r in later if r.stage == CONFIRM and r.rep >= first_rep)
        self._searched, self._began = sum(map(len, self._standings.runs.values())), spent

    def spent_since_begin(self, spent: float) -> float:
        return max(spent - self._began, 0.0)

    def reserve(self, contenders: int) -> float:
        """The seconds that the search must leave, where so many of its configs could still win."""
        standings = self._standings
        elapse = self._context.deadline.elapse
        best = self._standings.best
        if elapse is None or best is None or self.limit.is_off:
            return 0.0
        baseline = standings.policy.baseline
        ids = {best.id, baseline or best.id} & standings.runs.keys()
        is_whole = standings.is_complete(standings.configs[best.id])
        runs: float = 5 * self.limit.runs if self.limit.runs else _MOST_RUNS
        if standings.variation.is_exact and is_whole and not standings.variation.seen_in_limits:
            runs = len(ids) * (self.spot_checks() + 1)
        elif self.took is not None:
            return min(2 * self.took, self._share * elapse)
        elif not is_whole and not baseline and best.instances:  # nothing to choose or to compare
            runs = ENOUGH_BLOCKS
        elif standings.policy.race and not best.instances and not self.limit.share:
            runs = min(runs, RUNS_EACH * contenders + (4 * ENOUGH_BLOCKS if baseline else 0))
        return min(
            self._share * elapse, runs * self._context.pace(ids) + standings.durations.of(best.id)
        )

    def for_simplifying(self) -> float:
        """The seconds that the search must leave for that."""
        standings, elapse = self._standings, self._context.deadline.elapse
        best, policy = standings.best, standings.policy
        if not (policy.simplify and policy.baseline and best and elapse):
            return 0.0
        changes = len(
            changed_names(*(standings.configs[n].params or {} for n in (policy.baseline, best.id)))
        )
        each = 1 if policy.simplify.is_strict or standings.variation.is_exact else 3
        runs = (changes + 2) * (each if not best.instances else 12) * (changes > 1)
        seconds = runs * self._context.pace([best.id])
        seconds += (changes + 2) * (changes > 1) * standings.durations.per_config
        if policy.simplify.is_strict and seconds > _SIMPLIFY_SHARE * elapse:
            return 0.0  # numeric ranges seldom go back for free, so the search needs it more
        return min(seconds, _SIMPLIFY_SHARE * elapse)

    def runs_to_simplify(self, ids: Sequence[str], changes: int, spent: float) -> int:
        """It may use all that measuring the winner does not need."""
        if self._context.deadline.elapse is None:
            return max(
                self._searched // 2, 8 * changes * min(len(self._standings.policy.instances), 8)
            )
        context = self._context
        kept = 0 if self.limit.is_off else 2 * self.spot_checks() + 2
        if kept and not self._standings.variation.is_exact:
            seconds = _SHARE * (context.deadline.elapse or 0)
            # Instances disagree, so that a gain on them takes more runs to show.
            share, most = (
                (0.75, _MOST_BLOCKS)
                if self._standings.policy.objective.aggregate
                else (0.5, 4 * ENOUGH_BLOCKS)
            )
            kept = min(most, int(share * seconds / max(context.pace(ids), 1e-9)))
        spent += 2 * context.standings.durations.per_config
        return self.runs_until(math.inf, ids, spent) - kept - context.standings.configs[ids[0]].rep

    def restart_clock(self, seconds: float) -> None:
        """These seconds went to simplifying, and are no part of the share."""
        self._began += seconds

    def spot_checks(self) -> int:
        """The blocks that an exact program gets."""
        return min(len(self._standings.policy.instances), 8)

    def runs_left(self, ids: Sequence[str], spent: float) -> int:
        """For choosing and the first look together."""
        deadline, limit = self._context.deadline, self.limit
        if limit.is_off:
            return 0
        if limit.runs or (limit.share and deadline.elapse):
            allowed = max(_MOST_RUNS, 4 * (limit.runs or 0))
        elif limit.share:
            allowed = int(self._searched * self._share / (1 - self._share))
        else:
            allowed = min(
                max(self._searched, _RUNS_IN_ANY_CASE) if deadline.elapse else self._searched // 2,
                _MOST_RUNS,
            )
        left = allowed - self.made.total()
        if deadline.elapse is None:
            return left
        # It may overrun its share, where time is left, for the fewest runs that say anything.
        own = (
            math.inf
            if limit.runs
            else max(self._share * deadline.elapse, ENOUGH_BLOCKS * self._context.pace(ids))
        )
        return min(left, self.runs_until(self._began + own, ids, spent))

    def runs_until(self, moment: float, ids: Sequence[str], spent: float) -> int:
        context = self._context
        seconds = min(moment, context.deadline.end) - spent
        return int(min(seconds / max(context.pace(ids), 1e-9), 1e9)) - len(context.in_flight)

    def kept(self, total: int, per_block: int) -> int:
        """Of `total` runs, those that are set aside for measuring before any choose."""
        if per_block == 1:
            return min(max(total // 4, 2, min(6, total // 2)), ENOUGH_BLOCKS)
        return 2 * min(max(total // 4, min(total // 3, ENOUGH_BLOCKS), 2), _MOST_BLOCKS)

    def blocks_needed(self, seen: Compared | None) -> int:
        """Fixed from earlier runs, as in Stein's two-stage procedure. None without a baseline.

        The aim is an interval that reaches a third of the gain each way.
        """
        objective = self._standings.policy.objective
        if seen is None:
            return ENOUGH_BLOCKS
        enough = 20 if objective.uses_time or objective.aggregate else ENOUGH_BLOCKS
        gain = seen.gain
        if not gain or not gain.relative:
            return 2 * ENOUGH_BLOCKS
        aim = max(abs(gain.value) / 3, NEGLIGIBLE)
        blocks = len(seen.runs[0]) * min((gain.high - gain.low) / 2 / aim, 1e3) ** 2
        return int(min(max(blocks, enough), max(_MOST_BLOCKS, self.limit.runs or 0)))
