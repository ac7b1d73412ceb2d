"""The models that pick a point. The space's shape and the budget say how often each does."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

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


class _Member(NamedTuple):
    model: Model
    #: Its share of the picks goes by this.
    weight: float
    #: The weight is this many times as large in the search for one minimum without noise.
    boost: float = 1.0


class Portfolio:
    def __init__(
        self,
        space: Space,
        rng: np.random.Generator,
        allowed: Callable[[Floats], Floats],
        origin: Floats,
        *,
        is_short: bool,
    ) -> None:
        self._rng, self._threads, self.is_short = rng, ThreadpoolController(), is_short
        self._members = _models_for(space, rng, allowed, origin, is_short)
        self._main = int(np.argmax([member.weight for member in self._members]))
        self.beliefs: Beliefs | None = None

    def picks(self, known: Outcomes, pending: Floats, count: int) -> Iterator[Floats]:
        weights = np.array([member.weight for member in self._members])
        if not (known.repeats_differ or known.traded.shape[1]):
            weights *= [member.boost for member in self._members]
        learned = set()
        # One thread: the other cores are the user's.
        with self._threads.limit(limits=1), np.errstate(all="ignore"):
            for _ in range(count):
                number = self._rng.choice(len(weights), p=weights / weights.sum())
                model = self._members[number].model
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
) -> list[_Member]:
    """Those that suit the space and the budget."""
    if is_short:
        return [_Member(FewRuns(space, rng, allowed, origin), 1.0)]
    varying = [one for one in space.parameters if one.size > 1]
    sizes = [one.size for one in varying if is_ordered(one)]
    #: The share of the parameters that need closing in on.
    fine = sum(size > _FINE for size in sizes) / len(varying)
    if not fine and not space.listable:
        fine = _COARSE_WEIGHT * sum(size > _COARSE for size in sizes) / len(varying)
    is_narrow = len(varying) <= _TOO_WIDE or space.listable
    models: list[_Member] = []
    if is_narrow:
        models.append(_Member(WholeSpace(space, rng, allowed), 1.0))
    if fine and len(varying) <= 2 * _TOO_WIDE and (is_narrow or fine > 0.75):
        boost = 1 / (1.1 - fine)  # tenfold where all are fine, so that it makes nearly every pick
        models.append(_Member(Neighbourhood(space, rng, allowed), 8 * fine**2 + 0.5, boost))
    if len(varying) >= _WIDE and not space.listable:
        models.append(_Member(Additive(space, rng, allowed, origin), len(varying) / 5))
    return models
