"""The settings that planning depends on, and the anytime cutoff."""

from dataclasses import dataclass

from snakesweep.records.objective import Objective


@dataclass(frozen=True)
class Policy:
    objective: Objective
    budget: float
    timeout: float
    elapse: float | None = None
    margin: float = 2.0
    #: Judge by the wall times seen rather than by `budget`.
    fill: bool = False
    race: bool = False
    #: Ids that are never raced or capped.
    exempt: frozenset[str] = frozenset()

    @property
    def caps(self) -> bool:
        return self.race and self.objective.name == "min-elapsed"

    def fits(self, spent: float, estimate: float) -> bool:
        return self.elapse is None or spent + estimate + self.margin <= self.elapse
