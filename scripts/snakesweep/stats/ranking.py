"""Ranking configs that have had different runs, each with the error of its place.

Instances differ far more than configs do. Each value is therefore taken as the sum of an effect of
its instance and one of its config, and configs are compared by the latter. A sweep on one input is
the case of a single instance.
"""

import math
from typing import NamedTuple

import numpy as np

from snakesweep.model.objective import Objective
from snakesweep.stats.two_way import Floats, Indices, TwoWay, favouring_leaders, with_guess

#: A new config is expected to be like this many before it.
_RECENT = 20
#: Past this typical gap between logarithms, a mean is decided by its few large values.
_ERRATIC = 0.25
#: Such values are compared by this power, which lies between their logarithm and themselves.
_POWER = 0.2
#: A mean owes most to its large instances, so a value's weight is this power of their size.
_SIZE_POWER = 0.75
#: A run that was stopped is taken to last this multiple of what it had.
PAST_BOUND = 1.2
_FARTHEST = 1e12


class Prior(NamedTuple):
    """What is expected of the first configs of a table, from other runs than those in it."""

    #: `Ranking.loss` times `Ranking.scale`, and the number of runs that this is worth.
    loss: Floats
    runs: Floats
    by_ratio: bool


def for_newcomers(prior: Prior, size: int) -> Prior:
    """Without a prior of its own, a new config would lead by one lucky run."""
    last = np.flatnonzero(prior.runs)[-_RECENT:]
    if not len(last):
        return prior
    known, new = last[-1] + 1, np.ones(size - last[-1] - 1)
    loss = np.r_[prior.loss[:known], np.median(prior.loss[last]) * new]
    return Prior(loss, np.r_[prior.runs[:known], np.median(prior.runs[last]) * new], prior.by_ratio)


def for_every_row(prior: Prior | None, by_ratio: bool, size: int) -> tuple[Floats, Floats] | None:
    """The prior's loss and runs for every row, if it is on this scale."""
    if prior is None or prior.by_ratio != by_ratio:
        return None
    loss, runs = np.zeros(size), np.zeros(size)
    loss[: len(prior.loss)], runs[: len(prior.runs)] = prior.loss, prior.runs
    return loss, runs


def with_prior(
    own: Floats,
    worth: Floats,
    scatter: float,
    prior: Prior | None,
    by_ratio: bool,
    scale: float,
    share: Floats | float,
) -> tuple[Floats, Floats]:
    """The loss, and the runs that the prior has added. It counts for less where it is refuted."""
    if not (expected := for_every_row(prior, by_ratio, len(own))):
        return own, np.zeros(len(own))
    gaps, runs = own - expected[0] / scale, expected[1] * share
    if not (is_known := np.isfinite(gaps) & (runs > 0)).any():
        return own, np.zeros(len(own))
    gaps = np.where(is_known, gaps - np.median(gaps[is_known]), 0)
    chance = 4 * scatter**2 * (1 / np.maximum(worth, 1) + 1 / np.maximum(runs, 1e-300))
    runs = np.where(is_known, runs * np.minimum(chance / (gaps**2 + 1e-300), 1), 0)
    return own - gaps * runs / (np.maximum(worth, 1) + runs), runs


class Ranking(NamedTuple):
    """The arrays have an entry for each config, in the order of `Table.ids`."""

    #: Smaller is better, and a difference is roughly a share. Infinite with no value.
    loss: Floats
    #: How far further runs may move that.
    error: Floats
    #: The loss by the config's own runs alone, and how many runs of equal weight those are worth.
    own: Floats
    worth: Floats
    #: Its instances, and how many of those have only a bound.
    met: Indices
    bounds: Indices
    #: Of one value, in the units of `loss`, and its degrees of freedom.
    scatter: float
    freedom: float
    #: Whether `loss` is a logarithm. If not, it is in units of `scale`.
    by_ratio: bool
    scale: float = 1.0
    #: On instances: the number of the only one that it has met, or else -1.
    sole: Indices | None = None

    @property
    def is_erratic(self) -> bool:
        return not self.by_ratio and self.freedom > 0


class Table:
    """A value for each config and instance. `instances` is how many there are in all."""

    def __init__(self, objective: Objective, instances: int) -> None:
        self._objective, self._total = objective, instances
        self.ids: dict[str, int] = {}
        self._columns: dict[str, int] = {}
        self._places: dict[tuple[int, int], int] = {}
        #: Config, instance, value, runs (0 once removed), their deviation, and whether a bound.
        self._cells = np.empty((64, 6))

    def __len__(self) -> int:
        return len(self._places)

    def put(
        self,
        config_id: str,
        instance: str,
        value: float,
        runs: int = 1,
        deviation: float = 0.0,
        *,
        is_bound: bool = False,
    ) -> None:
        row = self.ids.setdefault(config_id, len(self.ids))
        column = self._columns.setdefault(instance, len(self._columns))
        place = self._places.setdefault((row, column), len(self._places))
        if place == len(self._cells):
            self._cells = np.concatenate([self._cells, np.empty_like(self._cells)])
        self._cells[place] = row, column, value, runs, deviation, is_bound

    def remove(self, config_id: str) -> None:
        """It keeps its place in `ids`, with no value."""
        row, cells = self.ids.setdefault(config_id, len(self.ids)), self._cells[: len(self)]
        cells[cells[:, 0] == row, 3] = 0

    def fit(self, prior: Prior | None = None, *, repeats: bool = False) -> Ranking:
        """With `repeats`, instances can be run again, so that noise stays in doubt after all."""
        cells = self._cells[: len(self)]
        cells, size = cells[cells[:, 3] > 0], len(self.ids)
        rows = cells[:, 0].astype(np.intp)
        met = np.bincount(rows, minlength=size)
        bounds = np.bincount(rows[cells[:, 5] > 0], minlength=size)
        if not len(rows):
            nothing = np.full(size, np.inf)
            return Ranking(
                nothing,
                np.zeros(size),
                nothing,
                np.zeros(size),
                met,
                bounds,
                with_guess(0, 0),
                0,
                False,
            )
        with np.errstate(all="ignore"):
            if self._objective.aggregate:
                return self._across(cells, rows, met, bounds, prior, repeats)
            return self._single(cells, rows, met, bounds, prior)

    def _single(
        self, cells: Floats, rows: Indices, met: Indices, bounds: Indices, prior: Prior | None
    ) -> Ranking:
        sign, (values, runs, deviations) = self._objective.sign, cells[:, 2:5].T
        by_ratio = self._objective.uses_time and bool(values.min() > 0)
        best = values[np.argmax(sign * values)]
        scale = 1.0
        if not by_ratio:  # the size of the best; if that is 0, the gap to the next
            nearest = np.abs(values - best).min(initial=_FARTHEST, where=values != best)
            scale = float(abs(best) or nearest)
        y = -sign * (np.log(values) if by_ratio else np.clip(values / scale, -_FARTHEST, _FARTHEST))
        squares = np.minimum(deviations / (values if by_ratio else scale), _FARTHEST) ** 2 * (
            runs - 1
        )
        # Noise in a score often grows with it, and that near the best is what counts.
        weights = (
            np.ones(len(y))
            if by_ratio
            else favouring_leaders(y - y.min(), math.sqrt(squares[y.argmin()] / runs[y.argmin()]))
        )
        freedom = float((runs - 1).sum())
        scatter = with_guess(
            float(weights @ squares) * freedom / max(weights @ (runs - 1), 1e-300), freedom
        )
        own, worth, spread = np.full(len(met), np.inf), np.zeros(len(met)), np.zeros(len(met))
        own[rows], worth[rows], spread[rows] = (
            y,
            runs,
            np.sqrt((8 * scatter**2 + squares) / (7 + runs)),
        )
        loss, borrowed = with_prior(own, worth, scatter, prior, by_ratio, scale, 1.0)
        return Ranking(
            loss,
            spread / np.sqrt(np.maximum(worth + borrowed, 1)),
            own,
            worth,
            met,
            bounds,
            scatter,
            freedom,
            by_ratio,
            scale,
        )

    def _across(
        self,
        cells: Floats,
        rows: Indices,
        met: Indices,
        bounds: Indices,
        prior: Prior | None,
        repeats: bool,
    ) -> Ranking:
        kind, sign, size = self._objective.aggregate, self._objective.sign, len(met)
        columns, (values, runs, deviations) = cells[:, 1].astype(np.intp), cells[:, 2:5].T
        prior = prior and for_newcomers(prior, size)
        by_ratio = positive = bool(values.min() > 0)
        if positive:
            fit = TwoWay(
                rows,
                columns,
                -sign * np.log(values),
                met,
                for_every_row(prior, True, size),
                clip=True,
            )
            by_ratio = kind == "geomean" or fit.typical_gap < _ERRATIC
        if by_ratio:
            usual, unit = np.exp(-sign * fit.by_column), values
            if kind == "mean":
                fit.favour((usual / usual.max()) ** _SIZE_POWER)
        else:
            power = _POWER if positive else 1.0
            sized = values / (np.abs(values).max() or 1.0)
            scale = power * float(np.abs(sized**power).mean()) or 1.0
            fit = TwoWay(
                rows,
                columns,
                -sign * sized**power / scale,
                met,
                for_every_row(prior, False, size),
                clip=False,
            )
            usual = np.bincount(columns, values / np.bincount(columns)[columns])[columns]
            unit = np.full(len(values), np.abs(usual).mean() or 1.0)
        # Each instance's share of the aggregate. Those that nobody has met are taken as average.
        each, known = 1 / np.bincount(columns)[columns], len(set(columns.tolist()))
        shares = np.abs(usual) if kind == "mean" and usual.any() else np.ones(len(values))
        shares = shares / (shares @ each) * known / self._total
        is_whole = met >= self._total
        unmet = np.where(is_whole, 0, np.maximum(1 - np.bincount(rows, shares, size), 0))
        squares = shares**2 @ each * self._total / known - np.bincount(rows, shares**2, size)
        unknown = np.where(
            is_whole, 0, unmet**2 / np.maximum(fit.worth, 1) + np.maximum(squares, 0)
        )
        variance = fit.scatter_by_row**2 * (unknown if kind != "worst" else ~is_whole)
        if repeats:
            freedom = (runs - 1).sum()
            noise = ((deviations / unit) ** 2 @ (runs - 1) + 2 * fit.scatter**2) / (freedom + 2)
            variance += noise * np.bincount(
                rows, (shares**2 if kind != "worst" else 1 / met[rows]) / runs, size
            )
        # The more a config has met, the more its plain aggregate is the answer itself.
        part = np.minimum(met / self._total, 1) if kind in ("mean", "geomean") else met > 0
        own = np.where(
            met > 0,
            part * self._plain_loss(rows, values, usual, size, by_ratio)
            + (1.0 - part) * fit.by_row,
            np.inf,
        )
        loss, borrowed = with_prior(own, fit.worth, fit.scatter, prior, by_ratio, 1.0, unmet)
        variance *= np.maximum(fit.worth, 1) / (np.maximum(fit.worth, 1) + borrowed)
        sole = np.full(size, -1)
        sole[rows] = np.where(met[rows] == 1, columns, -1)
        return Ranking(
            loss,
            np.sqrt(variance),
            own,
            fit.worth,
            met,
            bounds,
            fit.scatter,
            fit.freedom,
            by_ratio,
            sole=sole,
        )

    def _plain_loss(
        self, rows: Indices, values: Floats, usual: Floats, size: int, by_ratio: bool
    ) -> Floats:
        """Each config's aggregate against what is usual on the same instances."""
        kind, sign = self._objective.aggregate, self._objective.sign
        count = np.bincount(rows, minlength=size)
        if kind == "geomean" and by_ratio:
            return np.asarray(
                -sign * np.bincount(rows, np.log(values / usual), size) / np.maximum(count, 1)
            )
        if kind == "geomean":  # one zero makes it zero
            own, other = (
                np.exp(np.bincount(rows, np.log(np.abs(v)) / count[rows], size))
                for v in (values, usual)
            )
        elif kind == "mean":
            own, other = (np.bincount(rows, v / count[rows], size) for v in (values, usual))
        else:
            last = np.cumsum(count) - 1
            places = (
                (last - (count - 1) // 2, last - count // 2) if kind == "median" else (last, last)
            )
            ordered = (v[np.lexsort((-sign * v, rows))] for v in (values, usual))
            own, other = (
                sum(np.take(v, at, mode="clip") / 2 for at in places) + np.zeros(size)
                for v in ordered
            )
        gap = np.log(own / other) if by_ratio else (own - other) / (np.abs(usual).mean() or 1.0)
        return np.asarray(-sign * np.nan_to_num(gap))
