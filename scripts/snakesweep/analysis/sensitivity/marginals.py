"""Marginals and heatmaps: the content of sensitivity.json."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from snakesweep import limits
from snakesweep.analysis.sensitivity import variance
from snakesweep.analysis.sensitivity.axes import Axis, Codes, Observations
from snakesweep.analysis.sensitivity.drift import order_may_explain
from snakesweep.analysis.sensitivity.survey import Survey
from snakesweep.analysis.sensitivity.variance import Factor
from snakesweep.analysis.sensitivity.verdicts import FLAT_SHARE, Verdict, judge
from snakesweep.store.files import Json

#: Two axes are tied from this strength of association (Cramér's V) on.
_TIED = 0.2


Pair = tuple[str, str]


def sensitivity(survey: Survey, *, with_pairs: bool = True) -> Json:
    data, evidence = survey.data, survey.observations
    axes, sign = {axis.name: axis for axis in evidence.axes}, data.objective.sign
    everywhere = np.ones(len(evidence.values), dtype=bool)
    masks = {rows.tobytes(): rows for rows in (everywhere, *(a.active for a in evidence.axes))}
    parts = [
        _Part(survey, rows, with_pairs)
        for rows in masks.values()
        if rows is everywhere or rows.any()
    ]
    marginals = {name: marginal for part in parts for name, marginal in part.marginals.items()}
    for name in axes.keys() - marginals.keys():  # active only in configs that have no row yet
        marginals[name] = _marginal(axes[name], None, Verdict("unknown"), evidence, sign)
    strengths = {pair: share for part in parts for pair, share in part.strengths.items()}
    tied = {pair: strength for part in parts for pair, strength in part.tied.items()}
    kept = sorted(strengths, key=lambda pair: -(strengths[pair] or 0))[: limits.HEATMAPS]
    has_pairs = any(part.possible_pairs for part in parts)
    return {
        "schema_version": 1,
        "sweep": data.round.name,
        "status": data.status,
        "objective": data.objective.name,
        "rows_analysed": int(evidence.usable.sum()),
        "rows_excluded": int((~evidence.usable).sum()),
        "rows_capped": int(evidence.capped.sum()),
        "exact": all(part.exact for part in parts),
        "marginals": sorted(
            (marginals[name] for name in axes), key=lambda m: -(m["importance"] or 0)
        ),
        "heatmaps": [
            {
                "param_a": a,
                "param_b": b,
                "interaction": strengths[a, b],
                "cells": heatmap_cells(axes[a], axes[b], evidence, sign),
            }
            for a, b in kept
        ],
        "heatmaps_truncated": len(kept) < sum(part.possible_pairs for part in parts),
        "tied": [
            {"param_a": a, "param_b": b, "strength": min(tied[a, b], 1.0)}
            for a, b in sorted(tied, key=lambda pair: -tied[pair])
        ],
        "skipped": ["pairs"] if has_pairs and not with_pairs and data.status != "running" else [],
    }


class _Part:
    """The analysis of some rows, for the axes that are active in just those.

    Axes that are active in further rows too are allowed for, and judged in their own part.
    """

    def __init__(self, survey: Survey, rows: NDArray[np.bool_], with_pairs: bool) -> None:
        whole, objective = survey.observations, survey.data.objective
        names = {axis.name for axis in whole.axes if (axis.active == rows).all()}
        evidence = whole.where(rows)
        varying = [a for a in evidence.axes if a.name in names or len(set(a.codes.tolist())) > 1]
        evidence = dataclasses.replace(evidence, axes=varying)
        axes, usable = evidence.axes, evidence.usable
        own = {index for index, axis in enumerate(axes) if axis.name in names}
        y = variance.centred(evidence.values[usable])
        factors = [Factor.of(axis.codes[usable]) for axis in axes]
        self.exact = exact = _is_exact(evidence, factors)
        shares = [variance.importance(factor, y, exact) for factor in factors]
        ranked = sorted(range(len(axes)), key=lambda index: -(shares[index] or 0))
        pairs = [
            (a, b)
            for a, b in itertools.combinations(sorted(ranked[: limits.PAIRED_AXES]), 2)
            if {a, b} & own and len(axes[a].levels) * len(axes[b].levels) <= limits.HEATMAP_CELLS
        ]
        ties = {pair: variance.association(factors[pair[0]], factors[pair[1]]) for pair in pairs}
        tied = {pair: tie[0] for pair, tie in ties.items() if tie[0] >= _TIED and tie[1] < 0.01}
        tied_axes, examined = set(itertools.chain(*tied)), pairs if with_pairs else None
        verdicts = _allowing_for_order(
            survey,
            evidence,
            rows,
            lambda shown: judge(shown, factors, objective, examined, tied_axes, exact),
        )
        # A share that a few extreme values make up does not go with `flat`.
        verdicts = [
            Verdict("unknown") if one.word == "flat" and (share or 0) >= FLAT_SHARE else one
            for one, share in zip(verdicts, shares, strict=True)
        ]
        paired = [factors[index] for index in ranked[: limits.PAIRED_AXES]]
        rest = variance.unexplained(paired, y) if examined and len(y) else (y, 0)
        self.possible_pairs = math.comb(len(axes), 2) - math.comb(len(axes) - len(own), 2)
        self.tied: dict[Pair, float] = {(axes[a].name, axes[b].name): tied[a, b] for a, b in tied}
        self.strengths: dict[Pair, float | None] = {
            (axes[a].name, axes[b].name): (
                variance.interaction(factors[a], factors[b], y, exact, rest) if len(y) else None
            )
            for a, b in examined or ()
        }
        self.marginals = {
            axes[i].name: _marginal(axes[i], shares[i], verdicts[i], evidence, objective.sign)
            | ({} if rows.all() else {"active_rows": len(y)})
            for i in own
        }


def _allowing_for_order(
    survey: Survey,
    evidence: Observations,
    rows: NDArray[np.bool_],
    verdicts_of: Callable[[Observations], list[Verdict]],
) -> list[Verdict]:
    """No verdict may rest on the order of the runs alone. `evidence` is that of `rows`."""
    drift, usable = survey.drift, evidence.usable
    verdicts = verdicts_of(evidence)
    if not survey.timeline.usable:
        return verdicts
    places = survey.timeline.row_place[rows]
    if drift.detected and drift.confounded:  # the axes explain nothing that the order does not
        return [one if one.moves == "failures" else Verdict("unknown") for one in verdicts]
    if drift.detected:
        trend = np.exp(survey.data.objective.sign * (drift.slope or 0) * places)
        verdicts = verdicts_of(dataclasses.replace(evidence, values=evidence.values * trend))
    for index, axis in enumerate(evidence.axes if survey.back_to_back else ()):
        if verdicts[index].moves in ("mean", "best") and order_may_explain(
            axis.codes[usable], evidence.values[usable], places[usable]
        ):
            verdicts[index] = Verdict("unknown")
    return verdicts


def _is_exact(evidence: Observations, factors: Sequence[Factor]) -> bool:
    """A complete grid, with no value missing and none merged into a bin."""
    whole = (
        not axis.bins and factor.size == len(axis.levels)
        for axis, factor in zip(evidence.axes, factors, strict=True)
    )
    return all(whole) and variance.is_complete_grid(factors)


def _marginal(
    axis: Axis, share: float | None, verdict: Verdict, evidence: Observations, sign: int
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
    summaries = []
    for code in sorted((rows.keys() | set(also.tolist())) - {-1}):
        size, count, low, mean, high = rows.get(code, (0, 0, None, None, None))
        if not count:
            low = mean = high = None
        elif not math.isfinite(mean):  # the sum overflowed
            mean = float((evidence.values[evidence.usable & (codes == code)] / count).sum())
        best, worst = (high, low) if sign > 0 else (low, high)
        counts = {"count": int(count), "excluded": int(size - count)}
        summaries.append((code, {**counts, "best": best, "mean": mean, "worst": worst}))
    return summaries
