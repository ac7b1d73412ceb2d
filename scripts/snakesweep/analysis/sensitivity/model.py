"""One model of a round: what each parameter does to a response, with all else allowed for.

    a run's value = its instance and level + the machine's drift + each parameter's effect
                    + what some pairs do together + its config's own quirk + noise

A config is one row of the fit, as its runs share its quirk.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from snakesweep.analysis.sensitivity.axes import Axis, Floats
from snakesweep.analysis.sensitivity.responses import Response
from snakesweep.analysis.sensitivity.selection import Selection, Term
from snakesweep.analysis.sensitivity.shapes import continuous_shape, shape_of
from snakesweep.stats.distributions import t_quantile
from snakesweep.stats.regression import Regression

#: The name under which the order of the runs competes with the parameters. No parameter has it.
_DRIFT = ""
#: Fewer configs show nothing; and of more, a sample of this size shows enough.
FEWEST_CONFIGS, _MOST_CONFIGS = 4, 10_000
#: Terms are chosen this many times. In between, instances and stopped runs are estimated again,
#: in so many steps.
_SELECTIONS, _STEPS = 2, 25
#: The variance of a config's quirk is at least this share of the noise's. So no config, however
#: often it ran, outweighs a crowd of others.
_LEAST_QUIRK = 0.1
#: The n-th column of a continuous parameter is expected to count for n to minus this power.
_SMOOTHNESS = 2


class Effect(NamedTuple):
    """On the model's scale, at each value of an even grid, against their average."""

    #: Of a continuous parameter; or else the codes of its levels that have results.
    values: list[float] | None
    codes: list[int] | None
    curve: Floats
    covariance: Floats

    @property
    def span(self) -> float:
        return float(np.ptp(self.curve))


class RoundModel:
    """With `by_ratio`, effects multiply: the response is taken by its logarithm."""

    def __init__(self, axes: Sequence[Axis], response: Response, *, by_ratio: bool = False) -> None:
        self.by_ratio = by_ratio
        self._runs = _Runs(response, by_ratio)
        rows = self.rows = self._runs.rows
        shapes = {axis.name: shape for axis in axes if (shape := shape_of(axis, rows))}
        if np.ptp(order := self._runs.order()):
            shapes[_DRIFT] = replace(continuous_shape(order), pair_width=0)
        self._selection = Selection(shapes, len(rows))
        y, weights = self._runs.by_config(None)
        for _ in range(_SELECTIONS - 1):
            y, weights = self._runs.by_config(self._selection.run(y, weights))
        self._fit = self._selection.run(y, weights)
        self._variance = float(np.cov(y, aweights=weights))
        self._coefficients, self._covariance = self._fit.coefficients(self._expected_sizes())
        #: Those that are shown to have an effect, alone or in a pair.
        self.parameters = [name for name in self._selection.widths if name != _DRIFT]
        self.pairs = list(self._selection.pairs)
        #: The number of standard errors in a 95% band.
        self.reach = t_quantile(0.975, max(len(rows) - self._fit.width, 1))

    @property
    def predicts(self) -> float:
        """The share of the variance between configs that it predicts for one that it never saw."""
        return max(1 - self._fit.error / self._variance, 0.0) if self.parameters else 0.0

    @property
    def misfit(self) -> float:
        """For a choice between scales: the error of a prediction, in the response's own units."""
        return self._fit.error * self._runs.unit**2 * (1 + self._fit.width / len(self.rows))

    def effect(self, name: str) -> Effect | None:
        """With the others averaged over their ranges. None if the rows say nothing of it."""
        if not (shape := self._selection.shapes.get(name)):
            return None
        if (name,) in self._fit.places:
            places = self._fit.places[name,]
            weights, covariance = (
                self._coefficients[places],
                self._covariance[np.ix_(places, places)],
            )
        else:
            weights, covariance = self._fit.coefficients_if_added(self._selection.columns((name,)))
        grid = shape.grid[:, : len(weights)]
        return Effect(shape.values, shape.codes, grid @ weights, grid @ covariance @ grid.T)

    def effect_by_row(self, name: str) -> Floats:
        """Of one of `parameters`, with its pairs, at each of `rows`."""
        terms = [term for term in self._fit.places if name in term]
        parts = (
            self._selection.columns(t) @ self._coefficients[self._fit.places[t]] for t in terms
        )
        return np.asarray(sum(parts))

    def acts_alone(self, name: str) -> bool:
        """Whether it has an effect of its own, beyond any pair that it is in."""
        term = (name,)
        if name not in self.parameters:
            return False
        return self._selection.is_shown(self._fit.gain_from_keeping([term]), term)

    def share(self, term: Term) -> float:
        """Of the variance over the whole space. All shares add up to at most 1."""
        return self._variances.get(term, 0.0) / self.total_variance

    def pair_span(self, pair: Term) -> float:
        return float(np.ptp(self._pair_table(pair)))

    @cached_property
    def total_variance(self) -> float:
        return sum(self._variances.values()) + self._fit.error or 1.0

    @cached_property
    def _variances(self) -> dict[Term, float]:
        shapes, found = self._selection.shapes, dict[Term, float]()
        for name in self.parameters:
            effect = self.effect(name)
            assert effect
            found[name,] = float(np.var(effect.curve)) * shapes[name].active
        for pair in self.pairs:
            active = min(shapes[name].active for name in pair)
            found[pair] = float(np.var(self._pair_table(pair))) * active
        return found

    def _expected_sizes(self) -> Floats:
        """Fine detail is expected to be small, so that a curve stays smooth between few rows."""
        sizes = np.ones(self._fit.width)
        for term, places in self._fit.places.items():
            if len(term) == 1 and self._selection.shapes[term[0]].values:
                sizes[places] = 1 / np.arange(1, len(places) + 1) ** _SMOOTHNESS
        return sizes

    def _pair_table(self, pair: Term) -> Floats:
        a, b = (self._selection.shapes[name] for name in pair)
        down, across = self._selection.pairs[pair]
        weights = self._coefficients[self._fit.places[pair]].reshape(down, across)
        return np.asarray(a.grid[:, :down] @ weights @ b.grid[:, :across].T)


def model_of_objective(axes: Sequence[Axis], response: Response) -> RoundModel | None:
    """Its effects add or multiply, whichever predicts better. None if there is nothing to fit."""
    if not can_be_fitted(response):
        return None
    values = response.values
    if len(np.unique(response.groups)) > 1 and values.min() >= 0:
        # Instances differ by factors. One that is solved in no time counts as the quickest other.
        positive = np.maximum(values, values[values > 0].min())
        if np.ptp(positive):
            return RoundModel(axes, response._replace(values=positive), by_ratio=True)
    scales = (True, False) if values.min() > 0 else (False,)
    models = [RoundModel(axes, response, by_ratio=by_ratio) for by_ratio in scales]
    return min(models, key=lambda model: model.misfit)


def can_be_fitted(response: Response) -> bool:
    values = response.values
    return len(np.unique(response.rows)) >= FEWEST_CONFIGS and values.min() < values.max()


class _Runs:
    """From runs to one value for each config. Either way, a difference is a relative change."""

    def __init__(self, response: Response, by_ratio: bool) -> None:
        rows = np.unique(response.rows)
        if len(rows) > _MOST_CONFIGS:
            rows = np.random.default_rng(0).choice(rows, _MOST_CONFIGS, replace=False)
            response = response.where(np.isin(response.rows, rows))
        self.rows, self._configs = np.unique(response.rows, return_inverse=True)
        self._groups = np.unique(response.groups, return_inverse=True)[1]
        self._counts = np.bincount(self._configs)
        self._is_bound, self._ended, sizes = response.is_bound, response.ended, abs(response.values)
        usual = np.sort(sizes)[len(sizes) // 2] or sizes.max()
        self._values = np.clip(response.values / usual, -1e30, 1e30)
        #: What a difference of 1 is, as a multiple of the usual value.
        self.unit = 1.0
        if by_ratio:
            self._values = np.log(response.values) - np.log(usual)
            self.unit = float(np.exp(self._values.mean()))

    def order(self) -> Floats:
        """When each config ran, from 0 to 1."""
        ranks = np.unique(self._ended, return_inverse=True)[1]
        firsts = np.full(len(self.rows), np.inf)
        np.minimum.at(firsts, self._configs, ranks)
        return np.asarray(firsts / max(ranks.max(), 1))

    def by_config(self, fit: Regression[Term] | None) -> tuple[Floats, Floats]:
        """Each config's mean without its instances' effects, and the weight of that mean."""
        configs, groups, counts = self._configs, self._groups, self._counts
        values, expected = self._values, np.zeros(len(counts))
        has_nuisance = groups.any() or self._is_bound.any()
        for _ in range(_STEPS if has_nuisance else 1):
            offsets = _means(values - expected[configs], groups)[groups]
            means = _means(values - offsets, configs)
            modelled = fit.fitted(means) if fit else np.zeros(len(counts))
            quirk, noise = self._spreads(values - offsets - means[configs], means - modelled)
            expected = modelled + (means - modelled) * quirk / (quirk + noise / counts)
            if self._is_bound.any():
                values = self._beyond_bounds(offsets + modelled[configs], (quirk + noise) ** 0.5)
        weights = 1 / (quirk + noise / counts)
        return means, weights / weights.mean()

    def _spreads(self, within: Floats, between: Floats) -> tuple[float, float]:
        """The variances of a config's quirk and of a run's noise."""
        repeats = len(within) - len(between)
        noise = float(within @ within) / repeats if repeats else 0.0
        quirk = float(np.mean(between**2 - noise / self._counts))
        return max(quirk, _LEAST_QUIRK * noise, 1e-24), noise

    def _beyond_bounds(self, expected: Floats, deviation: float) -> Floats:
        """A stopped run counts as the mean of the values above its bound that it might have had."""
        z = np.clip((self._values - expected) / deviation, -20, 1e6)
        beyond = expected + deviation * np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
        return np.asarray(np.where(self._is_bound, np.maximum(beyond, self._values), self._values))


def _means(values: Floats, codes: np.ndarray) -> Floats:
    return np.asarray(np.bincount(codes, values) / np.bincount(codes))
