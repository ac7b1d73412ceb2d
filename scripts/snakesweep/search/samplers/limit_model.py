"""A model of noisy limits, without which the configs just outside one would look best."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.features import features_of
from snakesweep.search.samplers.outcomes import Outcomes
from snakesweep.search.samplers.process import Process

#: The model sees this many results: the latest.
_MOST_RESULTS = 160
#: What the model takes for noise may be a rugged program. Up to this multiple of the noise that
#: repetitions show, it is believed.
_BELIEVED = 2.0


class LimitModel:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._features = [f for i, p in enumerate(space.parameters) for f in features_of(i, p)]
        self._weights = [feature.weight / len(space.parameters) for feature in self._features]
        self._rng, self._processes = rng, dict[int, Process]()
        self._threads = ThreadpoolController()

    def denoised(self, known: Outcomes, repeated: Sequence[float]) -> tuple[Floats, list[float]]:
        """`known.excess` without the luck, and each limit's noise. Repetitions show `repeated`."""
        excess, noise = known.excess.copy(), list(repeated)
        for limit in np.flatnonzero(repeated).tolist():
            rows = np.flatnonzero(np.isfinite(excess[:, limit]))[-_MOST_RESULTS:]
            if len(rows) > 1:
                values = excess[rows, limit]
                smoothed, scatter = self._fit(limit, known.at(rows), values, len(excess))
                noise[limit] = min(scatter, _BELIEVED * repeated[limit])
                excess[rows, limit] += (smoothed - values) * (noise[limit] / scatter) ** 2
        return excess, noise

    def _fit(self, limit: int, known: Outcomes, values: Floats, seen: int) -> tuple[Floats, float]:
        """The model's value at each result plus its error, and the deviation of one run."""
        if limit not in self._processes:
            metrics = [feature.metric for feature in self._features]
            self._processes[limit] = Process(metrics, self._weights, self._rng, noise_spread=2.0)
        process, middle, spread = self._processes[limit], values.mean(), values.std() or 1.0
        places = np.column_stack([f.encode(known.points[:, f.axis]) for f in self._features])
        with self._threads.limit(limits=1):  # the other cores are the user's
            process.fit(places, (values - middle) / spread, seen, known.worth)
        cautious = process.smoothed() + process.smoothed_deviation()
        return middle + spread * cautious, float(spread * process.noise**0.5)
