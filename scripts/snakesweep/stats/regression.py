"""Weighted least squares, judged by how well it predicts each row from all the others."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from snakesweep.stats.distributions import f_tail

Floats = NDArray[np.float64]
Term = TypeVar("Term", bound=Hashable)

#: A tiny penalty on each coefficient, so that columns which stand in for each other do no harm.
_RIDGE = 1e-9
#: From this leverage on, a row has a coefficient to itself, and the others cannot predict it.
_ALONE = 0.999
#: An error below this share of the variance is rounding.
_ROUNDING = 1e-7


class Improvement(NamedTuple):
    """What some columns add to a model."""

    #: By how much the squared errors on rows that were left out fall, in all.
    size: float = 0.0
    #: The same in standard errors, which is large only if many rows agree.
    sureness: float = 0.0
    #: The chance that columns with no effect would fit the rows so well: an F test.
    chance: float = 1.0


class _Errors(NamedTuple):
    residuals: Floats
    leverages: Floats

    @property
    def left_out(self) -> Floats:
        return self.residuals / np.maximum(1 - self.leverages, 1 - _ALONE)


class Regression(Generic[Term]):
    """`y` on a constant and on the columns of each term. `weights` have a mean of 1."""

    def __init__(self, terms: Mapping[Term, Floats], y: Floats, weights: Floats) -> None:
        self._roots, self._ridge = np.sqrt(weights), _RIDGE * len(y)
        self._mean = float(np.average(y, weights=weights))
        self._y = (y - self._mean) * self._roots
        self._x = np.column_stack([np.ones(len(y)), *terms.values()]) * self._roots[:, None]
        self.width: int = self._x.shape[1]
        ends = np.cumsum([1, *(columns.shape[1] for columns in terms.values())])
        self.places = {term: np.arange(ends[n], ends[n + 1]) for n, term in enumerate(terms)}
        self._gram = self._x.T @ self._x
        # A plain inverse would lose its small entries where columns stand in for each other.
        sizes, vectors = np.linalg.eigh(self._gram)
        self._inverse = (vectors / (np.maximum(sizes, 0) + self._ridge)) @ vectors.T
        self._solver = self._x @ self._inverse
        residuals = self._y - self._x @ (self._y @ self._solver)
        self._errors = _Errors(residuals, np.einsum("ij,ij->i", self._solver, self._x))
        self._rounding = _ROUNDING * float(np.mean(self._y**2))
        #: The variance of the error on a row that was left out.
        self.error = self._left_out_variance(self._errors)

    def fitted(self, y: Floats) -> Floats:
        """What the same terms would make of other values."""
        return np.asarray(self._x @ ((y * self._roots) @ self._solver) / self._roots)

    def gain_from_adding(self, columns: Floats) -> Improvement:
        added = self._new_directions(columns)
        return self._improvement(self._errors, self._moved(added, 1), added)

    def gain_from_keeping(self, terms: Iterable[Term]) -> Improvement:
        places = np.concatenate([self.places[term] for term in terms])
        own = _whitened(self._solver[:, places], self._inverse[np.ix_(places, places)])
        return self._improvement(self._moved(own, -1), self._errors, own)

    def coefficients(self, sizes: Floats) -> tuple[Floats, Floats]:
        """With their covariance. Where the rows leave one open, it is as `sizes` leads to expect.

        Those are shares of the range of `y`.
        """
        precision = self._gram + np.diag(self._prior_precision / sizes**2)
        inverse = np.linalg.inv(precision)
        return inverse @ (self._y @ self._x), self.error * inverse

    def coefficients_if_added(self, columns: Floats) -> tuple[Floats, Floats]:
        """The same for some columns that are no term of the model."""
        new = self._unexplained(columns)
        inverse = np.linalg.inv(new.T @ new + self._prior_precision * np.eye(new.shape[1]))
        return inverse @ (self._y @ new), self.error * inverse

    @property
    def weighted_residuals(self) -> Floats:
        return np.asarray(self._errors.residuals * self._roots)

    @property
    def _prior_precision(self) -> float:
        reach = float(np.ptp(self._y / self._roots)) or 1.0
        return max(self.error / reach**2, self._ridge)

    def _unexplained(self, columns: Floats) -> Floats:
        weighted = columns * self._roots[:, None]
        return np.asarray(weighted - self._solver @ (self._x.T @ weighted))

    def _new_directions(self, columns: Floats) -> Floats:
        new = self._unexplained(columns)
        return _whitened(new, new.T @ new + self._ridge * np.eye(new.shape[1]))

    def _moved(self, directions: Floats, sign: int) -> _Errors:
        """The errors with these orthonormal directions put into the model, or taken out."""
        residuals, leverages = self._errors
        return _Errors(
            residuals - sign * directions @ (self._y @ directions),
            leverages + sign * np.einsum("ij,ij->i", directions, directions),
        )

    def _improvement(self, without: _Errors, within: _Errors, directions: Floats) -> Improvement:
        freedom = round(float(np.sum(directions**2)))
        left = round(len(self._y) - float(within.leverages.sum()))
        gains = np.where(within.leverages < _ALONE, without.left_out**2 - within.left_out**2, 0)
        if freedom < 1 or left < 1 or gains.mean() <= self._rounding:
            return Improvement()
        standard_error = float(gains.std() * np.sqrt(len(gains))) + self._rounding
        explained = float(np.sum((self._y @ directions) ** 2))
        ratio = explained / freedom / self._left_out_variance(within)
        size = float(gains.sum())
        return Improvement(size, size / standard_error, f_tail(ratio, freedom, left))

    def _left_out_variance(self, errors: _Errors) -> float:
        predicted = errors.left_out[errors.leverages < _ALONE]
        squares = predicted**2 if len(predicted) else self._y**2
        return max(float(np.mean(squares)), self._rounding)


def _whitened(columns: Floats, gram: Floats) -> Floats:
    """`columns` times the inverse root of `gram`."""
    sizes, vectors = np.linalg.eigh(gram)
    solid = sizes > 0
    return np.asarray(columns @ (vectors[:, solid] / np.sqrt(sizes[solid])))
