"""The models that pick a point. The space's shape and the budget say how often each does."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.additive import Additive
from snakesweep.search.samplers.features import is_ordered
from snakesweep.search.samplers.few_runs import FewRuns
from snakesweep.search.samplers.neighbourhood import Neighbourhood
from snakesweep.search.samplers.outcomes import Beliefs, Outcomes
from snakesweep.search.samplers.whole_space import WholeSpace

#: A space is wide from this many parameters on, and too wide for a process from this many.
_WIDE, _TOO_WIDE = 12, 30
#: A parameter with more values than this needs closing in on.
_FINE = 40
#: Failing those, one with more values than this counts for this share of one.
_COARSE, _COARSE_WEIGHT = 8, 0.25


class Model(Protocol):
    def learn(self, known: Outcomes) -> None: ...

    def pick(self, pending: Floats) -> Floats | None:
        """`pending` are the points that have no result yet."""

    def beliefs(self) -> Beliefs: ...


class Portfolio:
    def __init__(
        self,
        space: Space,
        rng: np.random.Generator,
        allowed: Callable[[Floats], Floats],
        origin: Floats,
        *,
        is_short: bool,
        has_front: bool,
    ) -> None:
        self._rng, self._threads, self.is_short = rng, ThreadpoolController(), is_short
        self._models = _models_for(space, rng, allowed, origin, is_short, has_front)
        weights = np.array([weight for _, weight in self._models])
        self._shares, self._main = weights / weights.sum(), int(weights.argmax())
        self.beliefs: Beliefs | None = None

    def picks(self, known: Outcomes, pending: Floats, count: int) -> Iterator[Floats]:
        learned = set()
        # One thread: the other cores are the user's.
        with self._threads.limit(limits=1), np.errstate(all="ignore"):
            for _ in range(count):
                number = self._rng.choice(len(self._shares), p=self._shares)
                model, _ = self._models[number]
                if number not in learned:
                    model.learn(known)
                    learned.add(number)
                    self.beliefs = model.beliefs() if number == self._main else self.beliefs
                if (point := model.pick(pending)) is not None:
                    pending = np.r_[pending, [point]]
                    yield point


def _models_for(
    space: Space,
    rng: np.random.Generator,
    allowed: Callable[[Floats], Floats],
    origin: Floats,
    is_short: bool,
    has_front: bool,
) -> list[tuple[Model, float]]:
    """Those that suit the space and the budget, each with its weight."""
    if is_short:
        return [(FewRuns(space, rng, allowed, origin), 1.0)]
    varying = [one for one in space.parameters if one.size > 1]
    sizes = [one.size for one in varying if is_ordered(one)]
    #: The share of the parameters that need closing in on.
    fine = sum(size > _FINE for size in sizes) / len(varying)
    if not fine and not space.listable:
        fine = _COARSE_WEIGHT * sum(size > _COARSE for size in sizes) / len(varying)
    is_narrow = len(varying) <= _TOO_WIDE or space.listable
    models: list[tuple[Model, float]] = []
    if is_narrow:
        models.append((WholeSpace(space, rng, allowed), 1.0))
    if fine and len(varying) <= 2 * _TOO_WIDE and (is_narrow or fine > 0.75):
        weight = 8 * fine**2 + 0.5
        if not has_front:  # where all parameters are fine, it then makes nearly every pick
            weight /= 1.1 - fine
        models.append((Neighbourhood(space, rng, allowed), weight))
    if len(varying) >= _WIDE and not space.listable:
        models.append((Additive(space, rng, allowed, origin), len(varying) / 5))
    return models
