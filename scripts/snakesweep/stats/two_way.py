"""Values as the sum of a row's effect and a column's: here, a config's and an instance's."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
#: The scatter that is assumed before any is seen, and how many values that guess is worth.
_GUESS, _GUESS_WEIGHT = 0.3, 0.5
#: A logarithm counts as no further from the usual than this many typical gaps.
_CLIP = 3.0


def with_guess(squares: float, freedom: float) -> float:
    """The scatter that these squared residuals show. The guess fades as they come in."""
    return math.sqrt(
        (_GUESS_WEIGHT * _GUESS**2 / (1 + freedom) + squares) / (_GUESS_WEIGHT + freedom)
    )


def favouring_leaders(behind: Floats, gap: float) -> Floats:
    """Weights that fall once a config is behind by several times the usual `gap`."""
    return 1 / (1 + (np.maximum(behind, 0) / max(4 * gap, 0.05)) ** 2)


class TwoWay:
    """Good rows set the columns' effects. `expected` has a guess at each row's, and its weight."""

    def __init__(
        self,
        rows: Indices,
        columns: Indices,
        y: Floats,
        count: Indices,
        expected: tuple[Floats, Floats] | None,
        clip: bool,
    ) -> None:
        size, divisor = len(count), np.maximum(count, 1)
        shared = np.bincount(columns)[columns] > 1
        alone = np.maximum(np.bincount(rows, shared, size), 1)
        #: How many values of equal weight each row's effect is worth.
        self.worth: Floats = count.astype(float)
        self._rows, self._shared = rows, shared
        # The first guess pairs each row with the one that has the most values.
        reference = np.full(columns.max() + 1, np.nan)
        is_reference = rows == count.argmax()
        reference[columns[is_reference]] = y[is_reference]
        gaps = y - reference[columns]
        paired = np.maximum(np.bincount(rows, ~np.isnan(gaps), size), 1)
        weights = np.ones(len(y))
        self.by_row = np.bincount(rows, np.nan_to_num(gaps), size) / paired
        for step in range(4):
            guessed = self.by_row
            if expected:  # so that a row with one value, too, says something of its column
                share, off = expected[1] / (expected[1] + divisor), self.by_row - expected[0]
                guessed = self.by_row - share * (off - share @ off / max(share.sum(), 1e-12))
            total = np.maximum(np.bincount(columns, weights), 1e-12)
            self.by_column = (np.bincount(columns, weights * (y - guessed[rows])) / total)[columns]
            rest = y - self.by_column - self.by_row[rows]
            # A value alone in its row or its column is fitted exactly, and shows no scatter.
            free = (1 - 1 / divisor[rows]) * (1 - weights / total[columns])
            gaps = np.sort(np.abs(rest[free > 0.2]) / np.sqrt(free[free > 0.2]))
            self.typical_gap = float(gaps[len(gaps) // 2]) if len(gaps) > 3 else 0.0
            if clip and step and self.typical_gap:
                reach = np.where(count[rows] > 1, _CLIP * self.typical_gap, np.inf)
                rest = np.clip(rest, -reach, reach)
            self._row_before, self._rest = self.by_row, rest
            self.by_row = self.by_row + np.bincount(rows, rest * shared, size) / alone
            behind = self.by_row - self.by_row[count == count.max()].min()
            weights = favouring_leaders(behind, self.typical_gap)[rows]
        squares = (y - self.by_column - self.by_row[rows]) ** 2
        self.freedom = float(weights @ free)
        self.scatter = with_guess(float(weights @ squares), self.freedom)
        own, own_freedom = np.bincount(rows, squares, size), np.bincount(rows, free, size)
        self.scatter_by_row = np.sqrt((8 * self.scatter**2 + own) / (8 + own_freedom))

    def favour(self, weights: Floats) -> None:
        """Let some values count for more in their row's effect."""
        rows, size = self._rows, len(self.by_row)
        weights = weights * self._shared
        total = np.maximum(np.bincount(rows, weights, size), 1e-300)
        self.by_row = self._row_before + np.bincount(rows, weights * self._rest, size) / total
        self.worth = total**2 / np.maximum(np.bincount(rows, weights**2, size), 1e-300)
