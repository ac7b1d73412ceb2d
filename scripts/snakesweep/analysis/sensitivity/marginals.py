"""Marginals and heatmaps: the best, mean and worst of the rows, as a user can recompute them."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from snakesweep.analysis.sensitivity.axes import Axis, Codes, Observations
from snakesweep.store.files import Json


def marginal_points(axis: Axis, evidence: Observations, sign: int) -> list[Json]:
    points = []
    for code, figures in _summaries(axis.codes, np.arange(len(axis.levels)), evidence, sign):
        edges = dict(zip(("lo", "hi"), axis.bins[code], strict=True)) if axis.bins else {}
        points.append({"value": axis.levels[code], **edges, **figures})
    return points


def heatmap_cells(a: Axis, b: Axis, evidence: Observations, sign: int) -> list[Json]:
    """A cell for each combination that the round has measured or plans to."""
    width = len(b.levels)
    planned = (a.planned * width + b.planned)[(a.planned >= 0) & (b.planned >= 0)]
    codes = np.where(a.active & b.active, a.codes * width + b.codes, -1)
    return [
        {"value_a": a.levels[code // width], "value_b": b.levels[code % width], **figures}
        for code, figures in _summaries(codes, planned, evidence, sign)
    ]


def _summaries(
    codes: Codes, also: Codes, evidence: Observations, sign: int
) -> list[tuple[int, Json]]:
    """The statistics of each code that occurs in `codes` or `also`."""
    grouped = pd.Series(evidence.values).groupby(codes)
    with np.errstate(over="ignore"):
        table = grouped.agg(["size", "count", "min", "mean", "max"])
    rows: dict[int, Any] = dict(zip(table.index.tolist(), table.to_numpy().tolist(), strict=True))
    cheap = Counter(codes[evidence.cheap].tolist())
    summaries = []
    for code in sorted((rows.keys() | set(also.tolist())) - {-1}):
        size, count, low, mean, high = rows.get(code, (0, 0, None, None, None))
        if not count:
            low = mean = high = None
        elif not math.isfinite(mean):  # the sum overflowed
            mean = float((evidence.values[evidence.usable & (codes == code)] / count).sum())
        best, worst = (high, low) if sign > 0 else (low, high)
        counts = {"count": int(count), "excluded": int(size - count) - cheap[code]}
        if cheap:
            counts["cheap"] = cheap[code]
        summaries.append((code, {**counts, "best": best, "mean": mean, "worst": worst}))
    return summaries
