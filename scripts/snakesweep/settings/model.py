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
from snakesweep.settings.goal import read_goal
from snakesweep.settings.instances import Instances
from snakesweep.settings.recipe import Recipe
from snakesweep.settings.template import placeholders


@dataclass(frozen=True)
class Settings:
    """Paths are absolute, and durations are seconds."""

    #: What the user gave, as JSON.
    given: Mapping[str, Any]
    workdir: Path
    configs: Path | None
    space: Space | None
    search: str
    samples: int | None
    seed: int
    #: The columns of generated configs, and the defaults of a table's.
    defaults: Config
    recipe: Recipe
    #: None also if it is a template; the recipe then has it.
    stdin: Path | None
    instances: Instances | None
    #: By name, the text of each template of `files`.
    files: Mapping[str, str]
    warmup: int
    #: Both are infinite if neither is given.
    budget: float
    timeout: float
    #: A number, `allocation`, or None for no deadline.
    elapse: float | str | None
    margin: float
    race: bool
    exclusive: bool
    pin: bool
    #: Bytes.
    memory: int | None
    freeze: tuple[Path, ...]
    #: As given. `environment` is what it comes to, once a sweep has activated it.
    conda: str | None
    environment: Environment | None
    pack: float | None
    baseline: str | Params | None
    #: Parameter values, and names of rounds.
    start: tuple[str | Params, ...]
    inputs: tuple[Path, ...]
    retry: frozenset[str]
    round: str | None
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

    @cached_property
    def objective(self) -> Objective:
        fold = self.given.get("fold", "representative" if self.table_defaults else "mean")
        penalty = self.given.get("penalty")
        if isinstance(penalty, str):
            penalty = float(penalty.rstrip("x ")) * self.timeout
        tolerance = self.given.get("tolerance")
        return read_goal(self.given)._replace(
            fold=fold,
            aggregate=self.given.get("aggregate", "mean") if self.instances else None,
            penalty=penalty,
            tolerance=None if tolerance is None else float(tolerance.rstrip("% ")) / 100,
        )

    @property
    def time_limit(self) -> float | None:
        """`timeout`, for JSON."""
        return None if math.isinf(self.timeout) else self.timeout

    @property
    def interleaved(self) -> bool:
        by_default = not self.table_defaults and self.objective.needs_time
        return bool(self.given["order"] == "interleaved") if "order" in self.given else by_default

    @property
    def cutoff(self) -> str:
        if math.isinf(self.budget):  # nothing to go by but the runs
            return "fill"
        by_default = "strict" if self.table_defaults and not self.adaptive else "fill"
        return str(self.given.get("cutoff", by_default))

    @property
    def confirm(self) -> ConfirmLimit | None:
        by_default = not self.table_defaults and (self.adaptive or self.baseline is not None)
        given = self.given.get("confirm", by_default or "tolerance" in self.given)
        if isinstance(given, str):
            return ConfirmLimit(share=float(given.rstrip("% ")) / 100)
        if isinstance(given, bool) or not given:
            has_other_work = self.simplifies or "test_instances" in self.given
            return ConfirmLimit(is_off=not given) if given or has_other_work else None
        return ConfirmLimit(runs=given)

    @property
    def simplifies(self) -> bool:
        by_default = (
            self.adaptive
            and self.elapse is not None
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
