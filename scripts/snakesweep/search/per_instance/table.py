"""From estimates to the table of winners, and to the best single config."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.search.per_instance.cells import Cells
from snakesweep.search.per_instance.sharing import shared_winners
from snakesweep.search.standings import Standings
from snakesweep.stats.fold import aggregate

if TYPE_CHECKING:
    from snakesweep.search.per_instance.model import Estimates

#: Without a `tolerance`, instances with noisy scores share a winner that loses up to this share.
_NOISY_TOLERANCE = 0.01


class Table(NamedTuple):
    #: By instance, an id. One on which nothing has worked has none.
    winners: dict[str, str]
    single: str | None


def allowance_of(standings: Standings) -> float:
    """The share that an instance may lose by sharing a winner."""
    objective = standings.policy.objective
    if objective.tolerance is None and not standings.variation.is_steady:
        return _NOISY_TOLERANCE
    return objective.least_gain


def choose_table(
    standings: Standings,
    cells: Cells,
    instances: Sequence[str],
    estimates: "Estimates",
    name: Callable[[Floats], str] | None,
) -> Table:
    """`name` gives a point its id. Without it, a config is chosen only where it has run."""
    losses, candidates = estimates.losses.copy(), estimates.candidates
    baseline = None
    for row, candidate in enumerate(candidates):
        if not isinstance(candidate, str):
            losses[row] = losses[row] if name else np.inf
            continue
        baseline = row if candidate == standings.policy.baseline else baseline
        is_allowed = candidate not in cells.wrong and candidate not in standings.policy.excluded
        for column, instance in enumerate(instances):
            is_untried = name and is_allowed and candidate not in cells.on(instance)
            if not (is_untried or cells.can_win(candidate, instance)):
                losses[row, column] = np.inf

    def id_of(row: int) -> str:
        if isinstance(candidate := candidates[row], str):
            return candidate
        assert name
        return name(candidate)

    rows = shared_winners(losses, allowance_of(standings), baseline)
    winners = {i: id_of(row) for i, row in zip(instances, rows, strict=True) if row is not None}
    totals = _aggregated(standings, cells, instances, losses)
    return Table(winners, id_of(int(totals.argmin())) if np.isfinite(totals).any() else None)


def _aggregated(
    standings: Standings, cells: Cells, instances: Sequence[str], losses: Floats
) -> Floats:
    """Each candidate's loss by the round's `aggregate`. Infinite if it cannot serve them all."""
    objective = standings.policy.objective
    best = [cells.best_value(instance) for instance in instances]
    totals = np.full(len(losses), np.inf)
    for row in np.flatnonzero(np.isfinite(losses).all(axis=1)):
        if min(best) <= 0:
            totals[row] = losses[row].mean()
            continue
        values = best * np.maximum(1 + losses[row], 1e-9) ** -objective.sign
        figure = aggregate(objective.aggregate or "mean", values.tolist(), objective.sign)
        totals[row] = -objective.sign * figure
    return totals
