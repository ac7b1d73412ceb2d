"""How a config differs from the baseline, and what is left when changes are taken back."""

from collections.abc import Collection

import numpy as np

from snakesweep.model.config import Params, changed_names
from snakesweep.model.space.space import Space


class Changes:
    """Those of `fuller`. A parameter that the baseline lacks goes back to its `default`, if any."""

    def __init__(self, space: Space | None, baseline: Params, fuller: Params) -> None:
        self._space, self._fuller = space, fuller
        defaults = (
            {p.name: p.default for p in space.parameters if p.default is not None} if space else {}
        )
        self._before = {**fuller, **defaults, **baseline}
        self.names = [name for name in changed_names(self._before, fuller) if name in fuller]

    def keeping(self, names: Collection[str]) -> Params | None:
        """The config with only these changes. None if it breaks a constraint or a condition."""
        params = self._before | {name: self._fuller[name] for name in names}
        if not (space := self._space):
            return params
        unknown = {p.name: p.value(0) for p in space.parameters if p.name not in params}
        active = space.active_names(params | unknown)
        if unknown.keys() & set(active):
            return None
        params = {name: params[name] for name in active}
        point = space.nearest_point(params)
        return params if point is None or space.feasible(np.array([point]))[0] else None
