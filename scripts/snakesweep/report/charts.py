"""The numbers behind the page's charts. assets/page.js draws them."""

import bisect
import math
from typing import Any

from snakesweep.analysis.api import Analysis
from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.statistics.summary import Summary

#: A scatter plot shows at most this many of the points that are not on its line.
SCATTER_POINTS = 2_000
#: Keeps the page small: axes with more values than this get no chart, and pairs past this many
#: cells in all are left to sensitivity.json.
_CHART_LEVELS, _CELLS = 200, 30_000
_STATISTICS = ("count", "excluded", "best", "mean", "worst")


def chart_data(analysis: Analysis) -> Json:
    data, report = analysis.data, analysis.json
    axes = {axis.name: axis for axis in analysis.evidence.axes}
    heatmaps, room = [], _CELLS
    for heatmap in report["heatmaps"]:
        room -= len(heatmap["cells"])
        if room < 0:
            break
        a, b = axes[heatmap["param_a"]], axes[heatmap["param_b"]]
        cells = [
            [a.levels.index(c["value_a"]), b.levels.index(c["value_b"]), *map(c.get, _STATISTICS)]
            for c in heatmap["cells"]
        ]
        heatmaps.append({**heatmap, "cells": cells})
    best = data.best()
    winner = list(data.rows).index(best.id) if best and best.id in data.rows else None
    return {
        "label": data.objective.label + ("" if data.objective.uses_score else " (s)"),
        "sign": data.objective.sign,
        "timed": data.objective.uses_time,
        "axes": [
            {
                **marginal,
                "labels": axis.labels(),
                "numeric": axis.numeric,
                "winner": None if winner is None else int(axis.codes[winner]),
            }
            for marginal in report["marginals"]
            if len((axis := axes[marginal["param"]]).levels) <= _CHART_LEVELS
        ],
        "heatmaps": heatmaps,
        "progress": _progress(data),
        "tradeoff": _tradeoff(data),
    }


def _progress(data: RoundData) -> Json:
    """Each result against sweeping time, or against its row's number where times are unknown."""
    rows = [row for row in data.rows.values() if row.estimate is not None]
    timed = bool(data.info.get("invocations")) and all(data.runs.get(row.id) for row in rows)
    if timed:
        places = _sweeping_times(data, rows)
    else:
        numbers = {config_id: number for number, config_id in enumerate(data.rows, start=1)}
        places = [numbers[row.id] for row in rows]
    points, line, record = [], [], -math.inf
    for place, row in sorted(zip(places, rows, strict=True), key=lambda pair: pair[0]):
        value = row.estimate or 0.0
        points.append([place, value, row.id])
        if row.correct and data.objective.sign * value > record:
            record = data.objective.sign * value
            line.append(points[-1])
    end = points[-1][0] if points else 0
    return {
        "timed": timed,
        "points": _thinned(points),
        "line": line,
        "end": end,
        "all": len(points),
    }


def _sweeping_times(data: RoundData, rows: list[Summary]) -> list[float]:
    """Seconds of sweeping until each row, without the pauses between invocations."""
    starts = sorted(invocation["began"] for invocation in data.info["invocations"])
    ends = [max(run.ended for run in data.runs[row.id]) for row in rows]
    during = [max(bisect.bisect(starts, end) - 1, 0) for end in ends]
    lengths = [0.0] * len(starts)
    for index, end in zip(during, ends, strict=True):
        lengths[index] = max(lengths[index], end - starts[index])
    before = [sum(lengths[:index]) for index in range(len(starts))]
    return [round(before[i] + end - starts[i], 3) for i, end in zip(during, ends, strict=True)]


def _tradeoff(data: RoundData) -> Json | None:
    rows = [row for row in data.rows.values() if row.correct and row.score is not None]
    if len({row.score for row in rows}) < 2:
        return None
    sign = -1 if data.objective.name == "min-score" else 1
    rows.sort(key=lambda row: (row.elapsed, -sign * (row.score or 0)))
    front, record = [], -math.inf
    for row in rows:
        if sign * (row.score or 0) > record:
            record = sign * (row.score or 0)
            front.append([row.elapsed, row.score, row.id])
    points = [[row.elapsed, row.score, row.id] for row in rows]
    return {"points": _thinned(points), "line": _thinned(front), "all": len(points), "sign": sign}


def _thinned(points: list[list[Any]]) -> list[list[Any]]:
    return points[:: math.ceil(len(points) / SCATTER_POINTS) or 1]
