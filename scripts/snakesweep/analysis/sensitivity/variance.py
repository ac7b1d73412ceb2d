"""Shares of variance, and least squares on categorical factors."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.sensitivity.axes import Codes, Floats
from snakesweep.stats.distributions import chi2_tail

#: Below this share of the total, a sum of squares is rounding error.
NEGLIGIBLE = 1e-12


class Factor(NamedTuple):
    """Codes from 0 to `size` - 1, each of which occurs."""

    codes: Codes
    size: int

    @classmethod
    def of(cls, codes: Codes) -> "Factor":
        present = np.bincount(codes) > 0
        return cls((np.cumsum(present) - 1)[codes], int(present.sum()))

    def crossed(self, other: "Factor") -> "Factor":
        return Factor.of(self.codes * other.size + other.codes)

    def means(self, y: Floats) -> Floats:
        return np.bincount(self.codes, y, self.size) / np.bincount(self.codes)

    def explained(self, y: Floats) -> float:
        """The sum of squares between levels, for a centred `y`."""
        return float(np.bincount(self.codes) @ self.means(y) ** 2)

    def table(self, other: "Factor") -> Floats:
        counts = np.bincount(self.codes * other.size + other.codes, None, self.size * other.size)
        return counts.reshape(self.size, other.size).astype(float)


class Fit(NamedTuple):
    explained: float
    rank: int
    #: Each factor's effect per level.
    effects: list[Floats]


class LinearModel:
    """Additive effects of factors on a centred `y`. Any subset can be fitted at little cost."""

    def __init__(self, factors: Sequence[Factor], y: Floats) -> None:
        ends = list(itertools.accumulate((factor.size for factor in factors), initial=0))
        self._blocks = [slice(*pair) for pair in itertools.pairwise(ends)]
        self._gram = np.zeros((ends[-1], ends[-1]))
        for i, j in itertools.combinations_with_replacement(range(len(factors)), 2):
            table = factors[i].table(factors[j])
            self._gram[self._blocks[i], self._blocks[j]] = table
            self._gram[self._blocks[j], self._blocks[i]] = table.T
        self._sums = np.concatenate([np.bincount(f.codes, y, f.size) for f in factors])

    def fit(self, without: int | None = None) -> Fit:
        kept = np.ones(len(self._sums), dtype=bool)
        if without is not None:
            kept[self._blocks[without]] = False
        if not kept.any():
            return Fit(0.0, 1, [])
        sizes, vectors = np.linalg.eigh(self._gram[np.ix_(kept, kept)])
        solid = sizes > sizes[-1] * 1e-11
        weights = np.zeros(len(kept))
        weights[kept] = vectors[:, solid] @ (self._sums[kept] @ vectors[:, solid] / sizes[solid])
        effects = [weights[block] for block in self._blocks]
        return Fit(float(weights @ self._sums), int(solid.sum()), effects)


def centred(values: Floats) -> Floats:
    """Also scaled, so that squares can neither overflow nor vanish. Equal values give zeros."""
    if not len(values) or values.min() == values.max():
        return np.zeros(len(values))
    values = values / np.abs(values).max()
    return np.asarray(values - values.mean())


def is_complete_grid(factors: Sequence[Factor]) -> bool:
    """Whether every combination occurs, and equally often."""
    cells = math.prod(factor.size for factor in factors)
    if not factors or not cells or len(factors[0].codes) % cells:
        return False
    codes = np.ravel_multi_index(
        [f.codes for f in factors if f.size > 1] or [factors[0].codes],
        [f.size for f in factors if f.size > 1] or [1],
    )
    return not np.ptp(np.bincount(codes, minlength=cells))


def share_on_grid(factors: Sequence[Factor], y: Floats) -> float | None:
    """Eta squared of one factor; or of a pair, beyond that of each. For a complete grid."""
    total = float(y @ y)
    if not total:
        return None
    squares = sum(factor.explained(y) for factor in factors)
    if len(factors) == 2:
        squares = factors[0].crossed(factors[1]).explained(y) - squares
    return min(squares / total, 1.0) if squares / total > NEGLIGIBLE else 0.0


def association(a: Factor, b: Factor) -> tuple[float, float]:
    """Cramér's V, less what chance gives, and the probability of so much by chance."""
    if min(a.size, b.size) < 2:
        return 0.0, 1.0
    table = a.table(b)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi2, freedom = float(((table - expected) ** 2 / expected).sum()), (a.size - 1) * (b.size - 1)
    strength = math.sqrt(max(chi2 - freedom, 0) / table.sum() / (min(a.size, b.size) - 1))
    return strength, chi2_tail(chi2, freedom)
