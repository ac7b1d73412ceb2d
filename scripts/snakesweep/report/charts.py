"""The numbers behind the page's charts. The scripts in assets/ draw them."""

import bisect
import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from snakesweep.analysis.api import Analysis
from snakesweep.analysis.run_tables import eligible_rows
from snakesweep.model.objective import objective_named
from snakesweep.model.plan import Standing
from snakesweep.report.findings import effect_labels, most_telling, reference_text
from snakesweep.report.labels import axis_labels
from snakesweep.stats.fold import Summary
from snakesweep.stats.pareto import front
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData

#: A scatter plot shows at most this many of the points that are not on its line.
SCATTER_POINTS = 2_000
#: Keeps the page small: axes with more values than this get no chart, and pairs past this many
#: cells in all are left to sensitivity.json.
_CHART_LEVELS, _CELLS = 200, 30_000
#: A raced config with fewer runs than this does not move the line of the best so far.
_LEADER_RUNS = 3
_STATISTICS = ("count", "excluded", "best", "mean", "worst", "cheap")

Point = TypeVar("Point")


def chart_data(analysis: Analysis) -> Json:
    data, report = analysis.data, analysis.json
    axes = {axis.name: axis for axis in analysis.evidence.axes}
    heatmaps, room = [], _CELLS
    for heatmap in report["heatmaps"]:
        room -= len(heatmap["cells"])
        if room < 0:
            break
        a, b = axes[heatmap["param_a"]], axes[heatmap["param_b"]]
        if max(len(a.levels), len(b.levels)) > _CHART_LEVELS:
            continue
        cells = [
            [a.levels.index(c["value_a"]), b.levels.index(c["value_b"]), *map(c.get, _STATISTICS)]
            for c in heatmap["cells"]
        ]
        heatmaps.append({**heatmap, "cells": cells})
    best = analysis.claims.winner
    winner = list(data.rows).index(best.id) if best and best.id in data.rows else None
    return {
        "axes": [
            {
                **marginal,
                "labels": axis_labels(data, axis),
                "numeric": axis.numeric,
                "winner": None
                if winner is None or not axis.active[winner]
                else int(axis.codes[winner]),
            }
            for marginal in report["marginals"]
            if len((axis := axes[marginal["param"]]).levels) <= _CHART_LEVELS
        ],
        "effects": [_effect(analysis, m) for m in most_telling(analysis) if m["effect"]],
        "heatmaps": heatmaps,
        "progress": _progress(data),
        "tradeoff": _tradeoff(data, best),
    }


def _effect(analysis: Analysis, marginal: Json) -> Json:
    name, winner = marginal["param"], analysis.claims.winner
    roles = {"baseline": analysis.data.info.baseline, "winner": winner and winner.id}
    places = {role: analysis.place_in_effect(marginal, config) for role, config in roles.items()}
    return {
        "param": name,
        "points": marginal["effect"],
        "labels": effect_labels(analysis, marginal),
        "numeric": analysis.axis(name).numeric,
        "reference": reference_text(analysis, name),
        "marks": {role: place for role, place in places.items() if place is not None},
    }


def _progress(data: RoundData) -> Json:
    """Each result against sweeping time, or against its row's number where times are unknown."""
    rows = [row for row in data.rows.values() if row.estimate is not None]
    timed = bool(data.info.invocations) and all(data.runs.get(row.id) for row in rows)
    if timed:
        places = _sweeping_times(data, rows)
    else:
        numbers = {config_id: number for number, config_id in enumerate(data.rows, start=1)}
        places = [numbers[row.id] for row in rows]
    sign = data.objective.sign
    best = max((sign * (row.estimate or 0.0) for row in rows if row.correct), default=-math.inf)
    points, line, record = [], [], -math.inf
    for place, row in sorted(zip(places, rows, strict=True), key=lambda pair: pair[0]):
        value = row.estimate or 0.0
        points.append([place, value, row.id])
        # An earlier leader ends up raced. One that seems to beat the last had luck in few runs.
        has_led = row.is_contender and row.runs_done >= _LEADER_RUNS and sign * value <= best
        if (row.correct or has_led) and sign * value > record:
            record = sign * value
            line.append(points[-1])
    end = points[-1][0] if points else 0
    return {
        "timed": timed,
        "points": thinned(points),
        "line": line,
        "end": end,
        "all": len(points),
    }


def _sweeping_times(data: RoundData, rows: list[Summary]) -> list[float]:
    """Seconds of sweeping until each row's first run, without the pauses between invocations."""
    starts = sorted(invocation["began"] for invocation in data.info.invocations)
    ends = [min(run.ended for run in data.runs[row.id]) for row in rows]
    during = [max(bisect.bisect(starts, end) - 1, 0) for end in ends]
    lengths = [0.0] * len(starts)
    for index, end in zip(during, ends, strict=True):
        lengths[index] = max(lengths[index], end - starts[index])
    before = [sum(lengths[:index]) for index in range(len(starts))]
    return [round(before[i] + end - starts[i], 3) for i, end in zip(during, ends, strict=True)]


def _tradeoff(data: RoundData, best: Summary | None) -> Json | None:
    """The objectives of `tradeoff`; without that, the score against the time."""
    objective = data.objective
    if names := objective.tradeoff:
        rows = eligible_rows(data)
        over = [
            row
            for row in data.rows.values()
            if (row.standing is Standing.OVER_LIMIT or row.id in data.judgement.over_limit)
            and not data.is_partial(row.id)
        ]
    else:
        names = ("min-elapsed", "min-score" if objective.name == "min-score" else "max-score")
        rows = [row for row in data.rows.values() if row.correct and row.score is not None]
        rows, over = [row for row in rows if row.id not in data.judgement.barred], []
        if len({row.score for row in rows}) < 2 or objective.suite:
            return None
    if not rows and not over:
        return None

    def values(row: Summary) -> Sequence[float | None]:
        return objective.traded(row.figures) if objective.tradeoff else (row.elapsed, row.score)

    def point(row: Summary) -> Json:
        return {"id": row.id, "values": values(row)}

    signs = [objective_named(name).sign for name in names]
    places = front(-np.array([*map(values, rows)]) * signs) if rows else []
    roles = {data.info.baseline: "baseline", best and best.id: "winner"}
    return {
        "asked": bool(objective.tradeoff),
        "labels": [objective_named(name).label for name in names],
        "signs": signs,
        "points": [*map(point, thinned(rows))],
        "over": [*map(point, thinned(over))],
        "front": [point(rows[index]) for index in thinned(list(places))],
        "marked": [point(row) | {"role": roles[row.id]} for row in rows + over if row.id in roles],
        "sampled": max(len(rows), len(over)) > SCATTER_POINTS,
    }


def thinned(points: list[Point]) -> list[Point]:
    return points[:: math.ceil(len(points) / SCATTER_POINTS) or 1]
