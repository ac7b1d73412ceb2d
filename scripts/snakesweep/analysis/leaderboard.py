"""The configs, best first."""

import numpy as np
import pandas as pd

from snakesweep.analysis.axes import Evidence, label
from snakesweep.ledger.stored import RoundData
from snakesweep.records.config import as_text

_FIGURES = ("objective", "spread", "elapsed", "score", "cpu_sec", "maxrss_mb")
_FACTS = ("id", "correct", "rep_done", "run_id", "notes")


def parameter_column(name: str) -> str:
    return f"param:{name}" if name in (*_FIGURES, *_FACTS) else name


def leaderboard(data: RoundData, evidence: Evidence) -> pd.DataFrame:
    """Correct configs by objective, then raced ones, then the rest. Parameters stay as typed."""
    rows = list(data.rows.values())
    board = pd.DataFrame(
        {
            "id": pd.Series(list(data.rows), dtype=object),
            **{
                parameter_column(name): _as_typed(list(column))
                for name, column in evidence.parameters.items()
            },
            "objective": evidence.values,
        }
    )
    per_run, metrics = _per_config(data)
    board["spread"] = per_run["spread"].to_numpy()
    measured = [not row.penalty or row.notes == "capped" for row in rows]
    board["elapsed"] = np.where(measured, [row.elapsed for row in rows], np.nan)
    board["score"] = np.array([row.score for row in rows], dtype=float)
    board["cpu_sec"] = per_run["cpu"].to_numpy()
    board["maxrss_mb"] = (per_run["maxrss_kb"] / 1024).round(1).to_numpy()
    taken = {*board.columns, *_FACTS}
    metrics.columns = pd.Index([f"metric:{n}" if n in taken else n for n in metrics.columns])
    facts = pd.DataFrame(
        [(int(row.correct), row.rep_done, row.run_id, row.notes) for row in rows],
        columns=list(_FACTS[1:]),
    )
    board = pd.concat([board, metrics.reset_index(drop=True), facts], axis=1)
    losses = np.nan_to_num(-data.objective.sign * evidence.values, nan=np.inf)
    order = np.lexsort((losses, ~(facts["correct"].to_numpy(dtype=bool) & evidence.usable)))
    return board.iloc[order].reset_index(drop=True)


def _as_typed(column: list[str | bool | tuple[str, ...] | None]) -> "pd.Series[str]":
    texts = {
        value: "" if value is None else label(value) if isinstance(value, bool) else as_text(value)
        for value in set(column)
    }
    return pd.Series([texts[value] for value in column], dtype=object)


def _per_config(data: RoundData) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Figures over each row's repetitions, and the medians of their extra metrics."""
    launched = [
        (place, run)
        for place, config_id in enumerate(data.rows)
        for run in data.runs.get(config_id, ())
        if run.wall
    ]
    places = np.array([place for place, _ in launched], dtype=int)
    figures = [(run.value(data.objective), run.cpu, run.maxrss_kb) for _, run in launched]
    runs = pd.DataFrame(figures, columns=["value", "cpu", "maxrss_kb"], dtype=float).groupby(places)
    summary = pd.DataFrame(
        {
            "spread": runs["value"].std(),
            "cpu": runs["cpu"].median(),
            "maxrss_kb": runs["maxrss_kb"].max(),
        }
    )
    reported = {
        index: run.metrics
        for index, (_, run) in enumerate(launched)
        if run.metrics and run.outcome == "completed"
    }
    metrics = pd.DataFrame(list(reported.values())).groupby(places[list(reported)]).median()
    everyone = range(len(data.rows))
    return summary.reindex(everyone), metrics.reindex(everyone)
