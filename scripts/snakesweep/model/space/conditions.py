"""Which parameters are active at a point: the `when` of each, taken in a workable order."""

import graphlib
import math
from collections.abc import Callable, Sequence

import numpy as np

from snakesweep.errors import SweepError
from snakesweep.model.space.constraint import Constraint
from snakesweep.model.space.evaluation import Mask
from snakesweep.model.space.parameter import INACTIVE, Floats, Parameter


class Conditions:
    """Parameters are named by their axis, which is their column among the points."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._parameters = parameters
        self._axes = {parameter.name: axis for axis, parameter in enumerate(parameters)}
        self.by_axis = {
            axis: Constraint(parameter.when, parameters, condition_of=parameter.name)
            for axis, parameter in enumerate(parameters)
            if parameter.when
        }
        graph = {
            parameter.name: self.by_axis[axis].names if parameter.when else []
            for axis, parameter in enumerate(parameters)
        }
        try:
            #: Each comes after those that its condition names.
            self._order = [self._axes[n] for n in graphlib.TopologicalSorter(graph).static_order()]
        except graphlib.CycleError as error:
            raise SweepError(
                f"the conditions form a cycle: {' depends on '.join(reversed(error.args[1]))}. "
                "Remove the 'when' of one of them."
            ) from error
        self._parents = {self._axes[name] for names in graph.values() for name in names}

    def __bool__(self) -> bool:
        return bool(self.by_axis)

    def applied(self, points: Floats, draw: Callable[[int], Floats] | None = None) -> Floats:
        """With inactive codes taken out. `draw` gives an axis's codes for those that lack one."""
        points = points.copy()
        for axis in (axis for axis in self._order if axis in self.by_axis):
            codes = points[:, axis]
            codes = np.where(codes == INACTIVE, draw(axis), codes) if draw else codes
            points[:, axis] = np.where(self._is_active(axis, points), codes, INACTIVE)
        return points

    def count(self, most: int) -> float | None:
        """The number of distinct points. None if finding it means listing over `most`."""
        points = self.listing(most, [axis for axis in self._order if axis in self._parents])
        if points is None:
            return None
        counts = np.ones(len(points))
        with np.errstate(over="ignore"):
            for axis in set(self._order) - self._parents:
                counts *= np.where(self._is_active(axis, points), self._parameters[axis].size, 1.0)
        return float(counts.sum())

    def listing(self, most: float = math.inf, axes: Sequence[int] | None = None) -> Floats | None:
        """Every distinct point, or just their codes on `axes`. None if there are over `most`."""
        points = np.full((1, len(self._parameters)), INACTIVE)
        for axis in self._order if axes is None else axes:
            active, size = self._is_active(axis, points), self._parameters[axis].size
            if not active.any():
                continue
            if size * active.sum() + (~active).sum() > most:
                return None
            grown = np.repeat(points[active], int(size), axis=0)
            grown[:, axis] = np.tile(np.arange(size), active.sum())
            points = np.concatenate([points[~active], grown])
        return points

    def _is_active(self, axis: int, points: Floats) -> Mask:
        if not (condition := self.by_axis.get(axis)) or not len(points):
            return np.ones(len(points), dtype=bool)
        return condition.holds({name: points[:, self._axes[name]] for name in condition.names})
