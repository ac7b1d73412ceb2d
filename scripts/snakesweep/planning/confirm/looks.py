"""How many blocks measure the winner: at the first look at its gain, and at each further one."""

import math

from snakesweep.claims.compare import compare
from snakesweep.planning.confirm.budget import Budget
from snakesweep.planning.stage import Context
from snakesweep.records.confirmation import Confirmation

#: Each further look has this many times the blocks of the last, up to this many.
_GROWTH, MOST_BLOCKS = 3, 20_000
#: The search gets the rest of the time back if that is this many times what confirming took.
WORTH_RETURNING = 3


class Looks:
    def __init__(self, context: Context, budget: Budget) -> None:
        self._context, self._budget = context, budget
        self._standings, self._policy = context.standings, context.standings.policy
        #: Whether the first look was planned for a program whose repetitions had never differed.
        self.was_steady = False

    def first(
        self, record: Confirmation, ids: tuple[str, ...], spent: float, search_is_waiting: bool
    ) -> Confirmation:
        """Until a repetition differs, it has only the runs that can show the program exact."""
        evidence = self._standings.evidence()
        budget = self._budget
        variation, made = self._standings.variation, record.estimate_blocks
        is_whole = all(map(evidence.has_met_all, ids))
        self.was_steady = is_whole and not (made or variation.seen or variation.seen_in_limits)
        count = len(record.instances or self._policy.instances)
        left = made + budget.runs_left(ids, spent) // len(ids)
        if self.was_steady:
            blocks = max(budget.spot_checks(), math.ceil(variation.repeats_to_exact / len(ids)))
        else:
            blocks = budget.blocks_needed(
                compare(ids[0], ids[1], evidence, chosen=False) if ids[1:] else None
            )
            # All instances equally often, if that costs little more.
            whole = math.ceil(blocks / count) * count
            blocks = (
                whole
                if whole <= min(left, 4 * blocks) or self._policy.objective.aggregate == "worst"
                else blocks
            )
        if (
            self._context.deadline.elapse is not None and not budget.limit.is_off
        ):  # the deadline itself will stop it
            left = max(left, 2)
        blocks = min(blocks, left)
        if runs := budget.limit.runs:
            blocks = min(blocks, made + runs - max(budget.made[name] for name in ids))
        blocks = max(blocks if blocks >= 2 - variation.is_steady else 0, made)
        looks = int(budget.is_open_ended and len(ids) > 1)
        if budget.is_open_ended and blocks and not self.was_steady:
            affordable = made + budget.runs_until(math.inf, ids, spent) // len(ids)
            so_far = budget.spent_since_begin(spent) / max(self._context.pace(ids), 1e-9) / len(ids)
            is_returned = (
                affordable - blocks > WORTH_RETURNING * (so_far + blocks) and budget.took is None
            )
            if (search_is_waiting and not is_returned) or (looks and affordable < 2 * blocks):
                blocks, looks = (
                    min(max(2 * affordable, blocks), MOST_BLOCKS),
                    0,
                )  # one look, at the deadline
        return record._replace(estimate_blocks=blocks, done=not blocks, looks=looks)

    def further(self, record: Confirmation) -> Confirmation:
        """For a gain that is still undecided."""
        count = len(record.instances or self._policy.instances)
        blocks = _GROWTH * record.estimate_blocks
        blocks = min(
            blocks if 2 * blocks < count else math.ceil(blocks / count) * count, MOST_BLOCKS
        )
        return record._replace(estimate_blocks=blocks, looks=record.looks + 1)
