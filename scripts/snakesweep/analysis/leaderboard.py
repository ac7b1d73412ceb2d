"""The configs, best first. Without pandas, so that a closing sweep waits for no import."""

import math
import statistics
from collections.abc import Collection, Sequence
from typing import Any

from snakesweep.model.config import as_text
from snakesweep.model.limit import BUILT_IN_METRICS
from snakesweep.model.numbers import mean
from snakesweep.model.plan import Standing
from snakesweep.model.run import Run
from snakesweep.stats.equal_terms import scaled_figures
from snakesweep.stats.fold import Summary
from snakesweep.stats.noise import deviation
from snakesweep.store.programs import Programs
from snakesweep.store.stored import RoundData

_FIGURES = ("objective", "spread", "elapsed", "score", "cpu_sec", "maxrss_mb")
_FACTS = ("id", "correct", "rep_done", "run_id", "notes")
_PER_INSTANCE = ("instances_done", "solved", "wins", "relative")

#: By name; None stands for a figure that is not known.
Columns = dict[str, list[Any]]


def ranked_rows(data: RoundData) -> list[Summary]:
    """The winner, the other correct configs by their estimate, then raced ones, then the rest.

    Those over a limit come before the failed ones, the closest first.
    """
    winner, sign = data.best(), data.objective.sign

    def rank(row: Summary) -> tuple[float, float]:
        """The row's group, and its place in that. A cheap level's group lies between 2 and 3."""
        if winner and row.id == winner.id:
            return 0, 0.0
        if row.level and not row.failed:  # figures of different levels are never compared
            value = None
            if data.objective.metric.formula:
                value = data.objective.value(row.elapsed, row.score)
            levels = data.info.levels[::-1]
            place = levels.index(row.level) if row.level in levels else len(levels)
            return 2 + (place + row.penalty / 2) / (len(levels) + 2), -sign * (value or 0.0)
        if row.estimate is None:
            return 4, math.inf
        if row.standing is Standing.OVER_LIMIT:
            return 3, data.objective.excess(row.figures)
        can_win = row.correct and row.id not in data.judgement.barred
        group = 1 if can_win else 2
        return group, -sign * row.estimate

    return sorted(data.rows.values(), key=rank)


def leaderboard(data: RoundData) -> Columns:
    """The search's figures. Parameters stay as typed."""
    rows = ranked_rows(data)
    launched = [[run for run in data.runs_of(row) if run.wall] for row in rows]
    taken: tuple[str, ...] = (*_FIGURES, *_FACTS)
    if data.info.levels:
        taken += ("fidelity",)
    if data.objective.aggregate:
        taken += _PER_INSTANCE
    board: Columns = {"id": [row.id for row in rows], **leaderboard_parameters(data, rows, taken)}
    if data.info.levels:
        board["fidelity"] = [row.level or data.info.levels[-1] for row in rows]
    board |= {
        "objective": [row.estimate for row in rows],
        "spread": [deviation(row.values) if len(row.values) > 1 else None for row in rows],
        "elapsed": [
            None if row.penalty and row.standing is not Standing.CAPPED else row.elapsed
            for row in rows
        ],
        "score": [row.score for row in rows],
        "cpu_sec": [_median([run.cpu for run in runs]) for runs in launched],
        "maxrss_mb": [
            round(max(run.maxrss_kb for run in runs) / 1024, 1) if runs else None
            for runs in launched
        ],
    }
    programs = Programs.of(data)
    digests = [(programs.digest(data.configs[row.id]) or "")[:12] for row in rows]
    if any(digests):
        board["build:sha256"] = digests
    if data.objective.aggregate:
        board |= _instance_columns(data, rows)
    figures = [scaled_figures(row, rows[0], data.objective) for row in rows]
    folded = [name for name in data.objective.figures if name not in ("elapsed", "score")]
    for name in folded:  # what the objective and the limits went by
        is_taken = name in (*board, *_FACTS) and name not in ("cpu_sec", "maxrss_mb")
        board[f"metric:{name}" if is_taken else name] = [one.get(name) for one in figures]
    for name in dict.fromkeys(n for runs in launched for run in runs for n in _metrics(run)):
        if name not in folded or name in BUILT_IN_METRICS:
            board[f"metric:{name}" if name in (*board, *_FACTS) else name] = [
                _median([run.metrics[name] for run in runs if name in _metrics(run)])
                for runs in launched
            ]
    return board | {
        "correct": [int(row.correct) for row in rows],
        "rep_done": [row.runs_done for row in rows],
        "run_id": [row.run_id for row in rows],
        "notes": [row.status for row in rows],
    }


def leaderboard_parameters(
    data: RoundData, rows: Sequence[Summary], taken: Collection[str]
) -> Columns:
    """A column for each parameter. One whose name is `taken` gets the prefix `param:`."""
    columns: Columns = {}
    for name, column in data.parameters.items():
        texts = {value: _as_typed(value) for value in set(column)}
        label = f"param:{name}" if name in taken else name
        columns[label] = [texts[column[data.places[row.id]]] for row in rows]
    return columns


def _instance_columns(data: RoundData, rows: Sequence[Summary]) -> dict[str, list[float | None]]:
    """The leaderboard's columns for a round with instances."""
    sign = data.objective.sign
    best: dict[str, float] = {}
    solved: list[dict[str, float]] = []
    for row in rows:
        runs = data.runs.get(row.id, ())
        failed = {
            run.instance for run in runs if not run.correct or run.measured(data.objective) is None
        }
        values = zip(row.instances, row.values, strict=True)
        solved.append({name: value for name, value in values if name not in failed})
        if row.estimate is None:
            continue
        for name, value in solved[-1].items():
            if name not in best or sign * value > sign * best[name]:
                best[name] = value

    def share(value: float | None, top: float | None) -> float:
        if value is None or top is None:
            return 0.0
        if min(value, top) <= 0:
            return float(value == top)
        return min(float((value / top) ** sign), 1.0)

    return {
        "instances_done": [len(row.instances) for row in rows],
        "solved": [len(own) for own in solved],
        "wins": [sum(value == best.get(name) for name, value in own.items()) for own in solved],
        "relative": [
            mean([share(own.get(name), best.get(name)) for name in row.instances])
            if row.instances and row.estimate is not None
            else None
            for row, own in zip(rows, solved, strict=True)
        ],
    }


def _metrics(run: Run) -> Any:
    return run.metrics if run.outcome == "completed" else ()


def _median(values: Sequence[float]) -> float | None:
    return statistics.median(values) if values else None


def _as_typed(value: str | bool | tuple[str, ...] | None) -> str:
    if value is None:
        return ""
    return "present" if isinstance(value, bool) else as_text(value)
