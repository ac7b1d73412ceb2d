"""What "better" means: a metric, its direction, the fold of its repetitions, and limits."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Metric(NamedTuple):
    label: str
    uses_score: bool
    uses_time: bool
    #: From the elapsed time and the score, of a run or of a config.
    formula: Callable[[float, float], float | None]

    def value(self, elapsed: float, score: float | None) -> float | None:
        """None if these figures do not give it."""
        if score is None and self.uses_score:
            return None
        return self.formula(elapsed, score or 0.0)


class Limit(NamedTuple):
    """The range within which a config's metric must lie, if the config is to win."""

    metric: Metric
    low: float = -math.inf
    high: float = math.inf

    def holds(self, elapsed: float, score: float | None) -> bool:
        value = self.metric.value(elapsed, score)
        return value is not None and self.low <= value <= self.high


class Objective(NamedTuple):
    name: str
    metric: Metric
    #: +1 if larger values are better, -1 if smaller ones are.
    sign: int
    #: How the scores of repetitions become one: `representative`, `mean` or `median`.
    fold: str = "representative"
    limits: tuple[Limit, ...] = ()
    #: How the values on instances become one: `mean`, `geomean`, `median` or `worst`. None in a
    #: sweep without instances.
    aggregate: str | None = None
    #: What a run that gave no result counts as. With None, it rules its config out.
    penalty: float | None = None

    @property
    def label(self) -> str:
        return self.metric.label

    @property
    def uses_score(self) -> bool:
        return self.metric.uses_score

    @property
    def uses_time(self) -> bool:
        return self.metric.uses_time

    @property
    def folds_by_mean(self) -> bool:
        """Whether a config's values become one by their mean. Repeated times never do."""
        if self.aggregate:
            return self.aggregate == "mean"
        return self.fold == "mean" and not self.uses_time

    def value(self, elapsed: float, score: float | None) -> float | None:
        return self.metric.value(elapsed, score)

    def beats(self, value: float, other: float) -> bool:
        return self.sign * value > self.sign * other


def _rate(elapsed: float, score: float) -> float | None:
    return score / elapsed if elapsed > 0 and abs(score / elapsed) != math.inf else None


SCORE = Metric("score", True, False, lambda elapsed, score: score)
ELAPSED = Metric("elapsed", False, True, lambda elapsed, score: elapsed)
RATE = Metric("score/s", True, True, _rate)

OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective("max-score", SCORE, +1),
        Objective("min-elapsed", ELAPSED, -1),
        Objective("score-per-sec", RATE, +1),
        Objective("min-score", SCORE, -1),
    )
}
