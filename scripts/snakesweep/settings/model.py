"""The checked settings of one sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakesweep.records.config import Config, Params
from snakesweep.records.objective import Objective
from snakesweep.settings.recipe import Recipe
from snakesweep.space.space import Space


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
    stdin: Path | None
    warmup: int
    objective: Objective
    budget: float
    timeout: float
    #: A number, `allocation`, or None for no deadline.
    elapse: float | str | None
    margin: float
    cutoff: str
    race: bool
    exclusive: bool
    baseline: str | Params | None
    inputs: tuple[Path, ...]
    retry: frozenset[str]
    round: str | None
    cwd: Path
    sweep_out: Path
    state: Path
    warnings: tuple[str, ...]

    @property
    def adaptive(self) -> bool:
        return self.space is not None and self.search == "adaptive"
