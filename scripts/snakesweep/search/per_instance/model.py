"""What each config is expected to give on each instance, and where to run next.

Its methods read only the `Snapshot` that they are given, so they can work outside the lock.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from snakesweep.model.numbers import clamped
from snakesweep.model.objective import Objective
from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.per_instance.cells import Cell
from snakesweep.search.samplers.across_instances import AcrossInstances
from snakesweep.search.samplers.outcomes import Outcomes

#: One model serves up to this many neighbouring instances.
_GROUP = 12
#: It sees at most so many results, and so many distances between them in all parameters.
_MOST_RESULTS, _MOST_DISTANCES = 300, 3_000_000
#: No loss counts as more than e to this power.
_LARGEST_LOG = 50.0
#: What the model takes for noise is believed up to this multiple of what a few repetitions show.
_BELIEVED = 4.0
#: The table is chosen from about this many configs, of which an instance names at most so many.
_CANDIDATES, _MOST_EACH = 256, 12


class Snapshot(NamedTuple):
    #: By instance and id.
    cells: Mapping[str, Mapping[str, Cell]]
    #: By id.
    points: Mapping[str, Floats]
    #: The id and the instance of each run that has no result yet.
    pending: Sequence[tuple[str, str]]
    #: The values of each cell that has several.
    repetitions: Sequence[Sequence[float]]


class Estimates(NamedTuple):
    #: Each is an id, or a point that no config has yet.
    candidates: list[str | Floats]
    #: By candidate and instance, as a share of the best result there. Infinite where it cannot win.
    losses: Floats


class Pick(NamedTuple):
    instance: str
    #: None if the instance has had every point.
    point: Floats | None
    expected_gain: float


class InstanceModel:
    """`instances` are in their order, which means something if `is_ordered`."""

    def __init__(
        self,
        space: Space,
        origin: Floats,
        objective: Objective,
        instances: Sequence[str],
        is_ordered: bool,
        seed: int,
    ) -> None:
        self._space, self._objective, self._instances = space, objective, instances
        self._rng, self._threads = np.random.default_rng(seed), ThreadpoolController()
        parts = np.array_split(np.arange(len(instances)), math.ceil(len(instances) / _GROUP))
        self._groups = [[instances[place] for place in part] for part in parts]
        self._models = [
            AcrossInstances(space, origin, self._rng, len(group), is_ordered)
            for group in self._groups
        ]
        self._most = min(_MOST_RESULTS, math.isqrt(_MOST_DISTANCES // len(space.parameters)))

    def picks(self, known: Snapshot, instances: Sequence[str]) -> list[Pick]:
        """One for each of these, which may name an instance several times."""
        found: list[Pick] = []
        with self._threads.limit(limits=1), np.errstate(all="ignore"):
            for group, model in zip(self._groups, self._models, strict=True):
                if not (wanted := [name for name in instances if name in group]):
                    continue
                has_learnt = self._learn(known, group, model)
                pending = [
                    np.r_[known.points[name], group.index(instance)]
                    for name, instance in known.pending
                    if instance in group
                ]
                for instance in wanted:
                    place = group.index(instance)
                    tried = [known.points[name] for name in known.cells[instance]]
                    allowed = self._untried([*tried, *(p[:-1] for p in pending if p[-1] == place)])
                    if has_learnt:
                        width = len(self._space.parameters) + 1
                        point, gain = model.pick(place, np.reshape(pending, (-1, width)), allowed)
                    else:
                        point, gain = self._any_point(allowed), math.inf
                    found.append(Pick(instance, point, gain))
                    if point is not None:
                        pending.append(np.r_[point, place])
        return found

    def estimates(self, known: Snapshot, also: Iterable[str], with_new: bool) -> Estimates:
        """Of the likely winners and of `also`. `with_new` adds points that no config has."""
        with self._threads.limit(limits=1), np.errstate(all="ignore"):
            pairs = zip(self._groups, self._models, strict=True)
            learnt = [(group, model) for group, model in pairs if self._learn(known, group, model)]
            ids, new = dict.fromkeys(also), []
            for group, model in learnt:
                ids.update(dict.fromkeys(self._likely_winners(known, group, model)))
                if with_new:
                    new += self._likely_points(known, group, model)
            points = np.array([*(known.points[name] for name in ids), *new])
            losses = np.full((len(points), len(self._instances)), np.inf)
            for group, model in learnt:
                for place, instance in enumerate(group):
                    column = self._believed(known, instance, list(ids), points, model, place)
                    losses[:, self._instances.index(instance)] = column
        return Estimates([*ids, *new], losses)

    def _likely_winners(
        self, known: Snapshot, group: list[str], model: AcrossInstances
    ) -> list[str]:
        """Those that should do best on each instance, and those that should on all together."""
        ids = list(dict.fromkeys(name for instance in group for name in known.cells[instance]))
        if len(ids) > self._most:
            ids = list(dict.fromkeys(name for name, _, _ in self._results(known, group)))
        points = np.array([known.points[name] for name in ids])
        columns = [
            self._believed(known, instance, ids, points, model, place)
            for place, instance in enumerate(group)
        ]
        count = clamped(_CANDIDATES // len(self._instances), 1, _MOST_EACH)
        columns.append(np.sum(columns, axis=0))
        return [ids[row] for column in columns for row in np.argsort(column)[:count]]

    def _likely_points(
        self, known: Snapshot, group: list[str], model: AcrossInstances
    ) -> list[Floats]:
        allowed, places = self._untried(known.points.values()), list(range(len(group)))
        found = (model.likely_best(part, allowed) for part in (places, *([one] for one in places)))
        return [point for point in found if point is not None]

    def _believed(
        self,
        known: Snapshot,
        instance: str,
        ids: list[str],
        points: Floats,
        model: AcrossInstances,
        place: int,
    ) -> Floats:
        """The losses of `points`, of which the first are those of `ids`.

        The model overrules a config's own runs only as far as repetitions show them to be noisy.
        """
        cells, losses = known.cells[instance], model.losses(points, place)
        own = self._losses(cells)
        trust = min(_BELIEVED * self._repeated_noise(known) / max(model.noise, 1e-12), 1.0) ** 2
        for row, name in enumerate(ids):
            if name in cells and cells[name].can_win:
                losses[row] = trust * losses[row] + (1 - trust) * own[name]
            elif name in cells:
                losses[row] = np.inf
        return losses

    def _learn(self, known: Snapshot, group: list[str], model: AcrossInstances) -> bool:
        """False if no run on these instances has given a value."""
        results = self._results(known, group)
        losses = np.array([loss for _, _, loss in results])
        if not np.isfinite(losses).any():
            return False
        cells = [known.cells[instance][name] for name, instance, _ in results]
        no_columns = np.empty((len(results), 0))
        outcomes = Outcomes(
            points=np.array([known.points[name] for name, _, _ in results]),
            losses=losses,
            worth=np.array([len(cell.runs) for cell in cells], dtype=float),
            excess=no_columns,
            traded=no_columns,
            sole=np.array([group.index(instance) for _, instance, _ in results]),
        )
        model.learn(outcomes, sum(len(known.cells[instance]) for instance in group))
        return True

    def _results(self, known: Snapshot, group: list[str]) -> list[tuple[str, str, float]]:
        """The id, instance and loss of each that the model sees: half the best, half any."""
        results: list[tuple[str, str, float]] = []
        each = self._most // len(group)
        for instance in group:
            losses = self._losses(known.cells[instance])
            ids = sorted(losses, key=lambda name: np.nan_to_num(losses[name], nan=np.inf))
            if len(ids) > each:
                rest = ids[each // 2 :]
                spread = np.linspace(0, len(rest) - 1, each - each // 2).astype(int)
                ids = [*ids[: each // 2], *(rest[place] for place in spread)]
            results += ((name, instance, losses[name]) for name in ids)
        return results

    def _losses(self, cells: Mapping[str, Cell]) -> dict[str, float]:
        """By id, the share by which it is behind the best on their instance. NaN for a failure."""
        values = np.array([np.nan if c.value is None else c.value for c in cells.values()])
        if np.isnan(values).all():
            return dict.fromkeys(cells, math.nan)
        losses = -self._objective.sign * _as_shares(values)
        behind = np.expm1(np.minimum(losses - np.nanmin(losses), _LARGEST_LOG))
        return dict(zip(cells, behind.tolist(), strict=True))

    @staticmethod
    def _repeated_noise(known: Snapshot) -> float:
        """The deviation of one run's loss. Infinite while no run has been repeated."""
        shares = [_as_shares(np.array(values)) for values in known.repetitions]
        squares = sum(float(one.var() * len(one)) for one in shares)
        freedom = sum(len(one) - 1 for one in shares)
        return math.sqrt(squares / freedom) if freedom else math.inf

    def _untried(self, tried: Iterable[Floats]) -> Callable[[Floats], Floats]:
        """A function that keeps the feasible points which are none of these."""
        taken = {point.tobytes() for point in tried}

        def allowed(points: Floats) -> Floats:
            points = points[[point.tobytes() not in taken for point in points]]
            return points[self._space.feasible(points)]

        return allowed

    def _any_point(self, allowed: Callable[[Floats], Floats]) -> Floats | None:
        unit = self._rng.random((_CANDIDATES, len(self._space.parameters)))
        return next(iter(allowed(self._space.from_unit(unit))), None)


def _as_shares(values: Floats) -> Floats:
    """On a scale where a small difference is a share of the values."""
    if np.nanmin(values) > 0:
        return np.log(values)
    return np.asarray(values / (np.nanmax(np.abs(values)) or 1.0))
