"""What the search's results suggest that each change from the baseline is worth."""

from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from snakesweep.model.config import Config, Params
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.additive import Additive
from snakesweep.search.samplers.outcomes import Outcomes
from snakesweep.search.samplers.sampler import Results

_FEWEST_RESULTS, _MOST_RESULTS = 8, 600


def expected_worth(
    space: Space,
    results: Results,
    configs: Mapping[str, Config],
    baseline: Params,
    fuller: Params,
    names: Sequence[str],
) -> dict[str, tuple[float, float]]:
    """By name, the loss that taking it back should add, and its deviation. Empty if unknown."""
    located = (
        (place, space.nearest_point(configs[name].params or {}))
        for place, name in list(enumerate(results.ids))[-_MOST_RESULTS:]
    )
    found = {place: point for place, point in located if point is not None}
    origin, own = space.nearest_point(baseline), space.nearest_point(fuller)
    if len(found) < _FEWEST_RESULTS or origin is None or own is None:
        return {}
    known = Outcomes.of(results, np.array([*found.values()]), np.array([*found]))
    if len(set(known.losses[np.isfinite(known.losses)])) < 2:
        return {}
    model = Additive(space, np.random.default_rng(0), lambda points: points, origin)
    with threadpool_limits(1), np.errstate(all="ignore"):
        model.learn(known, iterations=12)
        effects = model.effects_at(own)
    return {
        name: (-effects[space.names.index(name)][0], effects[space.names.index(name)][1])
        for name in names
    }
