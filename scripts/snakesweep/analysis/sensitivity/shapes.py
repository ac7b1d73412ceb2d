"""The shapes that a parameter's effect can take, from a straight line to one effect per value."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from snakesweep.analysis.sensitivity.axes import Axis, Floats

#: The numbers of columns that are tried for a numeric parameter: a line, a parabola, a cubic, and
#: then more and more bends.
_WIDTHS = (1, 2, 3, 5, 9, 17)
_DEGREE = 3
#: Up to this many values, each can have an effect of its own.
_MOST_VALUES = 64
#: In a pair, a parameter with up to this many values has all its columns. One with more has a
#: parabola if it is numeric, and otherwise none.
_VALUES_IN_PAIR, _CHOICES_IN_PAIR = 5, 12
#: The effect of a continuous parameter is given at this many evenly spaced values.
_SHOWN_VALUES = 21
#: On a range from -1 to 1, no bend lies further out.
_LAST_BEND = 0.98


@dataclass(frozen=True)
class Shape:
    """A parameter's columns, the plainest first. Each has a mean of 0 over `grid`."""

    #: For each row; zeros where the parameter is inactive.
    columns: Floats
    #: For each value of an even grid over its range: `values` if it is continuous, else `codes`.
    grid: Floats
    values: list[float] | None
    #: How many of the first columns make an effect; and how many go into a pair.
    widths: tuple[int, ...]
    pair_width: int
    #: The share of the rows in which it is active.
    active: float
    #: Unless it is continuous: the codes of the levels that make the grid, as rows have them.
    codes: list[int] | None = None


def shape_of(axis: Axis, rows: np.ndarray) -> Shape | None:
    """Over these rows of the round. None if they cannot show an effect of it."""
    codes = axis.codes[rows]
    is_active = codes >= 0
    seen = np.unique(codes[is_active])
    if (count := len(seen)) < 2:
        return None
    if axis.numbers is not None:
        return continuous_shape(axis.numbers[rows])
    if axis.numeric:
        places = np.linspace(-1, 1, count)
        grid = _bent_cubic(places, _by_halves(places[1:-1])[:_MOST_VALUES], min(count - 1, _DEGREE))
        grid = grid[:, : count - 1]
        widths = [width for width in _WIDTHS if width < count - 1] + [grid.shape[1]]
        pair_width = count - 1 if count <= _VALUES_IN_PAIR else 2
    elif count <= _MOST_VALUES:
        grid, widths = np.eye(count)[:, 1:], [count - 1]
        pair_width = count - 1 if count <= _CHOICES_IN_PAIR else 0
    else:
        return None
    grid = (grid - grid.mean(axis=0)) / grid.std(axis=0)
    columns = grid[np.searchsorted(seen, codes)] * is_active[:, None]
    return Shape(
        columns, grid, None, tuple(widths), pair_width, float(is_active.mean()), seen.tolist()
    )


def continuous_shape(numbers: Floats) -> Shape:
    """`numbers` are NaN where the parameter is inactive."""
    is_active = ~np.isnan(numbers)
    there, back = _scale_of(np.unique(numbers[is_active]))
    low, high = there(np.nanmin(numbers)), there(np.nanmax(numbers))
    places = np.nan_to_num(2 * (there(numbers) - low) / (high - low) - 1)
    even = np.linspace(-1, 1, _SHOWN_VALUES)
    # Every other bend lies where the rows are dense, as they are near a winner or at a cliff.
    shares = _by_halves(np.arange(1, 8) / 8)
    knots = np.column_stack([np.quantile(places[is_active], shares), 2 * shares - 1]).ravel()
    knots = np.clip(knots, -_LAST_BEND, _LAST_BEND)
    grid = _bent_cubic(even, knots, _DEGREE)
    middle, spread = grid.mean(axis=0), grid.std(axis=0)
    columns = (_bent_cubic(places, knots, _DEGREE) - middle) / spread * is_active[:, None]
    values = back(low + (even + 1) / 2 * (high - low)).tolist()
    return Shape(columns, (grid - middle) / spread, values, _WIDTHS, 2, float(is_active.mean()))


def products(a: Floats, b: Floats) -> Floats:
    """Row by row, each column of `a` times each of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def _bent_cubic(places: Floats, knots: Floats, degree: int) -> Floats:
    powers = np.polynomial.legendre.legvander(places, degree)[:, 1:]
    if degree < _DEGREE:
        return np.asarray(powers)
    outwards = np.where(knots < 0, -1, 1)
    return np.column_stack([powers, np.maximum(outwards * (places[:, None] - knots), 0)])


def _by_halves(ordered: Floats) -> Floats:
    """The middle one first, then the middles of the two halves, and so on."""
    depths = [-math.gcd(place, 1 << 20) for place in range(1, len(ordered) + 1)]
    return ordered[np.argsort(depths, kind="stable")]


def _scale_of(values: Floats) -> tuple[Callable[..., Floats], Callable[..., Floats]]:
    """The logarithm, if that spreads these sorted values more evenly; and its inverse."""

    def widest_gap(places: Floats) -> float:
        return float(np.diff(places).max() / np.ptp(places))

    if values[0] > 0 and widest_gap(np.log(values)) < widest_gap(values):
        return np.log, np.exp
    return np.asarray, np.asarray
