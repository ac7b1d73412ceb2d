"""A short table: the fewest configs that leave no instance far from its best."""

import numpy as np

from snakesweep.model.space.parameter import Floats


def shared_winners(losses: Floats, allowance: float, baseline: int | None) -> list[int | None]:
    """For each instance, a column of `losses`, the row of its winner; None if all are infinite.

    No winner is more than `allowance` behind the best. The baseline stays wherever it can.
    """
    has_winner = np.asarray(np.isfinite(losses).any(axis=0))
    behind = losses - np.where(has_winner, losses.min(axis=0), 0.0)
    suits = behind <= allowance * (1 + 1e-9)
    keeps_baseline = np.zeros_like(has_winner) if baseline is None else suits[baseline]
    chosen: list[int] = []
    is_open = has_winner & ~keeps_baseline
    while is_open.any():
        served = suits & is_open
        costs = np.where(served, behind, 0.0).sum(axis=1)
        chosen.append(int(np.lexsort((costs, -served.sum(axis=1)))[0]))
        is_open = is_open & ~suits[chosen[-1]]

    def winner(instance: int) -> int | None:
        if keeps_baseline[instance]:
            return baseline
        return min(chosen, key=lambda row: behind[row, instance]) if has_winner[instance] else None

    return [winner(instance) for instance in range(losses.shape[1])]
