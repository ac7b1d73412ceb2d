"""The checked settings of one sweep."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from snakesweep.model.config import Config, Params
from snakesweep.model.confirmation import ConfirmLimit
from snakesweep.model.objective import Objective
from snakesweep.model.space.space import Space
from snakesweep.settings.conda import Environment
from snakesweep.settings.declaration import PlainSettings, value_of
from snakesweep.settings.goal import read_goal
from snakesweep.settings.instances import Instances
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import placeholders


@dataclass(frozen=True, kw_only=True)
class Settings(PlainSettings):
    """Paths are absolute, and durations are seconds."""

    #: What the user gave, as JSON.
    given: Mapping[str, Any]
    workdir: Path
    configs: Path | None
    space: Space | None
    #: The columns of generated configs, and the defaults of a table's.
    defaults: Config
    recipe: Recipe
    #: None also if it is a template; the recipe then has it.
    stdin: Path | None
    instances: Instances | None
    #: By name, the text of each template of `files`.
    files: Mapping[str, str]
    #: Both are infinite if neither is given.
    budget: float
    timeout: float
    race: bool
    freeze: tuple[Path, ...]
    #: What `conda` comes to, once a sweep has activated it.
    environment: Environment | None = None
    baseline: str | Params | None
    #: Parameter values, and names of rounds.
    start: tuple[str | Params, ...]
    inputs: tuple[Path, ...]
    retry: frozenset[str]
    #: Where builds run; and programs, unless each works in its own folder.
    cwd: Path
    own_folder: bool
    only_logs: bool
    sweep_out: Path
    state: Path
    warnings: tuple[str, ...]
    #: Whether what is not given follows runledger's rules, as for a plain table. A stored round
    #: goes on with the defaults that it was opened with.
    table_defaults: bool

    def _value(self, name: str) -> Any:
        return value_of(self.given, name, for_table=self.table_defaults)

    @cached_property
    def objective(self) -> Objective:
        penalty = self.given.get("penalty")
        if isinstance(penalty, str):
            penalty = float(penalty.rstrip("x ")) * self.timeout
        tolerance = self.given.get("tolerance")
        goal = read_goal(self.given)
        aggregate = goal.suite.aggregate if goal.suite else self._value("aggregate")
        return goal._replace(
            fold=self._value("fold"),
            aggregate=aggregate if self.instances else None,
            per_instance=self.per_instance,
            penalty=penalty,
            tolerance=None if tolerance is None else _share(tolerance),
        )

    @property
    def time_limit(self) -> float | None:
        """`timeout`, for JSON."""
        return None if math.isinf(self.timeout) else self.timeout

    @property
    def interleaved(self) -> bool:
        if self.per_instance:
            return False
        if order := self._value("order"):
            return bool(order == "interleaved")
        return self.objective.needs_time

    @property
    def cutoff(self) -> str:
        if math.isinf(self.budget):  # nothing to go by but the runs
            return "fill"
        for_table = self.table_defaults and not self.adaptive
        return str(value_of(self.given, "cutoff", for_table=for_table))

    @property
    def confirm(self) -> ConfirmLimit | None:
        """What the stage after the search may spend. None if there is no such stage."""
        by_default = not self.table_defaults and (self.adaptive or self.baseline is not None)
        given = self.given.get("confirm", by_default or "tolerance" in self.given)
        if given is True:
            return ConfirmLimit()
        if isinstance(given, str):
            return ConfirmLimit(share=_share(given))
        if given:
            return ConfirmLimit(runs=given)
        if self.simplifies or "test_instances" in self.given:
            return ConfirmLimit(is_off=True)
        return None

    @property
    def simplifies(self) -> bool:
        if self.per_instance:
            return False
        by_default = (
            self.adaptive
            and (self.elapse is not None or self.max_runs is not None)
            and not self.samples
            and not self.objective.tradeoff
        )
        return self.baseline is not None and bool(self.given.get("simplify", by_default))

    @property
    def shares_result_file(self) -> bool:
        sized = [path for path in self.recipe.sizes.values() if "{build_dir}" not in path]
        return any(
            not self.own_folder or os.path.isabs(path) or os.path.normpath(path).startswith("..")
            for path in filter(None, [self.recipe.measure.get("path"), *sized])
            if "{run_dir}" not in path
        )

    @property
    def shares_service_address(self) -> bool:
        """Whether all runs' servers listen in one place, so that a run could reach another's."""
        recipe = self.recipe
        has_own_port = recipe.fills_port and "port" in recipe.names
        has_own_socket = all("run_dir" in placeholders(w) for w in (recipe.ready, recipe.command))
        return bool(recipe.service) and not has_own_port and not has_own_socket

    @property
    def replaces_stale(self) -> bool:
        """Whether an incumbent whose program has changed gives way to this round's best."""
        return not self.table_defaults

    @property
    def adaptive(self) -> bool:
        return self.space is not None and self.search == "adaptive"


def _share(percentage: str) -> float:
    return float(percentage.rstrip("% ")) / 100
