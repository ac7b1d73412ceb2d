"""Choosing the next configs under limits or a trade-off, with a model for each metric."""

from collections.abc import Iterator

import numpy as np

from snakesweep.planning.model import Model
from snakesweep.planning.outcomes import Outcomes
from snakesweep.space.parameter import Floats
from snakesweep.space.space import Space


class MetricModels:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._model = Model(space, rng)

    def choose(self, known: Outcomes, candidates: Floats) -> Iterator[Floats]:
        return self._model.choose(known, candidates)
