"""Proving one config: which fresh runs it needs next, until it is shown, refuted or out of time."""

import math
from functools import cached_property

from snakesweep.model.plan import CONFIRM, SEARCH, TEST
from snakesweep.search.confirm.blocks import Blocks
from snakesweep.search.confirm.budget import Budget
from snakesweep.search.confirm.variants import without_each_change
from snakesweep.search.stage import Context
from snakesweep.stats.claims.benchmarks import compare_benchmarks, need_more_runs
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.claims.limit_check import Meets
from snakesweep.stats.claims.proof import Proof
from snakesweep.stats.claims.tails import SAFE_RUNS
from snakesweep.stats.sequential import ALPHA

#: The evidence is looked at after this many blocks, and then whenever it has grown by this share.
_FIRST_LOOK, _GROWTH = 4, 0.25
#: The most fresh runs of a config; and without a deadline, the most runs for a gate.
_MOST_RUNS, _GATE_RUNS = 20_000, 200
#: More passes than this over the held-out instances cannot make up for their being too few.
_MOST_PASSES = 10
#: What a change is worth is measured for so many changes, in at least and at most so many blocks.
_WORTHS, _FEWEST_WORTH_BLOCKS, _MOST_WORTH_BLOCKS = 8, 4, 24


class Proving:
    """Each method that plans says whether it has added runs to `blocks`."""

    def __init__(
        self, context: Context, budget: Budget, blocks: Blocks, judgement: Judgement, proof: Proof
    ) -> None:
        self._context, self._budget, self._blocks = context, budget, blocks
        self._policy, self._evidence = context.standings.policy, judgement.evidence
        self._proof, rival = proof, proof.rival
        works = rival and self._evidence.has_value(rival) and rival not in context.withdrawn
        #: A baseline that fails every fresh run gives nothing to compare with.
        if rival in self._evidence.failures and not self._evidence.fresh(rival or ""):
            works = False
        self._ids = [proof.id, rival] if rival and works else [proof.id]
        self._left = budget.runs_left(self._ids, context.spent)

    @property
    def is_decided(self) -> bool:
        """Whether further runs would only make surer what is known."""
        if self._is_gate and self._gate_is_open:
            return False
        if self._policy.test_instances and not self._proof.test_runs:
            return False
        if len(self._ids) > 1:
            return self._proof.is_proved
        return self._proof.limits.meets() is Meets.YES and len(self._proof.runs) > 1

    def plan_for_gate(self) -> bool:
        """With `tolerance` and two configs, they run until `compare` can pass or fail."""
        if not self._is_gate or not self._gate_is_open:
            return False
        made = len(self._evidence.runs(self._proof.id, SEARCH, CONFIRM))
        if self._context.deadline.elapse is None:
            cases = len(self._policy.instances) if self._policy.objective.suite else 1
            blocks = _GATE_RUNS * cases - made
        else:
            blocks = self._budget.runs_in_time(self._ids, self._context.spent) // 2
        if self._budget.limit.runs:
            blocks = self._left // 2
        return self._add(CONFIRM, min(blocks, _MOST_RUNS - made), made)

    def plan(self, fills_time: bool) -> bool:
        """`fills_time` says to go on until the deadline, as the search has stopped for this."""
        if self._policy.test_instances:
            return self._to_decide() or self._on_held_out() or self._for_worths()
        if self._is_gate and self._context.deadline.elapse is None and not self._seems_to_gain():
            return False
        if self._has_gate and not self._proof.rival:  # it is decided, and the baseline stays
            return self._to_decide()
        if self._to_decide() or self._for_worths() or self._for_safety():
            return True
        has_room = fills_time and len(self._proof.runs) < _MOST_RUNS
        return has_room and self._add(CONFIRM, self._left // len(self._ids), len(self._proof.runs))

    @property
    def _has_gate(self) -> bool:
        return self._policy.objective.tolerance is not None and len(self._evidence.rows) == 2

    @property
    def _is_gate(self) -> bool:
        return self._has_gate and len(self._ids) == 2

    @cached_property
    def _gate_is_open(self) -> bool:
        evidence, objective = self._evidence, self._policy.objective
        own, other = self._ids
        stages = (SEARCH, CONFIRM) if self._policy.runs_in_blocks else (CONFIRM,)
        if objective.is_of_benchmarks:
            blocks = evidence.blocks(own, other, *stages)
            benchmarks = compare_benchmarks(blocks, self._policy.instances, objective, ALPHA)
            return need_more_runs(benchmarks, objective.least_gain)
        return evidence.compared(own, other, *stages).passes(objective.least_gain) is None

    def _seems_to_gain(self) -> bool:
        found = self._evidence.compared(self._ids[0], self._ids[1], SEARCH, CONFIRM).gain
        return bool(found and found.value > self._policy.objective.least_gain)

    def _to_decide(self) -> bool:
        """On the listed instances: the gain, the limits, and the instances that it has not met."""
        proof, left = self._proof, self._left
        made = len(proof.runs)
        unmet = len(self._policy.instances) - len(self._evidence.instances_met(proof.id))
        unmet = unmet if unmet <= left else 0
        if self._gain_is_open() and self._add(CONFIRM, min(left // 2, left - unmet), made):
            return True
        if unmet:
            return self._add(CONFIRM, unmet, made, alone=2 * unmet > left)
        if proof.limits.meets() is Meets.OPEN or made < 2:
            return self._add(CONFIRM, min(left, _MOST_RUNS - made), made, alone=True)
        return False

    def _gain_is_open(self) -> bool:
        """Whether the gain needs more blocks.

        After a pass over the instances and `SAFE_RUNS` more, it does only if the config leads and
        no held-out run decides.
        """
        listed, blocks = self._proof.listed, len(self._proof.listed.blocks)
        if len(self._ids) < 2 or self._proof.proves_gain(listed.gain) or blocks >= _MOST_RUNS:
            return False
        if blocks < SAFE_RUNS + self._evidence.instances:
            return True
        leads = not listed.gain or listed.gain.value > 0
        return leads and not self._policy.test_instances

    def _for_safety(self) -> bool:
        """The runs that rule out a rare failure. They are blocks too, if there is time for that."""
        made = len(self._proof.runs)
        wanted = SAFE_RUNS - made
        return self._add(CONFIRM, min(wanted, self._left), made, alone=2 * wanted > self._left)

    def _on_held_out(self) -> bool:
        """`rep` passes in any case, and more while the gain is open or a failure not ruled out."""
        proof, count = self._proof, len(self._policy.test_instances)
        made = len(self._evidence.runs(proof.id, TEST))
        wanted = planned = count * self._context.standings.configs[proof.id].rep
        if not self._budget.limit.is_off:
            wanted = max(planned, SAFE_RUNS - len(proof.runs))
            if len(self._ids) > 1 and not proof.is_proved:
                wanted = max(wanted, _MOST_PASSES * count)
            if self._context.deadline.elapse is None or self._budget.limit.runs:
                wanted = min(wanted, planned + max(self._left, 0) // len(self._ids))
        in_time = self._budget.runs_in_time(self._ids, self._context.spent) // len(self._ids)
        unmet = count - len({run.instance for run in self._evidence.runs(proof.id, TEST)})
        return self._add(TEST, min(max(wanted - made, unmet), in_time), made)

    def _for_worths(self) -> bool:
        """Measure each change's worth: the winner runs against a copy of it without that change.

        The runs that rule out a rare failure come first.
        """
        proof, evidence = self._proof, self._evidence
        if len(self._ids) < 2 or not proof.proves_gain(proof.listed.gain):
            return False
        left = self._left
        if proof.test_runs and self._context.deadline.elapse is not None:
            left = self._budget.runs_in_time(self._ids, self._context.spent)
        if self._budget.limit.runs:
            left = min(left, self._left)
        for_safety = max(SAFE_RUNS - len(proof.runs) - len(proof.test_runs), 0)
        spare = min(left - for_safety, left // 2)
        most = min(spare // _FEWEST_WORTH_BLOCKS, _WORTHS)
        others = without_each_change(self._context.standings, proof.id, most)
        if not others or any(evidence.blocks(proof.id, name, CONFIRM) for name in others):
            return False
        each = min(spare // len(others), _MOST_WORTH_BLOCKS)
        if self._context.standings.variation.is_exact and not evidence.instances:
            each = _FEWEST_WORTH_BLOCKS
        for name in others:
            self._blocks.add(evidence, CONFIRM, [proof.id, name], each)
        return True

    def _add(self, stage: str, most: int, made: int, *, alone: bool = False) -> bool:
        """The blocks up to the next look: enough to keep every slot at work, and at most `most`."""
        step = max(_FIRST_LOOK - made, math.ceil(_GROWTH * made), self._context.slots)
        count = min(step, most)
        if stage == CONFIRM and (limit := self._budget.limit.runs):
            count = min(count, limit - self._budget.made[self._proof.id])
        if count > 0:
            self._blocks.add(self._evidence, stage, self._ids, count, alone=alone)
        return count > 0
