"""What "better" means: a metric, its direction, the fold of its repetitions, and limits."""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from snakesweep.errors import SweepError, nearest
from snakesweep.model.limit import NO_FIGURES, Figures, Limit, figure_name, metric_of

#: Repetitions of these fold by their median.
TIMES = ("elapsed", "wall_sec", "cpu_sec")
_TIME_TOLERANCE = 0.01


class Metric(NamedTuple):
    label: str
    uses_score: bool
    uses_time: bool
    #: From the elapsed time and the score, of a run or of a config. Without one, the metric is the
    #: figure that `label` names.
    formula: Callable[[float, float], float | None] | None = None

    def value(self, elapsed: float, score: float | None, figures: Figures) -> float | None:
        """None if these do not give it."""
        if self.formula is None:
            return figures.get(self.label)
        return None if score is None and self.uses_score else self.formula(elapsed, score or 0.0)

    @property
    def is_time(self) -> bool:
        """Whether its unit is seconds."""
        return self.uses_time and not self.uses_score

    @property
    def figure_names(self) -> tuple[str, ...]:
        if self.formula is None:
            return (self.label,)
        used = {"elapsed": self.uses_time, "score": self.uses_score}
        return tuple(name for name, is_used in used.items() if is_used)


class Suite(NamedTuple):
    """What a run's named benchmarks are, and how they become its figure."""

    #: Else they are scores. The score of a suite of times is its operations per second.
    gives_times: bool
    aggregate: str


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
    #: The names of the objectives that are traded against each other.
    tradeoff: tuple[str, ...] = ()
    #: That setting, as a share.
    tolerance: float | None = None
    suite: Suite | None = None
    per_instance: bool = False

    @property
    def is_of_benchmarks(self) -> bool:
        """Whether each benchmark of a suite has a value of it."""
        if not self.suite:
            return False
        return self.metric is SCORE or (self.metric is ELAPSED and self.suite.gives_times)

    @property
    def least_gain(self) -> float:
        """The smallest share that matters."""
        if self.tolerance is not None:
            return self.tolerance
        return _TIME_TOLERANCE if self.is_time else 0.0

    def of_figure(self, name: str) -> "Objective":
        """For one of `figures`, folded and aggregated as this one is."""
        metric = Metric(name, False, name in TIMES)
        return Objective(name, metric, self.figures[name], self.fold, aggregate=self.aggregate)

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
    def is_time(self) -> bool:
        return self.metric.is_time

    @property
    def is_timed(self) -> bool:
        """Whether the machine's speed moves it, as it does a suite's rates."""
        return self.uses_time or self.is_of_benchmarks

    @property
    def needs_time(self) -> bool:
        """Whether a time decides anything, if only through a limit or a trade-off."""
        return self.is_timed or any(metric_of(name) in TIMES for name in self.figures)

    @property
    def folds_runs_by_mean(self) -> bool:
        """Whether repetitions become one value by their mean. Times never do."""
        return self.fold == "mean" and not self.is_time

    @property
    def for_fresh_runs(self) -> "Objective":
        """One representative run would waste all the others."""
        return self._replace(fold="mean") if self.fold == "representative" else self

    @property
    def figures(self) -> Mapping[str, int]:
        """The figures that a run must give, each with the sign of its better direction.

        Empty where the elapsed time and the score are all that is asked for.
        """
        if self.metric.formula and not self.limits and not self.tradeoff:
            return {}
        return _figures(self.name, self.limits, self.tradeoff)

    def value(
        self, elapsed: float, score: float | None, figures: Figures = NO_FIGURES
    ) -> float | None:
        return self.metric.value(elapsed, score, figures)

    def score_for(self, value: float, elapsed: float) -> float:
        """The score that gives this value of the objective in that time."""
        return value * elapsed if self.uses_time else value

    def beats(self, value: float, other: float) -> bool:
        return self.sign * value > self.sign * other

    def missed(self, figures: Figures) -> list[Limit]:
        return [limit for limit in self.limits if not limit.holds(figures)]

    def excess(self, figures: Figures) -> float:
        """By how much these miss the limit that they miss most; see `Limit.excess`."""
        return max((limit.excess(figures) for limit in self.limits), default=-1.0)

    @property
    def traded_signs(self) -> list[int]:
        """What turns the values of `traded` into losses."""
        return [-objective_named(name).sign for name in self.tradeoff]

    def traded(self, figures: Figures) -> list[float]:
        """The value of each objective of `tradeoff`."""
        elapsed, score = figures.get("elapsed", 0.0), figures.get("score")
        return [objective_named(n).value(elapsed, score, figures) or 0.0 for n in self.tradeoff]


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


@lru_cache(maxsize=256)
def objective_named(text: str) -> Objective:
    """`min:elapsed` is `min-elapsed`, and so on, so that each objective has one name."""
    if known := OBJECTIVES.get(re.sub(r"\s*[_:\s]\s*", "-", text.strip().lower())):
        return known
    if not (match := re.fullmatch(r"(?i)\s*(min|max)\s*:\s*([^\s=]+)\s*", text)):
        dashed = re.fullmatch(r"(?i)(min|max)[-_ ](\S+)", text.strip())
        meant = nearest(text, OBJECTIVES, cutoff=0.8) or (dashed and ":".join(dashed.groups()))
        remedy = f"Choose from: {', '.join(OBJECTIVES)}, min:METRIC, max:METRIC."
        meant = meant or nearest(text, OBJECTIVES)
        raise SweepError(
            f"there is no objective '{text}'. " + (f"Did you mean '{meant}'?" if meant else remedy)
        )
    way, name = match[1].lower(), figure_name(match[2])
    metric = ELAPSED if name == "elapsed" else Metric(name, False, name in TIMES)
    return Objective(f"{way}:{name}", metric, -1 if way == "min" else +1)


@lru_cache(maxsize=64)
def _figures(name: str, limits: tuple[Limit, ...], tradeoff: tuple[str, ...]) -> Mapping[str, int]:
    signs: dict[str, int] = {}
    for objective in map(objective_named, (name, *tradeoff)):
        for figure in objective.metric.figure_names:
            is_divisor = objective.metric is RATE and figure == "elapsed"
            signs.setdefault(figure, -1 if is_divisor else objective.sign)
    for limit in limits:
        signs = signs | {figure: signs.get(figure, sign) for figure, sign in limit.signs.items()}
    return signs
