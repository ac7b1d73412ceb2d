"""A search's first points, which tell it most if they are far apart."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.features import features_of

_POOL = 60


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
