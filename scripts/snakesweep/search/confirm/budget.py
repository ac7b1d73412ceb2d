"""How much time the search leaves for fresh runs, and how many of those can still be afforded."""

import math
from collections import Counter
from collections.abc import Sequence

from snakesweep.model.config import changed_names
from snakesweep.model.confirmation import ConfirmLimit
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import CONFIRM
from snakesweep.search.stage import Context
from snakesweep.stats.claims.proof import FEWEST_RUNS
from snakesweep.stats.claims.tails import SAFE_RUNS

#: The most that the search leaves of the deadline: to confirm, to simplify, and for held-out runs.
SHARE, _SIMPLIFY_SHARE, _TEST_SHARE = 0.2, 0.1, 0.25
#: A long sweep leaves at least this share, so that it can show a small gain; up to so many runs.
_LEAST_SHARE, _MOST_RUNS = 0.05, 4_000
#: Without a deadline, a quick program gets this many seconds, up to this many runs.
_QUICK_SECONDS, _QUICK_RUNS = 10.0, 500
#: The runs that a finalist should get while they are chosen among, and the most finalists.
RUNS_EACH, MOST_FINALISTS = 5, 16
#: Choosing may take this share of the runs, beyond those that proving needs in any case: for a
#: gain, and with limits that are noisy.
_CHOOSING_SHARE, _KEPT, _KEPT_FOR_LIMITS = 0.5, 20, 40
#: Of the time that is kept to confirm, simplifying leaves this share; with noisy limits, all.
_PROVING_SHARE = 2 / 3
#: Choosing gets as many runs as the search made, or this many if that is more.
_CHOOSING_RUNS = 100
#: The runs that are kept for trying to take one change back.
_RUNS_PER_CHANGE, _RUNS_PER_CHANGE_ON_INSTANCES = 3, 12


class Budget:
    def __init__(self, context: Context, limit: ConfirmLimit) -> None:
        self._context, self._standings, self.limit = context, context.standings, limit
        self._policy = context.standings.policy
        #: By id, the runs that count towards the limit.
        self.made: Counter[str] = Counter()
        self._searched = 0

    def begin(self, first_rep: int) -> None:
        later = self._standings.later
        self.made = Counter(r.config_id for r in later if r.stage == CONFIRM and r.rep >= first_rep)
        self._searched = sum(map(len, self._standings.runs.values()))

    def reserve(self, contenders: int) -> float:
        """The seconds that the search must leave, where so many of its configs could still win."""
        best = self._standings.best
        if self._context.deadline.elapse is None or best is None:
            return 0.0
        if self._is_too_short(best.id):
            return self.to_test()
        return self._to_confirm(best.id, contenders) + self._to_simplify(best.id) + self.to_test()

    def to_test(self) -> float:
        """The seconds that are kept for the held-out instances."""
        best, elapse = self._standings.best, self._context.deadline.elapse
        if not (best and elapse and self._policy.test_instances):
            return 0.0
        ids = self._pair(best.id)
        planned = self._standings.configs[best.id].rep * len(self._policy.test_instances)
        runs = len(ids) * max(2 * planned, SAFE_RUNS)
        return min(runs * self._context.pace(ids), _TEST_SHARE * elapse)

    def runs_left(self, ids: Sequence[str], spent: float) -> int:
        """On the listed instances, for these configs together."""
        limit, elapse = self.limit, self._context.deadline.elapse
        pace = max(self._context.pace(ids), 1e-9)
        if limit.is_off:
            return 0
        if limit.runs:
            allowed = len(ids) * (limit.runs - max(self.made[name] for name in ids))
        elif limit.share and elapse:
            allowed = max(int(limit.share * elapse / pace), FEWEST_RUNS) - self.made.total()
        elif limit.share:
            allowed = int(self._searched * limit.share / (1 - limit.share)) - self.made.total()
        elif elapse is None:
            quick = min(int(_QUICK_SECONDS / pace + 1e-6), _QUICK_RUNS)
            if self._context.is_queued:
                quick = FEWEST_RUNS
            allowed = max(self._searched // 2, quick) - self.made.total()
        else:
            return self.runs_in_time(ids, spent + self.to_test())
        return min(allowed, self.runs_in_time(ids, spent + self.to_test()))

    def runs_in_time(self, ids: Sequence[str], spent: float) -> int:
        return int(min(self._context.runs_in_time(ids, spent), 1e9))

    def runs_to_choose(self, ids: Sequence[str], spent: float) -> int:
        """Of those that are left now."""
        if self.limit.runs:
            return min(MOST_FINALISTS * self.limit.runs // 2, self.runs_in_time(ids, spent) // 3)
        left = self.runs_left(ids, spent + self._to_simplify(ids[0]))
        kept = _KEPT_FOR_LIMITS if any(self._standings.variation.limit_noise) else _KEPT
        if not self._policy.baseline:
            kept //= 4
        kept += self._for_instances(ids[0])
        most = clamped(self._searched, _CHOOSING_RUNS, _MOST_RUNS)
        return min(int(_CHOOSING_SHARE * (left - kept)), most)

    def runs_to_simplify(self, ids: Sequence[str], changes: int, spent: float) -> int:
        """It may use all that proving does not need."""
        context = self._context
        if context.deadline.elapse is None:
            return max(self._searched // 2, 8 * changes * min(len(self._policy.instances), 8))
        share = 1.0 if any(self._standings.variation.limit_noise) else _PROVING_SHARE
        spent += share * self._to_confirm(ids[0], 0) + self.to_test()
        spent += 2 * context.per_config
        return self.runs_in_time(ids, spent) - self._standings.configs[ids[0]].rep

    def can_simplify(self, best: str) -> bool:
        """With a handful of runs, it would take back changes that matter."""
        simplify, elapse = self._policy.simplify, self._context.deadline.elapse or math.inf
        is_affordable = _SIMPLIFY_SHARE * elapse >= FEWEST_RUNS * self._context.pace([best])
        return bool(simplify and (simplify.is_asked or is_affordable))

    def _is_too_short(self, best: str) -> bool:
        """Whether a fifth of the budget could not show a gain, so that the search needs it more."""
        if self.limit.runs or self.limit.share:
            return False
        needed = FEWEST_RUNS * self._context.pace(self._pair(best))
        return needed > SHARE * (self._context.deadline.elapse or 0.0) * (1 + 1e-9)

    def _to_confirm(self, best: str, contenders: int) -> float:
        elapse, limit, ids = self._context.deadline.elapse or 0.0, self.limit, self._pair(best)
        pace = self._context.pace(ids)
        if limit.is_off:
            return 0.0
        if limit.share:
            return limit.share * elapse
        if limit.runs:
            wanted = 5 * limit.runs * pace
        elif self._policy.objective.aggregate and self._policy.baseline:
            wanted = _MOST_RUNS * pace  # instances disagree, so that a gain takes many runs to show
        elif self._standings.variation.is_steady and not self._policy.objective.limits:
            wanted = (SAFE_RUNS + FEWEST_RUNS) * pace  # only a rare failure is left to rule out
        else:
            runs = RUNS_EACH * min(contenders, MOST_FINALISTS) + len(ids) * SAFE_RUNS
            for_small_gains = min(_LEAST_SHARE * elapse, _MOST_RUNS * pace)
            wanted = max(runs * pace, for_small_gains)
        fewest = (FEWEST_RUNS * len(ids) // 2 + self._for_instances(best)) * pace
        affordable = min(wanted, SHARE * elapse)
        last_run = 0.0 if self._context.deadline.run_cost else self._standings.durations.of(best)
        return max(affordable, fewest) + last_run

    def _to_simplify(self, best: str) -> float:
        standings, policy = self._standings, self._policy
        if not (policy.simplify and policy.baseline and self.can_simplify(best)):
            return 0.0
        before, after = (standings.configs[name].params or {} for name in (policy.baseline, best))
        if (changes := len(changed_names(before, after))) < 2:
            return 0.0
        runs_each = _RUNS_PER_CHANGE
        if policy.objective.aggregate:
            runs_each = _RUNS_PER_CHANGE_ON_INSTANCES
        elif policy.simplify.is_strict or standings.variation.is_exact:
            runs_each = 1
        each = runs_each * self._context.pace([best]) + self._context.per_config
        seconds, most = (changes + 2) * each, _SIMPLIFY_SHARE * (self._context.deadline.elapse or 0)
        if policy.simplify.is_strict and seconds > most:
            return 0.0  # numeric ranges seldom go back for free, so the search needs it more
        return min(seconds, most)

    def _for_instances(self, config_id: str) -> int:
        """The runs that it needs to meet every instance; 0 if a fifth of the time is too short.

        A worst case is known only once both configs have had fresh runs on all, and then more.
        """
        row, listed = self._standings.rows.get(config_id), len(self._policy.instances)
        if not row or not row.instances:
            return 0
        runs, times = listed - len(row.instances), 1
        if self._policy.objective.aggregate == "worst":
            runs, times = listed, 3 * len(self._pair(config_id))
        elapse = self._context.deadline.elapse or math.inf
        return times * runs if runs * self._context.pace([config_id]) <= SHARE * elapse else 0

    def _pair(self, config_id: str) -> list[str]:
        """With the baseline, if there is one; even if that is the same, as it may not stay so."""
        baseline = self._policy.baseline
        return [config_id, baseline] if baseline else [config_id]
