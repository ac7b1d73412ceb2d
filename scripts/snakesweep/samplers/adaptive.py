"""Adaptive search: each next config is picked from the runs so far."""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from snakesweep.records.config import Config, Params
from snakesweep.samplers.base import Results
from snakesweep.samplers.outcomes import gather_outcomes
from snakesweep.samplers.spreading import spread_first
from snakesweep.space.parameter import Floats
from snakesweep.space.sampling import key, random_points
from snakesweep.space.space import Space
from snakesweep.statistics.ranking import Prior

if TYPE_CHECKING:
    from snakesweep.samplers.model import Model
    from snakesweep.samplers.several_metrics import MetricModels

#: Configs drawn at random before the model is asked.
_RANDOM_START = 6
#: After that, one pick in this many is random, so that a wrong model cannot trap the search.
_RANDOM_EVERY = 24
_RANDOM_CANDIDATES = 600
_NEIGHBOURS = 900
_PARENTS = 6


class AdaptiveSampler:
    """`known` are the round's configs, `starts` points to try first, `make` names a new one."""

    adaptive = True
    prior: Prior | None = None

    def __init__(
        self,
        space: Space,
        known: Iterable[Config],
        starts: Iterable[Params],
        make: Callable[[Params], Config],
        samples: int,
        seed: int,
    ) -> None:
        self._space, self._make, self.left = space, make, samples
        self._rng = np.random.default_rng(seed)
        self._points: dict[str, Floats] = {}
        self._tried: set[object] = set()
        for config in known:
            self._note(config, space.point(config.params or {}))
        located = (space.point(params) for params in starts if space.contains(params))
        inside = [point for point in located if point is not None]
        drawn, taken = random_points(space, None, self._rng), [*self._points.values(), *inside]
        self._spread = _RANDOM_START
        spread = spread_first(space, drawn, taken, lambda: self._spread)
        self._fresh = itertools.chain(inside, spread)
        self._next = self._draw()
        self._starts = inside
        self._listing = space.listing() if space.listable else None
        self._model: Model | None = None
        #: The model's choices, best first, once `prepare` has made them.
        self._picks: list[Floats] | None = None

    @property
    def exhausted(self) -> bool:
        if self._next is not None and self._is_tried(self._next):
            self._next = self._draw()
        return self.left <= 0 or self._next is None

    def load_model(self) -> "Model":
        """Loading SciPy takes a while, which the caller may have to spare."""
        if self._model is None:
            from snakesweep.samplers.model import Model

            self._model = Model(self._space, self._rng)
        return self._model

    @cached_property
    def _metric_models(self) -> "MetricModels":
        from snakesweep.samplers.several_metrics import MetricModels

        return MetricModels(self._space, self._rng)

    def prepare(self, count: int, results: Callable[[], Results]) -> Callable[[], None] | None:
        if self._picks is not None or len(self._points) < _RANDOM_START:
            return None
        if (known := gather_outcomes(results(), self._points)) is None:
            return None

        def choose() -> None:
            candidates = self._candidates(known.points[known.best_first()[:_PARENTS]])
            picks: Iterable[Floats] = ()
            if len(candidates):
                model = self._metric_models if known.has_several_metrics else self.load_model()
                picks = model.choose(known, candidates)
            untried = (pick for pick in picks if not self._is_tried(pick))
            self._picks = list(itertools.islice(untried, count))

        return choose

    def take(self, count: int) -> list[Config]:
        count = min(count, len(self._picks)) if self._picks else count
        picks, self._picks = iter(self._picks or ()), None
        taken: list[Config] = []
        while len(taken) < count and not self.exhausted:
            point = None
            if len(self._points) % _RANDOM_EVERY and all(map(self._is_tried, self._starts)):
                point = next((pick for pick in picks if not self._is_tried(pick)), None)
            point = self._next if point is None else point
            assert point is not None
            taken.append(self._make(self._space.params(point)))
            self._note(taken[-1], point)
            self.left -= 1
        return taken

    def _note(self, config: Config, point: Floats | None) -> None:
        self._tried.add(key(config.params or {}))
        if point is not None:
            self._points[config.id] = point
            self._tried.add(key(self._space.params(point)))

    def _is_tried(self, point: Floats) -> bool:
        return key(self._space.params(point)) in self._tried

    def _draw(self) -> Floats | None:
        return next((point for point in self._fresh if not self._is_tried(point)), None)

    def _candidates(self, parents: Floats) -> Floats:
        """Untried points: near the best ones, and anywhere."""
        space, rng, axes = self._space, self._rng, len(self._space.parameters)
        if self._listing is not None:
            count = min(len(self._listing), _RANDOM_CANDIDATES)
            anywhere = self._listing[rng.choice(len(self._listing), count, replace=False)]
        else:
            anywhere = space.from_unit(rng.random((_RANDOM_CANDIDATES, axes)))
        near = parents[np.minimum(rng.geometric(0.4, _NEIGHBOURS), len(parents)) - 1]
        moved = rng.random(near.shape) < 1 / axes
        moved[np.arange(len(near)), rng.integers(axes, size=len(near))] = True
        near = space.canonical(np.where(moved, self._moves(near), near), rng)
        pool = np.unique(np.concatenate([near, anywhere]), axis=0)
        tried = {point.tobytes() for point in self._points.values()}
        pool = pool[[point.tobytes() not in tried for point in pool]]
        return pool[space.feasible(pool)]

    def _moves(self, points: Floats) -> Floats:
        """For each code another: a step of any size from tiny to large, or a fresh draw."""
        rng, parameters = self._rng, self._space.parameters
        discrete = np.array([not p.continuous for p in parameters])
        top = np.array([1.0 if p.continuous else p.size - 1 for p in parameters])
        steps = top * rng.normal(size=points.shape) * 10 ** rng.uniform(-2.5, -0.5, points.shape)
        steps = np.where(discrete, np.sign(steps) * np.ceil(np.abs(steps)), steps)
        fresh = self._space.from_unit(rng.random(points.shape))
        return (
            np.where(rng.random(points.shape) < 0.5, np.clip(points + steps, 0, top), fresh) + 0.0
        )
