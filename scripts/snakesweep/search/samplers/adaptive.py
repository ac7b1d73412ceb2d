"""Adaptive search: each next config is picked from the runs so far."""

import itertools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.config import Config, Params
from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.sampling import key, random_points
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.outcomes import Indices, Outcomes
from snakesweep.search.samplers.sampler import ExpectedLimits, Results
from snakesweep.stats.ranking import Prior

if TYPE_CHECKING:
    from snakesweep.search.samplers.hazards import Hazard
    from snakesweep.search.samplers.limit_model import LimitModel
    from snakesweep.search.samplers.portfolio import Portfolio

#: A search with time for no more configs than this is short: a model makes all its picks.
_SHORT = 72
#: In a longer one, so many configs are drawn at random before a model is asked.
_RANDOM_START = 6
#: After that, one in this many is, or fewer with fewer parameters than that. Without those, the
#: runs would not show which parameters act.
_RANDOM_EVERY = 12
#: While answers go wrong for no known cause, up to so many picks are random.
_MOST_DIAGNOSES = 40
#: From this many parameters on, a random config is the first one with this share changed.
_WIDE, _CHANGED = 25, 0.2
#: A computation makes at most this many picks, so that the first slots do not wait for the last.
_PICKS_AT_ONCE = 4


class AdaptiveSampler:
    """`known` are the round's configs, `starts` points to try first, `make` names a new one."""

    adaptive = True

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
        self.prior: Prior | None = None
        self.limits = ExpectedLimits()
        self._limit_model: LimitModel | None = None
        #: By id, the points that have no result yet. Those that have one are in `_measured`.
        self._pending: dict[str, Floats] = {}
        self._measured = np.empty((0, len(space.parameters)))
        #: Their places among the results; the ids of those; and points whose result was withdrawn.
        self._places = np.empty(0, dtype=np.intp)
        self._ids: list[str] = []
        self._dropped: dict[str, Floats] = {}
        self._tried: set[object] = set()
        #: By the key of their values.
        self._configs: dict[object, Config] = {}
        self._count = 0
        for config in known:
            self._note(config, space.nearest_point(config.params or {}))
        located = (space.point(params) for params in starts if space.contains(params))
        self._starts = [point for point in located if point is not None]
        self.is_warm = bool(self._starts)
        taken = [*self._pending.values(), *self._starts]
        self._origin = taken[0] if taken else None
        #: Whether a random config is a few changes to the first one.
        self._stays_near = self._is_wide = len(space.parameters) >= _WIDE and not space.listable
        drawn = map(self._near_origin, random_points(space, None, self._rng))
        self._fresh = itertools.chain(self._starts, drawn)
        self._next = self._draw()
        self._portfolio: Portfolio | None = None
        self._hazards: list[Hazard] = []
        self._diagnoses = 0
        self._random_every = max(_RANDOM_EVERY, _RANDOM_EVERY**2 // len(space.parameters))
        #: The rows of the results that the portfolio has seen.
        self._shown = np.empty(0, dtype=np.intp)
        #: The models' choices, once `prepare` has made them.
        self._picks: list[Floats] | None = None

    @property
    def exhausted(self) -> bool:
        return self.left <= 0 or self._next is None

    def load_model(self) -> None:
        """Loading SciPy takes a while, which the caller may have to spare."""
        import snakesweep.search.samplers.portfolio  # noqa: F401

    def prepare(
        self, count: int, results: Callable[[], Results], runs_left: float
    ) -> Callable[[], None] | None:
        if self._picks is not None:
            return None
        is_short = self._origin is not None and self._count + min(self.left, runs_left) <= _SHORT
        if self._count < _RANDOM_START and not is_short:
            return None
        known = self._outcomes(found := results())
        is_short = is_short and not known.traded.shape[1]
        failures = int(np.isnan(known.losses).sum())
        mostly_fail = failures >= _RANDOM_START and 0 < len(known.losses) - failures < failures
        self._stays_near = self._is_wide or mostly_fail
        if mostly_fail and not is_short:  # a few changes at a time show which value is to blame
            return None
        if not is_short and (self._count < _RANDOM_START or not _has_lessons(known)):
            return None
        pending = np.reshape([*self._pending.values()][-64:], (-1, len(self._space.parameters)))
        places, size = self._places, len(found.ids)

        def choose() -> None:
            self.load_model()
            from snakesweep.search.samplers.portfolio import Portfolio

            origin = known.points[0] if self._origin is None else self._origin
            seen = self._with_margins(known, found, places) if any(found.limit_noise) else known
            untested = np.zeros(size, dtype=bool) if found.untested is None else found.untested
            shown = self._outside_hazards(seen, untested[places])
            is_continued = np.array_equal(shown[: len(self._shown)], self._shown)
            if not (self._portfolio and self._portfolio.is_short == is_short and is_continued):
                self._portfolio = Portfolio(
                    self._space, self._rng, self._allowed, origin, is_short=is_short
                )
            self._shown = shown
            picks = list(self._portfolio.picks(seen.at(shown), pending, min(count, _PICKS_AT_ONCE)))
            if beliefs := self._portfolio.beliefs:
                believed = places[shown[beliefs.rows]]
                prior = Prior(np.zeros(size), np.zeros(size), found.ranking.by_ratio)
                prior.loss[believed], prior.runs[believed] = (
                    beliefs.losses,
                    np.nan_to_num(beliefs.runs),
                )
                self.prior = prior
            # The models' picks are too much alike to show what makes answers wrong.
            if untested.any() and not self._hazards and self._diagnoses < _MOST_DIAGNOSES:
                self._diagnoses, picks = self._diagnoses + 1, []
            self._picks = picks

        return choose

    def take(self, count: int) -> list[Config]:
        if self._picks is not None:
            count = min(count, len(self._picks) or 1)
        picks, self._picks = iter(self._picks or ()), None
        taken: list[Config] = []
        while len(taken) < count and not self.exhausted:
            point = None
            is_short = self._portfolio and self._portfolio.is_short
            is_models_turn = is_short or self._count % self._random_every
            if is_models_turn and all(map(self._is_tried, self._starts)):
                point = next((pick for pick in picks if not self._is_tried(pick)), None)
            point = self._next if point is None else point
            assert point is not None
            taken.append(self._make(self._space.params(point)))
            self._note(taken[-1], point)
            self.left -= 1
            if self._next is not None and self._is_tried(self._next):
                self._next = self._draw()
        return taken

    def config_at(self, point: Floats) -> Config:
        """For a search that makes its own picks. The same point gives the same config."""
        params = self._space.params(point)
        if key(params) not in self._configs:
            self._note(self._make(params), point)
            self.left -= 1
        return self._configs[key(params)]

    def _near_origin(self, point: Floats) -> Floats:
        """With most values put back to the first config's, where that is feasible and untried.

        A program with dozens of options has good defaults, and a random config teaches little.
        """
        if self._origin is None or not self._stays_near:
            return point
        near = np.where(self._rng.random(len(point)) < _CHANGED, point, self._origin)
        near = self._space.canonical(near[np.newaxis], self._rng)
        is_allowed = self._space.feasible(near)[0] and not self._is_tried(near[0])
        return near[0] if is_allowed else point

    def _outside_hazards(self, known: Outcomes, untested: NDArray[np.bool_]) -> Indices:
        """The rows that the models learn from. Those in a hazard would only mislead them."""
        from snakesweep.search.samplers.hazards import find_hazards

        self._hazards = find_hazards(self._space, known, untested)
        is_shown = ~self._is_hazardous(known.points) | (np.isfinite(known.losses) & ~untested)
        return np.flatnonzero(is_shown | (np.isfinite(known.losses[is_shown]).sum() < 2))

    def _is_hazardous(self, points: Floats) -> NDArray[np.bool_]:
        found = np.zeros(len(points), dtype=bool)
        for hazard in self._hazards:
            found |= hazard.holds(points)
        return found

    def _with_margins(self, known: Outcomes, results: Results, places: Indices) -> Outcomes:
        """With each noisy limit drawn in to where a config can be shown to meet it."""
        from snakesweep.search.samplers.limit_model import LimitModel

        self._limit_model = self._limit_model or LimitModel(self._space, self._rng)
        excess, noise = self._limit_model.denoised(known, results.limit_noise)
        ids = (results.ids[place] for place in places)
        self.limits = ExpectedLimits(dict(zip(ids, excess.tolist(), strict=True)), noise)
        return known._replace(excess=excess + results.margin * np.array(noise))

    def _outcomes(self, results: Results) -> Outcomes:
        if results.ids[: len(self._ids)] != self._ids:  # some results no longer count
            self._dropped |= {
                self._ids[p]: point for p, point in zip(self._places, self._measured, strict=True)
            }
            self._measured, self._places = self._measured[:0], self._places[:0]
            self._ids, self._portfolio = [], None
        new = [
            (place, name)
            for place, name in enumerate(results.ids[len(self._ids) :], len(self._ids))
            if name in self._pending or name in self._dropped
        ]
        if new:
            self._measured = np.r_[
                self._measured,
                [
                    (self._pending if name in self._pending else self._dropped).pop(name)
                    for _, name in new
                ],
            ]
            self._places = np.r_[self._places, [place for place, _ in new]]
        self._ids = list(results.ids)
        return Outcomes.of(results, self._measured, self._places)

    def _allowed(self, points: Floats) -> Floats:
        """Those that are feasible, untried and in no hazard, each once.

        Where only one value of a parameter works, all get that.
        """
        for hazard in self._hazards:
            if hazard.only is not None:
                points = np.where(np.arange(points.shape[1]) == hazard.axis, hazard.only, points)
                points = self._space.canonical(points, self._rng)
        first = {point.tobytes(): place for place, point in enumerate(points)}
        points = points[[place for known, place in first.items() if known not in self._tried]]
        return points[self._space.feasible(points) & ~self._is_hazardous(points)]

    def _note(self, config: Config, point: Floats | None) -> None:
        self._tried.add(key(config.params or {}))
        self._configs[key(config.params or {})] = config
        if point is not None:
            self._pending[config.id], self._count = point, self._count + 1
            if self._space.point(config.params or {}) is not None:
                self._tried |= {point.tobytes(), key(self._space.params(point))}

    def _is_tried(self, point: Floats) -> bool:
        return point.tobytes() in self._tried or key(self._space.params(point)) in self._tried

    def _draw(self) -> Floats | None:
        return next((point for point in self._fresh if not self._is_tried(point)), None)


def _has_lessons(known: Outcomes) -> bool:
    """Whether the results differ in any way that a model could learn."""
    losses = known.losses[np.isfinite(known.losses)]
    has_metrics = known.excess.shape[1] + known.traded.shape[1] > 0
    return len(losses) > 1 and (has_metrics or losses.min() < losses.max())
