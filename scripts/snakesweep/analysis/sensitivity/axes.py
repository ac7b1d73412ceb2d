"""The axes of a round: the parameters that vary, and each row's place on them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.config import as_text
from snakesweep.model.numbers import typed
from snakesweep.model.plan import Standing
from snakesweep.store.stored import RoundData

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
#: A number, text, whether a flag is present, or None for an option that is absent.
Level = int | float | str | bool | None

_MAX_LEVELS = 200
_MAX_BINS = 10


@dataclass(frozen=True)
class Axis:
    name: str
    levels: list[Level]
    #: For each row, its index in `levels`; -1 where the parameter is inactive.
    codes: Codes
    #: The same for configs that are only planned; -1 for none.
    planned: Codes
    #: For a binned axis, each level's lowest and highest value.
    bins: list[tuple[float, float]] | None = None
    #: For a binned axis, each row's own value; NaN where the parameter is inactive.
    numbers: Floats | None = None

    @property
    def numeric(self) -> bool:
        return all(map(_is_number, self.levels))

    @property
    def active(self) -> NDArray[np.bool_]:
        return self.codes >= 0

    def labels(self) -> list[str]:
        if self.bins:
            return [f"{low:.4g} to {high:.4g}" for low, high in self.bins]
        return [label(level) for level in self.levels]


@dataclass(frozen=True)
class Observations:
    """A round's rows as arrays, in the order of `RoundData.rows`."""

    axes: list[Axis]
    #: The objective; NaN where a row is excluded.
    values: Floats
    capped: NDArray[np.bool_]
    #: Whether a row ran well at a cheap level of fidelity, and was left there.
    cheap: NDArray[np.bool_]

    @property
    def usable(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)


def label(level: Level) -> str:
    if level is None or isinstance(level, bool):
        return "present" if level else "absent"
    return str(level) if level != "" else "(empty)"


def gather_observations(data: RoundData) -> Observations:
    rows = list(data.rows.values())
    generated = [params for row in rows if (params := data.configs[row.id].params) is not None]
    axes = (
        _axis(name, column, len(rows), any(name not in params for params in generated))
        for name, column in data.parameters.items()
    )
    return Observations(
        axes=[axis for axis in axes if axis],
        values=np.array([row.estimate for row in rows], dtype=float),
        capped=np.array([row.standing is Standing.CAPPED for row in rows], dtype=bool),
        cheap=np.array([bool(row.level) and not row.failed for row in rows], dtype=bool),
    )


def _axis(name: str, column: list[Any], rows: int, is_conditional: bool) -> Axis | None:
    """In a hand-written table, an absent option is a level. An inactive parameter is none."""
    raw = set(column)
    if len(raw) > _MAX_LEVELS:
        raw = set(column[:rows])
    if is_conditional:
        raw.discard(None)
    is_flag = raw <= {True, None}
    meaning = {text: bool(text) if is_flag else _level(text) for text in raw}
    levels = sorted(set(meaning.values()), key=_order)
    if len(levels) < 2:
        return None
    place = {level: index for index, level in enumerate(levels)}
    code = {text: place[level] for text, level in meaning.items()}
    codes = np.array([code.get(text, -1) for text in column], dtype=np.intp)
    axis = Axis(name, levels, codes[:rows], codes[rows:])
    counts = np.unique(axis.codes[axis.active], return_counts=True)[1]
    # A search comes back to a few values, such as a range's ends, and tries the others once.
    is_scattered = (counts == 1).sum() > max(_MAX_BINS, 0.6 * len(counts))
    if axis.numeric and (
        is_scattered or len(counts) > min(_MAX_LEVELS, max(8, 0.6 * counts.sum()))
    ):
        return _binned(axis)
    return axis


def _level(text: Any) -> Level:
    if text is None:
        return None
    return "present" if text is True else typed(as_text(text))


def _is_number(level: Level) -> bool:
    return isinstance(level, int | float) and not isinstance(level, bool)


def _order(level: Level) -> tuple[int, Any]:
    if isinstance(level, str):
        return (2, (float(level), level)) if level.isdecimal() else (3, level)
    return (0, 0) if level is None else (1, level)


def _binned(axis: Axis) -> Axis:
    """Bins of about equal counts. A bin's level is the median of its values."""
    numbers = np.array(axis.levels, dtype=float)[axis.codes[axis.active]]
    count, ordered = min(_MAX_BINS, round(math.sqrt(len(numbers)))), np.sort(numbers)
    shares = np.searchsorted(ordered, numbers) * count // len(numbers)
    codes = np.unique(shares, return_inverse=True)[1]
    groups = np.split(ordered, np.cumsum(np.bincount(codes))[:-1])
    bins = [(float(group[0]), float(group[-1])) for group in groups]
    levels: list[Level] = [float(np.median(group)) for group in groups]
    everywhere = np.full(len(axis.codes), -1)
    everywhere[axis.active] = codes
    own = np.full(len(axis.codes), np.nan)
    own[axis.active] = numbers
    return Axis(axis.name, levels, everywhere, np.full(len(axis.planned), -1), bins, own)
