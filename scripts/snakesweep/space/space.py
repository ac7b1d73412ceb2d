"""Parameters and constraints together."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.records.config import Params
from snakesweep.space.constraint import Constraint
from snakesweep.space.parameter import Floats, Parameter

#: A space up to this size is listed; a larger one is only ever sampled.
LISTABLE = 200_000


class Space:
    def __init__(self, parameters: Sequence[Parameter], constraints: Sequence[str] = ()) -> None:
        if not 0 < len(parameters) <= limits.PARAMETERS:
            raise SweepError(
                f"the space has {len(parameters)} parameters. Give it 1 to {limits.PARAMETERS}."
            )
        self.parameters = tuple(parameters)
        self.names = [parameter.name for parameter in parameters]
        self.constraints = [Constraint(text, parameters) for text in constraints]
        for constraint in self.constraints:
            constraint.check_values()

    @property
    def size(self) -> float:
        """Points before constraints."""
        return math.prod(float(parameter.size) for parameter in self.parameters)

    @property
    def listable(self) -> bool:
        return self.size <= LISTABLE

    def on_grid(self) -> "Space":
        grid = Space([parameter.on_grid() for parameter in self.parameters])
        # Not checked again: a constraint may name a value of a range that the grid leaves out.
        grid.constraints = [Constraint(one.text, grid.parameters) for one in self.constraints]
        return grid

    def params(self, point: Floats) -> Params:
        return {p.name: p.value(code) for p, code in zip(self.parameters, point, strict=True)}

    def point(self, params: Params) -> Floats | None:
        """The codes of `params`; None if a value is missing or out of range."""
        codes = [p.code(params[p.name]) if p.name in params else None for p in self.parameters]
        return None if None in codes else np.array(codes, dtype=float)

    def contains(self, params: Params) -> bool:
        point = self.point(params)
        return point is not None and bool(self.feasible(point[np.newaxis])[0])

    def from_unit(self, unit: Floats) -> Floats:
        return np.column_stack([p.codes(unit[:, i]) for i, p in enumerate(self.parameters)])

    def canonical(self, points: Floats, rng: np.random.Generator) -> Floats:
        """With a code for just the active parameters. One that has become active is drawn."""
        return points

    def feasible(self, points: Floats) -> NDArray[np.bool_]:
        allowed = np.ones(len(points), dtype=bool)
        for constraint in self.constraints if len(points) else ():
            allowed &= self._holds(constraint, points)
        return allowed

    def listing(self) -> Floats:
        """Every feasible point of a finite space."""
        kept = []
        for start in range(0, int(self.size), LISTABLE):
            index = np.arange(start, min(start + LISTABLE, int(self.size)))
            points = np.empty((len(index), len(self.parameters)))
            for column in reversed(range(len(self.parameters))):
                index, points[:, column] = np.divmod(index, int(self.parameters[column].size))
            kept.append(points[self.feasible(points)])
        listed = np.concatenate(kept)
        if not len(listed):
            raise self.impossible(points, "no point")
        return listed

    def impossible(self, tried: Floats, how_many: str) -> SweepError:
        """The error for constraints that rejected all of `tried`."""
        alone = [c for c in self.constraints if not self._holds(c, tried).any()]
        blamed = " together with ".join(f"'{c.text}'" for c in alone[:1] or self.constraints)
        return SweepError(
            f"{how_many} of the space satisfies the constraint {blamed}. "
            "Loosen it, or change the ranges."
        )

    def _holds(self, constraint: Constraint, points: Floats) -> NDArray[np.bool_]:
        return constraint.holds({n: points[:, self.names.index(n)] for n in constraint.names})
