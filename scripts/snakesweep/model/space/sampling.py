"""Seeded draws of distinct, feasible points."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.config import Params, Value
from snakesweep.model.space.parameter import INACTIVE, Floats
from snakesweep.model.space.space import Space

_BATCH = 8192
#: Sampling gives up after this many batches in a row without a new point.
_PATIENCE = 120

Key = tuple[Value, ...]


def key(params: Params) -> Key:
    """What makes two generated configs the same."""
    return tuple(itertools.chain.from_iterable(sorted(params.items())))


def draw(
    space: Space, method: str, count: int | None, seed: int, kept: Sequence[Params] = ()
) -> list[Params]:
    """`kept`, then new points, up to `count` or until the space runs out."""
    return list(draw_lazily(space, method, count, seed, kept))


def draw_lazily(
    space: Space, method: str, count: int | None, seed: int, kept: Sequence[Params] = ()
) -> Iterator[Params]:
    first = {key(params): params for params in kept[:count]}
    yield from first.values()
    seen = set(first)
    if count is not None and len(seen) >= count:
        return
    if method == "grid":
        space = space.on_grid()
    rng = np.random.default_rng(seed)
    for point in SAMPLERS[method](space, None if count is None else count - len(seen), rng):
        params = space.params(point)
        if (found := key(params)) not in seen:
            seen.add(found)
            yield params
        if len(seen) == count:
            return


def random_points(space: Space, _count: int | None, rng: np.random.Generator) -> Iterator[Floats]:
    """Distinct points in an order that does not depend on how many are taken."""
    if space.listable:
        yield from _shuffled(space, rng)
        return
    seen: set[Key] = set()
    fruitless = 0
    while fruitless < _PATIENCE:
        fruitless += 1
        batch = space.from_unit(rng.random((_BATCH, len(space.parameters))))
        for point in batch[space.feasible(batch)]:
            if (found := key(space.params(point))) not in seen:
                seen.add(found)
                fruitless = 0
                yield point
    if not seen:
        raise space.impossible(batch, f"none of {_BATCH * _PATIENCE:,} random points")


def _shuffled(space: Space, rng: np.random.Generator) -> Floats:
    """Every point, each as likely to come early as it is to be drawn.

    That favours small whole numbers on a log scale, and points with few active parameters.
    """
    points = space.listing()
    shares = []
    for p, codes in zip(space.parameters, points.T, strict=True):
        if p.log or p.when:
            share = np.log1p(1 / p.column(np.maximum(codes, 0))) if p.log else 1 / p.size
            whole = np.log((p.high + 1) / p.low) if p.log else 1.0
            shares.append(np.where(codes == INACTIVE, whole, share))
    if not shares:
        return rng.permutation(points)
    return points[np.argsort(rng.exponential(size=len(points)) / np.prod(shares, axis=0))]


def _grid(space: Space, count: int | None, rng: np.random.Generator) -> Iterable[Floats]:
    size = space.size
    if size <= (limits.GRID_POINTS if space.constraints or count else limits.CONFIGS):
        points = space.listing()
        size = len(points)
        if count or size <= limits.CONFIGS:
            return rng.permutation(points)
    raise SweepError(
        f"the grid has {size:,.0f} points, and a sweep takes at most {limits.CONFIGS:,}. "
        "Sample it (search: random, lhs or adaptive, with samples), or give ranges fewer steps."
    )


def _latin_hypercube(space: Space, count: int | None, rng: np.random.Generator) -> Iterable[Floats]:
    from scipy.stats import qmc

    unit = qmc.LatinHypercube(len(space.parameters), rng=rng).random(count)
    points = space.from_unit(unit)
    # Random points stand in for those that break a constraint or repeat another.
    return itertools.chain(points[space.feasible(points)], random_points(space, count, rng))


#: Each gets the number of points that are still wanted. When a round grows it starts again with
#: the same seed, and points that the round has are passed over, so it must be able to give more.
SAMPLERS: dict[str, Callable[[Space, int | None, np.random.Generator], Iterable[Floats]]] = {
    "grid": _grid,
    "lhs": _latin_hypercube,
    "random": random_points,
}
