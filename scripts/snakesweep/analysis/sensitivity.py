"""Marginals and heatmaps: the content of sensitivity.json."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from snakesweep import limits
from snakesweep.analysis import variance
from snakesweep.analysis.axes import Axis, Codes, Evidence
from snakesweep.analysis.drift import order_may_explain
from snakesweep.analysis.variance import Factor
from snakesweep.analysis.verdicts import Verdict, judge
from snakesweep.analysis.winner import Claims
from snakesweep.ledger.files import Json

#: Two axes are tied from this strength of association (Cramér's V) on.
_TIED = 0.2


def sensitivity(claims: Claims, *, with_pairs: bool = True) -> Json:
    data, evidence = claims.data, claims.evidence
    axes, usable = evidence.axes, evidence.usable
    y = variance.centred(evidence.values[usable])
    factors = [Factor.of(axis.codes[usable]) for axis in axes]
    exact = _is_exact(evidence, factors)
    shares = [variance.importance(factor, y, exact) for factor in factors]
    ranked = sorted(range(len(axes)), key=lambda index: -(shares[index] or 0))
    pairs = [
        (a, b)
        for a, b in itertools.combinations(sorted(ranked[: limits.PAIRED_AXES]), 2)
        if len(axes[a].levels) * len(axes[b].levels) <= limits.HEATMAP_CELLS
    ]
    ties = {pair: variance.association(factors[pair[0]], factors[pair[1]]) for pair in pairs}
    tied = {pair: tie[0] for pair, tie in ties.items() if tie[0] >= _TIED and tie[1] < 0.01}
    tied_axes = set(itertools.chain(*tied))
    examined = pairs if with_pairs else None
    verdicts = _allowing_for_order(
        claims, lambda shown: judge(shown, factors, data.objective, examined, tied_axes, exact)
    )
    strengths = {
        (a, b): variance.interaction(factors[a], factors[b], y, exact) if len(y) else None
        for a, b in examined or ()
    }
    kept = sorted(strengths, key=lambda pair: -(strengths[pair] or 0))[: limits.HEATMAPS]
    sign = data.objective.sign
    return {
        "schema_version": 1,
        "sweep": data.round.name,
        "status": data.status,
        "objective": data.objective.name,
        "rows_analysed": len(y),
        "rows_excluded": len(usable) - len(y),
        "rows_capped": int(evidence.capped.sum()),
        "exact": exact,
        "marginals": [_marginal(axes[i], shares[i], verdicts[i], evidence, sign) for i in ranked],
        "heatmaps": [
            {
                "param_a": axes[a].name,
                "param_b": axes[b].name,
                "interaction": strengths[a, b],
                "cells": heatmap_cells(axes[a], axes[b], evidence, sign),
            }
            for a, b in kept
        ],
        "heatmaps_truncated": len(kept) < math.comb(len(axes), 2),
        "tied": [
            {"param_a": axes[a].name, "param_b": axes[b].name, "strength": min(tied[a, b], 1.0)}
            for a, b in sorted(tied, key=lambda pair: -tied[pair])
        ],
        "skipped": ["pairs"] if pairs and not with_pairs and data.status != "running" else [],
    }


def _allowing_for_order(
    claims: Claims, verdicts_of: Callable[[Evidence], list[Verdict]]
) -> list[Verdict]:
    """No verdict may rest on the order of the runs alone."""
    evidence, drift, usable = claims.evidence, claims.drift, claims.evidence.usable
    verdicts = verdicts_of(evidence)
    if not claims.timeline.usable:
        return verdicts
    places = claims.timeline.row_place
    if drift.detected and drift.confounded:  # the axes explain nothing that the order does not
        return [one if one.moves == "failures" else Verdict("unknown") for one in verdicts]
    if drift.detected:
        trend = np.exp(claims.data.objective.sign * (drift.slope or 0) * places)
        verdicts = verdicts_of(dataclasses.replace(evidence, values=evidence.values * trend))
    for index, axis in enumerate(evidence.axes if claims.back_to_back else ()):
        if verdicts[index].moves in ("mean", "best") and order_may_explain(
            axis.codes[usable], evidence.values[usable], places[usable]
        ):
            verdicts[index] = Verdict("unknown")
    return verdicts


def _is_exact(evidence: Evidence, factors: Sequence[Factor]) -> bool:
    """A complete grid, with no value missing and none merged into a bin."""
    whole = (
        not axis.bins and factor.size == len(axis.levels)
        for axis, factor in zip(evidence.axes, factors, strict=True)
    )
    return all(whole) and variance.is_complete_grid(factors)


def _marginal(
    axis: Axis, share: float | None, verdict: Verdict, evidence: Evidence, sign: int
) -> Json:
    points = []
    for code, figures in _summaries(axis.codes, np.arange(len(axis.levels)), evidence, sign):
        edges = dict(zip(("lo", "hi"), axis.bins[code], strict=True)) if axis.bins else {}
        points.append({"value": axis.levels[code], **edges, **figures})
    return {
        "param": axis.name,
        "importance": share,
        "verdict": verdict.word,
        "moves": verdict.moves or None,
        "points": points,
    }


def heatmap_cells(a: Axis, b: Axis, evidence: Evidence, sign: int) -> list[Json]:
    """A cell for each combination that the round has measured or plans to."""
    width = len(b.levels)
    planned = (a.planned * width + b.planned)[(a.planned >= 0) & (b.planned >= 0)]
    return [
        {"value_a": a.levels[code // width], "value_b": b.levels[code % width], **figures}
        for code, figures in _summaries(a.codes * width + b.codes, planned, evidence, sign)
    ]


def _summaries(codes: Codes, also: Codes, evidence: Evidence, sign: int) -> list[tuple[int, Json]]:
    """The statistics of each code that occurs in `codes` or `also`."""
    grouped = pd.Series(evidence.values).groupby(codes)
    with np.errstate(over="ignore"):
        table = grouped.agg(["size", "count", "min", "mean", "max"])
    rows: dict[int, Any] = dict(zip(table.index.tolist(), table.to_numpy().tolist(), strict=True))
    summaries = []
    for code in sorted(rows.keys() | set(also.tolist())):
        size, count, low, mean, high = rows.get(code, (0, 0, None, None, None))
        if not count:
            low = mean = high = None
        elif not math.isfinite(mean):  # the sum overflowed
            mean = float((evidence.values[evidence.usable & (codes == code)] / count).sum())
        best, worst = (high, low) if sign > 0 else (low, high)
        counts = {"count": int(count), "excluded": int(size - count)}
        summaries.append((code, {**counts, "best": best, "mean": mean, "worst": worst}))
    return summaries
