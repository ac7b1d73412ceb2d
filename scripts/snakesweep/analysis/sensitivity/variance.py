"""Shares of variance, and least squares on categorical factors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.sensitivity.axes import Codes, Floats
from snakesweep.stats.distributions import chi2_tail

#: Below this share of the total, a sum of squares is rounding error.
NEGLIGIBLE = 1e-12
#: As a share of the largest. Below it, levels cannot be told from those of other factors.
_LEAST_SINGULAR_VALUE = 1e-11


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


def fit_effects(factors: Sequence[Factor], y: Floats) -> Fit:
    """The factors' additive effects on a centred `y`, by least squares."""
    gram = np.block([[a.table(b) for b in factors] for a in factors])
    sums = np.concatenate([np.bincount(factor.codes, y, factor.size) for factor in factors])
    weights, _, rank, _ = np.linalg.lstsq(gram, sums, rcond=_LEAST_SINGULAR_VALUE)
    ends = np.cumsum([factor.size for factor in factors])
    return Fit(float(weights @ sums), int(rank), list(np.split(weights, ends[:-1])))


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
    varying = [factor for factor in factors if factor.size > 1] or factors[:1]
    codes = np.ravel_multi_index([f.codes for f in varying], [f.size for f in varying])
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
