"""A space whose points are the rows of a measured table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from snakesweep import Study
from snakesweep.model.config import as_text
from snakesweep.model.numbers import parse_number, typed
from snakesweep.model.space.parameter import Floats, Parameter
from snakesweep.model.space.space import Space


class TableSpace(Space):
    """`frame` has a column of text for each parameter. A planner sees no more than a `Space`."""

    def __init__(self, frame: pd.DataFrame) -> None:
        frame = frame.set_axis([f"p{axis}" for axis in range(frame.shape[1])], axis=1)
        frame = frame.replace("", "(empty)")
        super().__init__(
            [Parameter(name, "choice", _levels(frame[name])) for name in frame.columns]
        )
        columns = [frame[p.name].map(p.values.index) for p in self.parameters]
        self._points = np.column_stack(columns).astype(float)
        self._codes: dict[str, dict[object, int]] = {
            p.name: {as_text(v): code for code, v in enumerate(p.values)} for p in self.parameters
        }
        self._rows = {point.tobytes(): row for row, point in enumerate(self._points)}

    @property
    def listable(self) -> bool:
        return True

    def listing(self) -> Floats:
        return self._points

    def feasible(self, points: Floats) -> NDArray[np.bool_]:
        return np.array([point.tobytes() in self._rows for point in points], dtype=bool)

    def row(self, params: Mapping[str, object]) -> int:
        """`params` are a trial's."""
        codes = [self._codes[p.name][str(params[p.name])] for p in self.parameters]
        return self._rows[np.array(codes, dtype=float).tobytes()]

    def winner(self, study: Study) -> int | None:
        best = study.result.data.best()
        params = best and study.result.data.configs[best.id].params
        return self.row({n: typed(as_text(v)) for n, v in params.items()}) if params else None

    def distances(self, point: Floats) -> Floats:
        """From these codes to each row. A step along a numeric axis counts by its length."""
        gaps = np.abs(self._points - point)
        spans = [max(len(p.values) - 1, 1) if p.numbers is not None else 1 for p in self.parameters]
        return np.asarray(np.minimum(gaps / spans, 1).sum(axis=1))


def _levels(column: "pd.Series[str]") -> tuple[str, ...]:
    """Sorted, so that the order of the table's rows gives nothing away."""
    return tuple(sorted(set(column), key=lambda text: (parse_number(text) or 0, text)))
