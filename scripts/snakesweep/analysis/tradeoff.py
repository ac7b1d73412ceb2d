"""The front of a round's `tradeoff`: the content of pareto.csv."""

import numpy as np

from snakesweep.analysis.leaderboard import Columns, leaderboard_parameters
from snakesweep.ledger.stored import RoundData
from snakesweep.records.objective import objective_named
from snakesweep.statistics.pareto import front
from snakesweep.statistics.summary import Summary


def eligible_rows(data: RoundData) -> list[Summary]:
    """The correct configs that meet the limits, and have met all instances."""
    rows = (row for row in data.rows.values() if row.correct and row.figures)
    return [
        row for row in rows if row.id not in data.judgement.barred and not data.is_partial(row.id)
    ]


def pareto_rows(data: RoundData) -> list[Summary]:
    """Best first by the first objective."""
    objective, rows = data.objective, eligible_rows(data)
    if not objective.tradeoff or not rows:
        return []
    return [
        rows[i]
        for i in front(
            np.array([objective.traded(r.figures) for r in rows]) * objective.traded_signs
        )
    ]


def pareto_table(data: RoundData) -> Columns:
    rows, objective = pareto_rows(data), data.objective
    labels = [objective_named(name).label for name in objective.tradeoff]
    values = [objective.traded(row.figures) for row in rows]
    parameters = leaderboard_parameters(data, rows, taken=(*labels, "args"))
    return {
        "id": [row.id for row in rows],
        **parameters,
        **{label: [own[place] for own in values] for place, label in enumerate(labels)},
        "args": [data.configs[row.id].args for row in rows],
    }
