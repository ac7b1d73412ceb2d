"""Trying other choices at the numbers that have been found best."""

from collections.abc import Callable

import numpy as np

from snakesweep.model.space.parameter import INACTIVE, Floats
from snakesweep.model.space.space import Space

_CANDIDATES = 30
#: Choices that bring parameters of their own into play get this many more tries for each.
_TRIES_EACH = 3


def other_choices(
    space: Space,
    axes: list[int],
    centre: Floats,
    near: Floats,
    allowed: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> Floats | None:
    """`centre` with one or two of `axes` changed, in the way that is rarest in `near`."""
    points = np.tile(centre, (_CANDIDATES, 1))
    for point in points:
        for axis in rng.choice(axes, rng.integers(1, 3)):
            point[axis] = rng.integers(int(space.parameters[axis].size))
    points = allowed(space.canonical(points, rng))
    points = points[(points[:, axes] != centre[axes]).any(axis=1)]
    if not len(points):
        return None
    tries = (points[:, None, axes] == near[:, axes]).all(axis=2).sum(axis=1)
    new = ((points != INACTIVE) & (centre == INACTIVE)).sum(axis=1)
    changes = (points[:, axes] != centre[axes]).sum(axis=1)
    return np.asarray(points[np.argmin(tries / (1 + _TRIES_EACH * new) + changes / 2)])
