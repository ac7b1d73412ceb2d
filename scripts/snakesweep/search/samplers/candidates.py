"""Points for a model to choose from: anywhere in a space, or near some good ones."""

from collections.abc import Callable

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space

#: `best` draws so many rounds of so many candidates, each about so many of the last round's best.
_ROUNDS, _CANDIDATES, ELITE = 4, 120, 4


class Candidates:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self._listing = space.listing() if space.listable else None
        self._discrete = np.array([not p.continuous for p in space.parameters])
        self._top = np.array([1.0 if p.continuous else p.size - 1 for p in space.parameters])

    def best(
        self,
        parents: Floats,
        allowed: Callable[[Floats], Floats],
        scores: Callable[[Floats], Floats],
    ) -> Floats | None:
        """The allowed point with the highest score that it finds."""
        best: tuple[float, Floats | None] = (-np.inf, None)
        for turn in range(_ROUNDS):
            pool = self.near(parents[self._rng.integers(len(parents), size=_CANDIDATES)])
            if not turn:
                pool = np.r_[parents, pool, self.anywhere(_CANDIDATES)]
            if not len(pool := allowed(pool)):
                break
            found = scores(pool)
            top = np.argsort(-found)[:ELITE]
            best = max(best, (found[top[0]], pool[top[0]]), key=lambda one: one[0])
            parents = pool[top]
        return best[1]

    def anywhere(self, count: int) -> Floats:
        if (listing := self._listing) is None:
            return self._space.from_unit(self._rng.random((count, len(self._space.parameters))))
        return listing[self._rng.choice(len(listing), min(len(listing), count), replace=False)]

    def near(self, points: Floats) -> Floats:
        """About two parameters change: by a step from tiny to large, or to a new draw."""
        rng, axes = self._rng, len(self._top)
        moved = rng.random(points.shape) < 1 / axes
        moved[np.arange(len(points)), rng.integers(axes, size=len(points))] = True
        rows, columns = np.nonzero(moved)
        steps = (
            self._top[columns]
            * rng.normal(size=len(rows))
            * 10 ** rng.uniform(-2.5, -0.5, len(rows))
        )
        steps = np.where(self._discrete[columns], np.sign(steps) * np.ceil(np.abs(steps)), steps)
        codes = np.clip(points[moved] + steps, 0, self._top[columns])
        is_drawn = rng.random(len(rows)) < 0.5
        for axis, parameter in enumerate(self._space.parameters):
            drawn = is_drawn & (columns == axis)
            codes[drawn] = parameter.codes(rng.random(drawn.sum()))
        points = points.copy()
        points[moved] = codes + 0.0
        return self._space.canonical(points, rng)
