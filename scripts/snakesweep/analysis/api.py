"""A round's analysis as DataFrames, for notebooks."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from snakesweep.analysis.claims import Claims
from snakesweep.analysis.leaderboard import Columns, leaderboard
from snakesweep.analysis.sensitivity.axes import Axis
from snakesweep.analysis.sensitivity.content import Sensitivity
from snakesweep.analysis.sensitivity.marginals import heatmap_cells
from snakesweep.analysis.winners import Winners
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.instance_order import are_numbers
from snakesweep.model.numbers import typed
from snakesweep.model.objective import objective_named
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData, load_round

_STATISTICS = ("best", "mean", "worst", "count", "excluded")


class Analysis:
    def __init__(
        self, data: RoundData, *, with_pairs: bool = True, claims: Claims | None = None
    ) -> None:
        self.data, self.claims = data, claims or Claims(data)
        self.evidence = self.claims.observations
        self._with_pairs = with_pairs

    @cached_property
    def json(self) -> Json:
        """The content of sensitivity.json."""
        return Sensitivity(self.claims).to_json(with_pairs=self._with_pairs)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row per config, best first. A parameter whose values are all numbers has numbers."""
        return _with_numbers(leaderboard(self.data), slice(1, 1 + len(self.data.parameters)))

    @cached_property
    def winners(self) -> pd.DataFrame:
        """A row per instance, under `per_instance`."""
        columns = Winners(self.data).columns()
        if are_numbers(columns["instance"]):
            columns["instance"] = [typed(name) for name in columns["instance"]]
        return _with_numbers(columns, slice(2, 2 + len(self.data.parameters)))

    @property
    def importance(self) -> pd.DataFrame:
        """A row per axis, the most important first."""
        columns = ["param", "importance", "verdict"]
        return pd.DataFrame(self.json["marginals"], columns=columns).set_index("param")

    @property
    def marginals(self) -> pd.DataFrame:
        """A row per axis and value."""
        points = [
            {"param": marginal["param"], **point}
            for marginal in self.json["marginals"]
            for point in marginal["points"]
        ]
        return pd.DataFrame(points, columns=["param", "value", "lo", "hi", *_STATISTICS])

    @property
    def effects(self) -> pd.DataFrame:
        """A row per value of each axis that acts: the modelled change, and its band."""
        points = [
            {"param": marginal["param"], **point}
            for marginal in self.json["marginals"]
            for point in marginal["effect"] or ()
        ]
        return pd.DataFrame(points, columns=["param", "value", "change", "low", "high"])

    @property
    def interactions(self) -> pd.DataFrame:
        """A row per pair, the strongest first."""
        return pd.DataFrame(self.json["heatmaps"], columns=["param_a", "param_b", "interaction"])

    def heatmap(self, a: str, b: str, statistic: str = "mean") -> pd.DataFrame:
        """The values of `a` down and those of `b` across; NaN where there is no evidence."""
        if statistic not in _STATISTICS:
            raise SweepError(f"no statistic '{statistic}'. {suggestion(statistic, _STATISTICS)}")
        cells = {(cell["value_a"], cell["value_b"]): cell[statistic] for cell in self.cells(a, b)}
        down, across = self.axis(a).levels, self.axis(b).levels
        return pd.DataFrame(
            [[cells.get((row, column)) for column in across] for row in down],
            index=pd.Index(down, name=a),
            columns=pd.Index(across, name=b),
            dtype=float,
        )

    def cells(self, a: str, b: str) -> list[Json]:
        """Any pair's cells, also of a pair that sensitivity.json leaves out."""
        if a == b:
            raise SweepError(f"'{a}' is named twice. A heatmap needs two different axes.")
        return heatmap_cells(self.axis(a), self.axis(b), self.evidence, self.data.objective.sign)

    def pair(self, a: str, b: str) -> Json:
        """One entry of `heatmaps`, in this order of axes."""
        listed = (h for h in self.json["heatmaps"] if {h["param_a"], h["param_b"]} == {a, b})
        share = next((heatmap["interaction"] for heatmap in listed), None)
        return {"param_a": a, "param_b": b, "interaction": share, "cells": self.cells(a, b)}

    def place_in_effect(self, marginal: Json, config_id: str | None) -> float | None:
        """Where a config's value lies among those of `effect`, as an index. None if it has none."""
        axis, row = self.axis(marginal["param"]), self.data.places.get(config_id or "")
        if row is None or not axis.active[row]:
            return None
        values = [point["value"] for point in marginal["effect"]]
        if axis.numbers is None:
            level = axis.levels[axis.codes[row]]
            return float(values.index(level)) if level in values else None
        return float(np.interp(axis.numbers[row], values, range(len(values))))

    def axis(self, name: str) -> Axis:
        axes = {axis.name: axis for axis in self.evidence.axes}
        if name not in axes:
            hint = suggestion(name, axes) if axes else "Nothing varies in it."
            raise SweepError(f"this round has no axis '{name}'. {hint}")
        return axes[name]


def _with_numbers(columns: Columns, parameters: slice) -> pd.DataFrame:
    for name in list(columns)[parameters]:
        values = {text: typed(text) if text else None for text in set(columns[name])}
        if {type(value) for value in values.values()} <= {int, float, type(None)}:
            columns[name] = [values[text] for text in columns[name]]
    return frame_of(columns)


def frame_of(columns: Columns) -> pd.DataFrame:
    unknown = [name for name, column in columns.items() if None in column]
    return pd.DataFrame(columns).astype(dict.fromkeys(unknown, float))


def analyse(round_path: str | Path, objective: str | None = None) -> Analysis:
    """Read a round, finished or not. The objective defaults to the round's own."""
    return Analysis(load_round(Path(round_path), objective_named(objective) if objective else None))
