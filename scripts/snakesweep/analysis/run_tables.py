"""The content of runs.csv, and of pareto.csv."""

from datetime import datetime

import numpy as np

from snakesweep.analysis.leaderboard import Columns, leaderboard_parameters
from snakesweep.model.objective import objective_named
from snakesweep.stats.fold import Summary
from snakesweep.stats.pareto import front
from snakesweep.store.stored import RoundData


def run_table(data: RoundData) -> Columns:
    """The columns of runs.csv, in the order in which the runs ended."""
    runs = sorted(data.all_runs, key=lambda run: run.ended)
    statuses = [run.status(data.objective) for run in runs]
    zone = datetime.now().astimezone().tzinfo
    table: Columns = {
        "id": [run.id for run in runs],
        "instance": [run.instance for run in runs],
        "rep": [run.rep for run in runs],
        "stage": [run.planned.public_stage for run in runs],
        **({"fidelity": [run.fidelity for run in runs]} if data.info.levels else {}),
        "elapsed": [run.elapsed if run.outcome == "completed" else run.wall for run in runs],
        "score": [run.score for run in runs],
        "correct": [int(status == "ok") for status in statuses],
        "notes": statuses,
        "run_id": [run.name for run in runs],
        "started_at": [
            datetime.fromtimestamp(run.ended - run.busy, zone).isoformat(timespec="milliseconds")
            for run in runs
        ],
        "cpu_sec": [run.cpu for run in runs],
        "maxrss_mb": [round(run.maxrss_kb / 1024, 1) for run in runs],
    }
    for name in sorted({"wall_sec", "stdout_bytes"} & data.objective.figures.keys()):
        table[name] = [run.figure(name) for run in runs]
    for name in dict.fromkeys(name for run in runs for name in run.metrics):
        table[f"metric:{name}" if name in table else name] = [run.metrics.get(name) for run in runs]
    if data.info.is_study:  # it has no logs to look in
        table["detail"] = [run.detail for run in runs]
    return table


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
