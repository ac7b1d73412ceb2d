"""Comparing configs that have met different instances.

Instances differ far more than configs do. Each value is therefore taken as the sum of an effect of
its instance and one of its config, and configs are compared by the latter.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.records.objective import Objective
from snakesweep.statistics.summary import Summary, aggregate, best_of

Floats = NDArray[np.float64]

#: The scatter that is assumed before any is seen, and how many values that guess is worth.
_PRIOR_SCATTER, _PRIOR_WEIGHT = 0.3, 0.5
#: Past this typical gap between logarithms, a mean is decided by its few large values.
_ERRATIC = 0.25
#: Such values are compared by this power, which lies between their logarithm and themselves.
_POWER = 0.2
#: A mean owes most to its large instances, so a value's weight is this power of their size.
_SIZE_POWER = 0.75
#: A logarithm counts as no further from the usual than this many typical gaps.
_CLIP = 3.0


class Effects(NamedTuple):
    """The arrays have an entry for each config, in the order of `InstanceModel.ids`."""

    #: How much worse than a typical good config, roughly as a share; infinite with no value.
    loss: Floats
    #: How far the instances that it has not met may move that.
    error: Floats
    met: NDArray[np.intp]
    #: Of one value, in the units of `loss`, and its degrees of freedom.
    scatter: float
    freedom: float
    #: Whether `loss` is a logarithm.
    by_ratio: bool

    @property
    def is_erratic(self) -> bool:
        return not self.by_ratio and self.freedom > 0


class InstanceModel:
    def __init__(self, objective: Objective, instances: int) -> None:
        self._objective, self._total = objective, instances
        self.ids: dict[str, int] = {}
        self._columns: dict[str, int] = {}
        self._places: dict[tuple[int, int], int] = {}
        #: A row for each value: its config, its instance, itself, and 1 if it counts.
        self._cells = np.empty((256, 4))
        self._start = np.zeros(0)

    def __len__(self) -> int:
        return len(self._places)

    def put(self, config_id: str, instance: str, value: float) -> None:
        row = self.ids.setdefault(config_id, len(self.ids))
        column = self._columns.setdefault(instance, len(self._columns))
        place = self._places.setdefault((row, column), len(self._places))
        if place == len(self._cells):
            self._cells = np.concatenate([self._cells, np.empty_like(self._cells)])
        self._cells[place] = row, column, value, 1

    def remove(self, config_id: str) -> None:
        cells = self._cells[: len(self)]
        cells[cells[:, 0] == self.ids.get(config_id, -1), 3] = 0

    def fit(self) -> Effects:
        cells = self._cells[: len(self)]
        cells = cells[cells[:, 3] > 0]
        rows, columns = cells[:, 0].astype(np.intp), cells[:, 1].astype(np.intp)
        values, count = cells[:, 2], np.bincount(rows, minlength=len(self.ids))
        if not len(values):
            return Effects(
                np.full(len(count), np.inf), np.zeros(len(count)), count, _PRIOR_SCATTER, 0, False
            )
        kind, sign = self._objective.aggregate, self._objective.sign
        by_ratio = positive = bool(values.min() > 0)
        if positive:
            fit = _TwoWay(rows, columns, -sign * np.log(values), count, clip=True)
            by_ratio = kind == "geomean" or fit.typical_gap < _ERRATIC
        if by_ratio:
            usual = np.exp(-sign * fit.by_column)
            if kind == "mean":
                fit.favour((usual / usual.max()) ** _SIZE_POWER)
        else:
            power = _POWER if positive else 1.0
            sized = values / (np.abs(values).max() or 1.0)
            scale = power * float(np.abs(sized**power).mean()) or 1.0
            fit = _TwoWay(rows, columns, -sign * sized**power / scale, count, clip=False)
            usual = np.bincount(columns, values / np.bincount(columns)[columns])[columns]
        # The more instances a config has met, the more its plain aggregate is the answer itself.
        met = np.minimum(count / self._total, 1) if kind in ("mean", "geomean") else count > 0
        plain = self._plain_loss(rows, values, usual, len(count), by_ratio)
        loss = np.where(count > 0, met * plain + (1.0 - met) * fit.by_row, np.inf)
        unknown = np.maximum(1 - count / self._total, 0) / np.maximum(fit.worth, 1)
        error = fit.scatter_by_row * np.sqrt(unknown if kind != "worst" else unknown > 0)
        return Effects(loss, error, count, fit.scatter, fit.freedom, by_ratio)

    def _plain_loss(
        self, rows: NDArray[np.intp], values: Floats, usual: Floats, size: int, by_ratio: bool
    ) -> Floats:
        """Each config's aggregate against what is usual on the same instances."""
        kind, sign = self._objective.aggregate, self._objective.sign
        count = np.maximum(np.bincount(rows, minlength=size), 1)
        if kind == "geomean" and by_ratio:
            return np.asarray(-sign * np.bincount(rows, np.log(values / usual), size) / count)
        if kind in ("median", "worst"):
            groups = np.split(
                np.argsort(rows, kind="stable"), np.cumsum(np.bincount(rows, None, size))
            )
            own, other = (
                np.array([aggregate(kind, v[g].tolist() or [1.0], sign) for g in groups[:size]])
                for v in (values, usual)
            )
        else:
            own, other = (np.bincount(rows, v / count[rows], size) for v in (values, usual))
        with np.errstate(all="ignore"):
            gap = np.log(own / other) if by_ratio else (own - other) / (np.abs(usual).mean() or 1.0)
        return np.asarray(-sign * np.nan_to_num(gap))


class _TwoWay:
    """`y` as the sum of its row's and its column's effects. Good rows set the columns' effects."""

    def __init__(
        self,
        rows: NDArray[np.intp],
        columns: NDArray[np.intp],
        y: Floats,
        count: NDArray[np.intp],
        clip: bool,
    ) -> None:
        size, divisor = len(count), np.maximum(count, 1)
        shared = np.bincount(columns)[columns] > 1
        alone = np.bincount(rows, shared, size)
        #: How many values of equal weight each row's effect is worth.
        self.worth: Floats = count.astype(float)
        self._rows, self._shared = rows, shared
        # The first guess pairs each row with the one that has the most values.
        reference = np.full(columns.max() + 1, np.nan)
        is_reference = rows == count.argmax()
        reference[columns[is_reference]] = y[is_reference]
        gaps = y - reference[columns]
        paired = np.maximum(np.bincount(rows, ~np.isnan(gaps), size), 1)
        weights, self.by_row = (
            np.ones(len(y)),
            np.bincount(rows, np.nan_to_num(gaps), size) / paired,
        )
        for step in range(4):
            total = np.maximum(np.bincount(columns, weights), 1e-12)
            by_column = np.bincount(columns, weights * (y - self.by_row[rows])) / total
            self.by_column = by_column[columns]
            rest = y - self.by_column - self.by_row[rows]
            # A value alone in its row or its column is fitted exactly, and shows no scatter.
            free = (1 - 1 / divisor[rows]) * (1 - weights / total[columns])
            telling = free > 0.2
            gaps = np.abs(rest[telling]) / np.sqrt(free[telling])
            self.typical_gap = float(np.median(gaps)) if len(gaps) > 3 else 0.0
            if clip and step and self.typical_gap:
                rest = np.clip(rest, -_CLIP * self.typical_gap, _CLIP * self.typical_gap)
            self._row_before, self._rest = self.by_row, rest
            self.by_row = self.by_row + np.bincount(rows, rest * shared, size) / np.maximum(
                alone, 1
            )
            behind = self.by_row - self.by_row[count == count.max()].min()
            reach = max(4 * self.typical_gap, 0.05)
            weights = (1 / (1 + (np.maximum(behind, 0) / reach) ** 2))[rows]
        squares = (y - self.by_column - self.by_row[rows]) ** 2
        self.freedom = float((weights * free).sum())
        prior = _PRIOR_WEIGHT * _PRIOR_SCATTER**2 / (1 + self.freedom)
        self.scatter = math.sqrt(
            (prior + float(weights @ squares)) / (_PRIOR_WEIGHT + self.freedom)
        )
        own, own_freedom = np.bincount(rows, squares, size), np.bincount(rows, free, size)
        self.scatter_by_row = np.sqrt((8 * self.scatter**2 + own) / (8 + own_freedom))

    def favour(self, weights: Floats) -> None:
        """Let some values count for more in their row's effect."""
        rows, size = self._rows, len(self.by_row)
        weights = weights * self._shared
        total = np.maximum(np.bincount(rows, weights, size), 1e-300)
        self.by_row = self._row_before + np.bincount(rows, weights * self._rest, size) / total
        self.worth = total**2 / np.maximum(np.bincount(rows, weights**2, size), 1e-300)


def on_equal_terms(
    rows: Mapping[str, Summary], objective: Objective, instances: int
) -> dict[str, Summary]:
    """The rows, each with the estimate that it would have on the instances of the best."""
    known = [row for row in rows.values() if row.estimate is not None and row.instances]
    if not known:
        return dict(rows)
    best = best_of(known, objective) or max(known, key=lambda row: len(row.instances))
    level = len(best.instances)
    is_level = {row.id: len(row.instances) == level for row in known}
    others = [r for r in known if not (is_level[r.id] and (r.correct or level == instances))]
    if not others:
        return dict(rows)
    model = InstanceModel(objective, instances)
    for row in known:
        for instance, value in zip(row.instances, row.values, strict=True):
            model.put(row.id, instance, value)
    effects, adjusted = model.fit(), dict(rows)
    for row in others:
        if effects.by_ratio:
            behind = float(effects.loss[model.ids[row.id]] - effects.loss[model.ids[best.id]])
            estimate = (best.estimate or 0.0) * math.exp(min(-objective.sign * behind, 700))
        else:
            estimate = _scaled_to(best, row, objective)
        adjusted[row.id] = row._replace(estimate=estimate)
    return adjusted


def _scaled_to(best: Summary, row: Summary, objective: Objective) -> float:
    """By how much harder the best one found all its instances than those that the two share."""
    shared, own = set(row.instances), row.estimate or 0.0
    values = [v for name, v in zip(best.instances, best.values, strict=True) if name in shared]
    there = aggregate(objective.aggregate or "mean", values or best.values, objective.sign)
    everywhere = best.estimate or 0.0
    if min(own, there, everywhere) >= 0:
        return own * everywhere / there if there else own
    return own + everywhere - there
