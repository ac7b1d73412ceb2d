"""The settings that planning depends on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from snakesweep.model.config import Config, Params
from snakesweep.model.confirmation import ConfirmLimit
from snakesweep.model.objective import ELAPSED, Objective
from snakesweep.model.space.space import Space


class Simplify(NamedTuple):
    """What simplifying needs to know."""

    #: From an id and parameters to a config.
    make: Callable[[str, Params], Config]
    #: Take back only what is shown to cost next to nothing.
    is_strict: bool = False
    #: Whether the user has set it, so that it holds for a short budget too.
    is_asked: bool = False


@dataclass(frozen=True)
class Policy:
    objective: Objective
    budget: float
    timeout: float
    #: Judge by the wall times seen rather than by `budget`.
    fill: bool = False
    race: bool = False
    interleaved: bool = False
    seed: int = 0
    max_runs: int | None = None
    baseline: str | None = None
    #: Whether each run is judged by the baseline's on its instance: its answer, or its benchmarks.
    baseline_first: bool = False
    confirm: ConfirmLimit | None = None
    simplify: Simplify | None = None
    #: Ids that are never raced or capped.
    exempt: frozenset[str] = frozenset()
    #: In the order in which configs meet them. A sweep without instances has one with no name.
    instances: tuple[str, ...] = ("",)
    test_instances: tuple[str, ...] = ()
    #: Of `fidelity`, the cheapest first.
    levels: tuple[str, ...] = ()
    space: Space | None = None
    #: Ids that the space or its constraints no longer allow.
    excluded: frozenset[str] = frozenset()

    @property
    def runs_in_blocks(self) -> bool:
        """Whether the search's runs were all planned beforehand, and compare fairly in pairs."""
        return not self.race and (self.interleaved or not self.objective.is_timed)

    @property
    def caps(self) -> bool:
        return self.race and self.objective.metric is ELAPSED and self.objective.sign < 0

    @property
    def last_level(self) -> str:
        return self.levels[-1] if self.levels else ""

    def races(self, config_id: str) -> bool:
        return self.race and config_id not in self.exempt
