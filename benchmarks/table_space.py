"""A space whose points are the rows of a measured table."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from snakesweep.records.config import Config, Params
from snakesweep.records.numbers import parse_number
from snakesweep.space.parameter import Floats, Parameter
from snakesweep.space.space import Space


class TableSpace(Space):
    """`frame` has a column of text for each parameter. A planner sees no more than a `Space`."""

    def __init__(self, frame: pd.DataFrame, rep: int = 1) -> None:
        super().__init__(
            [Parameter(name, "choice", _levels(frame[name])) for name in frame.columns]
        )
        columns = [frame[p.name].map(p.values.index) for p in self.parameters]
        self._points, self._rep = np.column_stack(columns).astype(float), rep
        self._rows = {point.tobytes(): row for row, point in enumerate(self._points)}

    @property
    def listable(self) -> bool:
        return True

    def listing(self) -> Floats:
        return self._points

    def feasible(self, points: Floats) -> NDArray[np.bool_]:
        return np.array([point.tobytes() in self._rows for point in points], dtype=bool)

    def config(self, params: Params) -> Config:
        """The id is the row's number."""
        point = self.point(params)
        assert point is not None
        return Config(str(self._rows[point.tobytes()]), rep=self._rep, params=params)

    def distances(self, point: Floats) -> Floats:
        """From these codes to each row. A step along a numeric axis counts by its length."""
        gaps = np.abs(self._points - point)
        spans = [max(len(p.values) - 1, 1) if p.numbers is not None else 1 for p in self.parameters]
        return np.asarray(np.minimum(gaps / spans, 1).sum(axis=1))


def _levels(column: "pd.Series[str]") -> tuple[str, ...]:
    """Sorted, so that the order of the table's rows gives nothing away."""
    return tuple(sorted(set(column), key=lambda text: (parse_number(text) or 0, text)))
