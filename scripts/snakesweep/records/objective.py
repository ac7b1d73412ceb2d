"""What "better" means."""

from collections.abc import Callable
from typing import NamedTuple


class Objective(NamedTuple):
    name: str
    label: str
    #: +1 if larger values are better, -1 if smaller ones are.
    sign: int
    uses_score: bool
    uses_time: bool
    formula: Callable[[float, float], float | None]

    def value(self, elapsed: float, score: float | None) -> float | None:
        """The objective in its own units, or None if these figures do not give it."""
        if score is None and self.uses_score:
            return None
        return self.formula(elapsed, score or 0.0)

    def beats(self, value: float, other: float) -> bool:
        return self.sign * value > self.sign * other


def _rate(elapsed: float, score: float) -> float | None:
    return score / elapsed if elapsed > 0 and abs(score / elapsed) != float("inf") else None


OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective("max-score", "score", +1, True, False, lambda elapsed, score: score),
        Objective("min-elapsed", "elapsed", -1, False, True, lambda elapsed, score: elapsed),
        Objective("score-per-sec", "score/s", +1, True, True, _rate),
        Objective("min-score", "score", -1, True, False, lambda elapsed, score: score),
    )
}
