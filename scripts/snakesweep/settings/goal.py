"""The settings that say what is best: `objective`, `require`, `tradeoff` and `sizes`."""

import re
from collections.abc import Mapping
from typing import Any

from snakesweep import limits
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.limit import BUILT_IN_METRICS, Limit, metric_of
from snakesweep.model.objective import Objective, Suite, objective_named
from snakesweep.run.measure import figure_names
from snakesweep.settings.declaration import value_of
from snakesweep.settings.measure_reader import parse_measure, suite_of
from snakesweep.settings.recipe import Recipe


def read_goal(given: Mapping[str, Any]) -> Objective:
    """Without `objective`, the first of `tradeoff` picks the winner."""
    traded = [objective_named(name) for item in given.get("tradeoff", ()) for name in _names(item)]
    labels = {objective.label for objective in traded}
    if "tradeoff" in given and not 2 <= len(labels) == len(traded) <= limits.TRADED:
        raise SweepError(
            f"the setting 'tradeoff' takes 2 to {limits.TRADED} objectives on different metrics, "
            "as in [min:elapsed, min:size]."
        )
    suite = suite_of(parse_measure(value_of(given, "measure")), given.get("aggregate"))
    if traded and "objective" not in given:
        objective = traded[0]
    elif suite and suite.gives_times:
        objective = objective_named(given.get("objective", "min-elapsed"))
    else:
        objective = objective_named(value_of(given, "objective"))
    required = tuple(Limit(text.strip()) for text in dict.fromkeys(given.get("require", ())))
    for limit in required:
        limit.use_units(dict.fromkeys(given.get("sizes", ()), "B"))
    if suite:
        _check_suite(objective, suite)
    tradeoff = tuple(one.name for one in traded)
    return objective._replace(limits=required, tradeoff=tradeoff, suite=suite)


def _check_suite(objective: Objective, suite: Suite) -> None:
    if suite.gives_times and objective.name in ("min-score", "score-per-sec"):
        raise SweepError(
            f"this suite reports times, so {objective.name} would prefer the slower config. "
            "Set objective: min-elapsed."
        )
    if not suite.gives_times and objective.name in ("min-elapsed", "score-per-sec"):
        raise SweepError(
            f"this suite's pattern reads scores, so {objective.name} would not judge its "
            "benchmarks. Set objective: max-score or min-score, or name the group elapsed."
        )


def check_metrics(objective: Objective, recipe: Recipe) -> None:
    """Refuse a metric that no run can have."""
    for name in recipe.sizes:
        if name.lower() in (*BUILT_IN_METRICS, "score", "correct") or re.search(r"[\s=]", name):
            raise SweepError(
                f"the setting 'sizes' cannot have the name '{name}'. Use a word of your own, as in "
                '{size: "{run_dir}/out.xz"}.'
            )
    reported = figure_names(recipe.measure)
    if reported is None:
        return
    known = [*BUILT_IN_METRICS, *recipe.sizes, *reported]
    if recipe.service:
        known += ["service_cpu_sec", "service_maxrss_mb"]
    for name in map(metric_of, objective.figures):
        if name.casefold() not in map(str.casefold, known):
            raise SweepError(
                f"no run has the metric '{name}': neither 'measure' nor 'sizes' gives it. "
                + suggestion(name, (one for one in known if one != "correct"))
            )


def _names(item: str) -> list[str]:
    return [name for name in item.split(",") if name.strip()]
