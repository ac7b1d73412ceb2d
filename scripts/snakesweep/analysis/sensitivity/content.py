"""The content of sensitivity.json."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from snakesweep import limits
from snakesweep.analysis.claims import Claims
from snakesweep.analysis.sensitivity import variance
from snakesweep.analysis.sensitivity.axes import Axis, Floats
from snakesweep.analysis.sensitivity.drift import order_may_explain
from snakesweep.analysis.sensitivity.faults import fault_json
from snakesweep.analysis.sensitivity.marginals import heatmap_cells, marginal_points
from snakesweep.analysis.sensitivity.model import (
    Effect,
    RoundModel,
    can_be_fitted,
    model_of_objective,
)
from snakesweep.analysis.sensitivity.responses import gather_responses
from snakesweep.analysis.sensitivity.variance import Factor
from snakesweep.analysis.sensitivity.verdicts import FLAT_SHARE, Verdict, notable_pairs, verdict_of
from snakesweep.store.files import Json

#: Two axes are tied from this strength of association (Cramér's V) on, if it is so rare by chance.
_TIED, _TIED_CHANCE = 0.2, 0.01
_VERDICT_ORDER = ("matters", "interacts", "unknown", "flat")


class Sensitivity:
    def __init__(self, claims: Claims) -> None:
        self._claims, self._data, self._evidence = claims, claims.data, claims.observations
        axes, self._responses = self._evidence.axes, gather_responses(claims.data)
        with threadpool_limits(limits=1):  # the other cores are the user's
            self._model = model_of_objective(axes, self._responses.objective)
            self._faults = {
                kind: RoundModel(axes, response)
                for kind, response in self._responses.faults.items()
                if can_be_fitted(response)
            }
        usable = self._evidence.usable
        self._y = variance.centred(self._evidence.values[usable])
        #: Of the axes that are always active, over the rows with a result.
        self._factors = {a.name: Factor.of(a.codes[usable]) for a in axes if a.active.all()}
        self._is_grid = self._is_complete_grid()
        self._proven = {one["param"] for one in claims.changes or () if (one["low"] or 0) > 0}

    def to_json(self, *, with_pairs: bool) -> Json:
        data, evidence, model = self._data, self._evidence, self._model
        marginals = sorted(map(self._marginal, evidence.axes), key=_most_important_first)
        pairs = self._pairs([marginal["param"] for marginal in marginals])
        heatmaps = self._heatmaps(pairs) if with_pairs else []
        possible = math.comb(len(marginals), 2)
        is_cut_short = possible and not with_pairs and data.status != "running"
        return {
            "schema_version": 1,
            "sweep": data.round.name,
            "status": data.status,
            "objective": data.objective.name,
            "rows_analysed": int(evidence.usable.sum()),
            "rows_excluded": int((~evidence.usable).sum()),
            "rows_capped": int(evidence.capped.sum()),
            "exact": self._is_grid,
            "model": model and self._model_json(model),
            "marginals": marginals,
            "heatmaps": heatmaps,
            "heatmaps_truncated": len(heatmaps) < possible,
            "tied": self._ties(pairs),
            "skipped": ["pairs"] if is_cut_short else [],
        }

    def _model_json(self, model: RoundModel) -> Json:
        return {
            "predicts": model.predicts,
            "configs": len(model.rows),
            "scale": "log" if model.by_ratio else "linear",
            "pairs": [
                {"param_a": a, "param_b": b, "interaction": self._share(a, b)}
                for a, b in sorted(notable_pairs(model), key=model.share, reverse=True)
            ],
        }

    def _marginal(self, axis: Axis) -> Json:
        evidence, share = self._evidence, self._share(axis.name)
        verdict = self._verdict(axis, share)
        faults = (
            fault_json(kind, axis, model, self._responses.faults[kind])
            for kind, model in self._faults.items()
            if axis.name in model.parameters
        )
        marginal = {
            "param": axis.name,
            "importance": share,
            "verdict": verdict.word,
            "moves": verdict.moves or None,
            "points": marginal_points(axis, evidence, self._data.objective.sign),
            "effect": self._effect(axis) if verdict.moves == "mean" else None,
            "faults": [fault for fault in faults if fault["hit"]],
        }
        if not axis.active.all():
            marginal["active_rows"] = int((axis.active & evidence.usable).sum())
        return marginal

    def _share(self, *names: str) -> float | None:
        if self._is_grid:
            return variance.share_on_grid([self._factors[name] for name in names], self._y)
        if not (model := self._model):
            return None
        return max(model.share(term) for term in itertools.permutations(names))

    def _verdict(self, axis: Axis, share: float | None) -> Verdict:
        verdict = verdict_of(axis.name, self._model, self._faults, self._proven)
        has_gaps = len(np.unique(axis.codes[axis.active & self._evidence.usable])) < len(
            axis.levels
        )
        if verdict.word == "flat" and (has_gaps or (share or 0) >= FLAT_SHARE):
            return Verdict("unknown")  # some values gave no result, or a few extreme ones
        if verdict.moves not in ("failures", "best") and self._may_be_drift(axis, verdict):
            return Verdict("matters", "best") if axis.name in self._proven else Verdict("unknown")
        return verdict

    def _may_be_drift(self, axis: Axis, verdict: Verdict) -> bool:
        """Whether its values ran one after another, so that the machine could have the effect."""
        claims, rows = self._claims, self._evidence.usable & axis.active
        if claims.drift.detected and claims.drift.confounded:
            return True
        if not (verdict.moves and claims.back_to_back and claims.timeline.usable):
            return False
        places = claims.timeline.row_place[rows]
        return order_may_explain(axis.codes[rows], self._evidence.values[rows], places)

    def _effect(self, axis: Axis) -> list[Json]:
        """The objective's relative change from the baseline's value, or else from the average."""
        model = self._model
        effect = model and model.effect(axis.name)
        assert model and effect
        values: Sequence[object] = effect.values or [
            axis.levels[code] for code in effect.codes or ()
        ]
        contrasts = np.eye(len(values)) - self._baseline_weights(axis, effect)
        curve = contrasts @ effect.curve
        variances = np.einsum("ij,jk,ik->i", contrasts, effect.covariance, contrasts)
        doubt = model.reach * np.sqrt(np.maximum(variances, 0))
        figures = np.array([curve, curve - doubt, curve + doubt])
        if model.by_ratio:
            figures = np.expm1(np.minimum(figures, 700))
        return [
            {"value": value, "change": change, "low": low, "high": high}
            for value, (change, low, high) in zip(values, figures.T.tolist(), strict=True)
        ]

    def _baseline_weights(self, axis: Axis, effect: Effect) -> Floats:
        """For each value of the effect's grid, its part in the baseline's value."""
        units = np.eye(len(effect.curve))
        row = self._data.places.get(self._data.info.baseline or "")
        if row is None or not axis.active[row] or not self._evidence.usable[row]:
            return np.asarray(units.mean(axis=0))
        if effect.values is None or axis.numbers is None:
            return np.array([float(code == axis.codes[row]) for code in effect.codes or ()])
        return np.array([np.interp(axis.numbers[row], effect.values, unit) for unit in units])

    def _pairs(self, ranked: list[str]) -> list[tuple[Axis, Axis]]:
        """Those that can have a heatmap, the pairs of the most important axes first."""
        places = {name: place for place, name in enumerate(ranked[: limits.PAIRED_AXES])}
        axes = [axis for axis in self._evidence.axes if axis.name in places]
        pairs = [
            (a, b)
            for a, b in itertools.combinations(axes, 2)
            if len(a.levels) * len(b.levels) <= limits.HEATMAP_CELLS and (a.active & b.active).any()
        ]
        return sorted(pairs, key=lambda pair: sum(places[axis.name] for axis in pair))

    def _heatmaps(self, pairs: list[tuple[Axis, Axis]]) -> list[Json]:
        shares = [(self._share(a.name, b.name), a, b) for a, b in pairs]
        shares.sort(key=lambda one: -(one[0] or 0))
        return [
            {
                "param_a": a.name,
                "param_b": b.name,
                "interaction": share,
                "cells": heatmap_cells(a, b, self._evidence, self._data.objective.sign),
            }
            for share, a, b in shares[: limits.HEATMAPS]
        ]

    def _ties(self, pairs: list[tuple[Axis, Axis]]) -> list[Json]:
        ties: list[Json] = []
        for a, b in pairs:
            rows = self._evidence.usable & a.active & b.active
            strength, chance = variance.association(*(Factor.of(x.codes[rows]) for x in (a, b)))
            if strength >= _TIED and chance < _TIED_CHANCE:
                ties.append({"param_a": a.name, "param_b": b.name, "strength": min(strength, 1.0)})
        return sorted(ties, key=lambda tie: -tie["strength"])

    def _is_complete_grid(self) -> bool:
        """With no value missing, and none merged into a bin."""
        for axis in self._evidence.axes:
            factor = self._factors.get(axis.name)
            if axis.bins or not factor or factor.size < len(axis.levels):
                return False
        return variance.is_complete_grid(list(self._factors.values()))


def _most_important_first(marginal: Json) -> tuple[float, int]:
    return -(marginal["importance"] or 0), _VERDICT_ORDER.index(marginal["verdict"])
