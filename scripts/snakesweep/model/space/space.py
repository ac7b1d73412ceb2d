"""Parameters and constraints together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.config import Params
from snakesweep.model.space.conditions import Conditions
from snakesweep.model.space.constraint import Constraint
from snakesweep.model.space.parameter import INACTIVE, Floats, Parameter

#: A space up to this size is listed; a larger one is only ever sampled.
LISTABLE = 200_000
_CASES = 100_000


class Space:
    def __init__(
        self,
        parameters: Sequence[Parameter],
        constraints: Sequence[str] = (),
        *,
        check: bool = True,
    ) -> None:
        if not 0 < len(parameters) <= limits.PARAMETERS:
            raise SweepError(
                f"the space has {len(parameters)} parameters. Give it 1 to {limits.PARAMETERS}."
            )
        self.parameters = tuple(parameters)
        self.names = [parameter.name for parameter in parameters]
        self.constraints = [Constraint(text, parameters) for text in constraints]
        self.conditions = Conditions(self.parameters)
        if not check:
            return
        for constraint in (*self.constraints, *self.conditions.by_axis.values()):
            constraint.check_values()

    @cached_property
    def size(self) -> float:
        """Points before constraints; or more, if the conditions have too many cases to count."""
        counted = self.conditions.count(_CASES) if self.conditions else None
        return counted or math.prod(float(parameter.size) for parameter in self.parameters)

    @property
    def listable(self) -> bool:
        return self.size <= LISTABLE

    def on_grid(self) -> "Space":
        # Not checked again: an expression may name a value of a range that the grid leaves out.
        texts = [constraint.text for constraint in self.constraints]
        return Space([parameter.on_grid() for parameter in self.parameters], texts, check=False)

    def params(self, point: Floats) -> Params:
        """Inactive parameters are left out."""
        pairs = zip(self.parameters, point, strict=True)
        return {p.name: p.value(code) for p, code in pairs if code != INACTIVE}

    def point(self, params: Params) -> Floats | None:
        """The codes of `params`; None if an active parameter's value is missing or out of range."""
        return self._point(
            [p.code(params[p.name]) if p.name in params else None for p in self.parameters]
        )

    def nearest_point(self, params: Params) -> Floats | None:
        """The same, but that a value out of range, as a default may be, gets the closest in it."""
        return self._point(
            [
                (p.nearest_code(params[p.name]) or 0) if p.name in params else None
                for p in self.parameters
            ]
        )

    def _point(self, codes: Sequence[float | None]) -> Floats | None:
        point = np.array([np.nan if code is None else code for code in codes], dtype=float)
        if self.conditions:
            is_active = self.conditions.applied(np.nan_to_num(point)[np.newaxis])[0] != INACTIVE
            point = np.where(is_active, point, INACTIVE)
        return None if np.isnan(point).any() else point

    def active_names(self, params: Params) -> list[str]:
        """`params` has a value for every parameter, which need not lie in its range."""
        if not self.conditions:
            return self.names
        fixed = [
            p if p.kind == "flag" else replace(p, kind="choice", values=(params[p.name],))
            for p in self.parameters
        ]
        point = np.array([[p.code(params[p.name]) or 0 for p in fixed]], dtype=float)
        codes = Conditions(fixed).applied(point)[0]
        return [name for name, code in zip(self.names, codes, strict=True) if code != INACTIVE]

    def contains(self, params: Params) -> bool:
        point = self.point(params)
        return point is not None and bool(self.feasible(point[np.newaxis])[0])

    def from_unit(self, unit: Floats) -> Floats:
        codes = [p.codes(unit[:, i]) for i, p in enumerate(self.parameters)]
        return self.conditions.applied(np.column_stack(codes))

    def canonical(self, points: Floats, rng: np.random.Generator) -> Floats:
        """With a code for just the active parameters. One that has become active is drawn."""
        return self.conditions.applied(
            points, lambda axis: self.parameters[axis].codes(rng.random(len(points)))
        )

    def feasible(self, points: Floats) -> NDArray[np.bool_]:
        allowed = np.ones(len(points), dtype=bool)
        if not len(points):
            return allowed
        for constraint in self.constraints:
            allowed &= self._holds(constraint, points)
        return allowed

    def listing(self) -> Floats:
        """Every feasible point of a finite space."""
        kept = []
        for points in self._chunks():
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

    def _chunks(self) -> Iterator[Floats]:
        if self.conditions and (listed := self.conditions.listing()) is not None:
            yield listed
            return
        for start in range(0, int(self.size), LISTABLE):
            index = np.arange(start, min(start + LISTABLE, int(self.size)))
            points = np.empty((len(index), len(self.parameters)))
            for column in reversed(range(len(self.parameters))):
                index, points[:, column] = np.divmod(index, int(self.parameters[column].size))
            yield points

    def _holds(self, constraint: Constraint, points: Floats) -> NDArray[np.bool_]:
        return constraint.holds({n: points[:, self.names.index(n)] for n in constraint.names})
