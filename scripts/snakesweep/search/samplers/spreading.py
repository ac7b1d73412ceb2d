"""A search's first points, which tell it most if they are far apart."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.features import features_of

_POOL = 60
#: The share of the parameters that `around` draws.
_CHANGED = 0.2


def spread_first(
    space: Space, points: Iterator[Floats], taken: Sequence[Floats], count: int
) -> Iterator[Floats]:
    """All `points`. Until `count` are taken, each is the farthest of a pool from those before."""
    features = [f for i, p in enumerate(space.parameters) for f in features_of(i, p)]
    taken = list(taken)
    pool = list(itertools.islice(points, _POOL if len(taken) < count else 0))
    while pool and len(taken) < count:
        ours, theirs = np.array(pool), np.reshape(taken, (-1, len(space.parameters)))
        distances = np.zeros((len(pool), len(taken)))
        for axis, encode, _, weight in features:
            gaps = np.subtract.outer(encode(ours[:, axis]), encode(theirs[:, axis]))
            distances += weight * np.minimum(np.abs(gaps), 1)
        taken.append(pool.pop(int(distances.min(axis=1, initial=np.inf).argmax())))
        yield taken[-1]
    yield from itertools.chain(pool, points)


def around(
    space: Space, origin: Floats, points: Iterator[Floats], rng: np.random.Generator
) -> Iterator[Floats]:
    """Each of `points` with most values put back to those of `origin`, where that is feasible.

    A program with dozens of options has good defaults, and a random config teaches little.
    """
    for point in points:
        near = np.where(rng.random(len(point)) < _CHANGED, point, origin)[np.newaxis]
        near = space.canonical(near, rng)
        yield near[0] if space.feasible(near)[0] else point
