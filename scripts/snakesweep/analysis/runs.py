"""A line for every run: the content of runs.csv."""

from datetime import datetime

from snakesweep.analysis.leaderboard import Columns
from snakesweep.ledger.stored import RoundData


def run_table(data: RoundData) -> Columns:
    """In the order in which the runs ended."""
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
