"""The interval of one config's value."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from snakesweep.claims.compare import FEW
from snakesweep.claims.evidence import Evidence
from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.records.plan import CONFIRM, SEARCH, TEST
from snakesweep.records.run import Run
from snakesweep.statistics import bootstrap
from snakesweep.statistics.bootstrap import Doubt
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.intervals import (
    ALPHA,
    Interval,
    deviation,
    finite,
    interval_of,
    rate_interval,
)
from snakesweep.statistics.summary import Summary, aggregate
from snakesweep.statistics.unpaired import pooled_error


def value_interval(
    own: Summary, runs: Sequence[Run], evidence: Evidence, among: int
) -> Interval | None:
    """`own` has its figures from the fresh `runs`, if any. They chose it from `among` configs."""
    objective = evidence.objective.for_fresh_runs
    estimate = own.estimate
    alpha = ALPHA / max(among, 1)
    if estimate is None:
        return None
    values = [run.value(objective) or 0.0 for run in runs or evidence.sound(own.id, SEARCH)]
    may_fail = evidence.may_fail(own.id, SEARCH, CONFIRM, TEST)
    doubt = Doubt((float(may_fail), 0.0), evidence.variation.chance_step)
    if evidence.variation.is_steady and evidence.has_met_all(own.id):
        found = finite(estimate - evidence.variation.unseen, estimate + evidence.variation.unseen)
    elif objective.aggregate:
        found = _over_instances(own, runs, evidence, doubt, alpha)
    elif len(runs) >= FEW and objective.uses_time and not may_fail:
        found = interval_of(values, objective, alpha)
    elif evidence.noise and len(runs) < FEW and not evidence.back_to_back and not may_fail:
        error = pooled_error(
            values, estimate, evidence.noise, objective if runs else evidence.objective
        )
        reach = t_quantile(1 - alpha / 2, evidence.noise.freedom) * error if error else 0.0
        found = finite(estimate - reach, estimate + reach)
    else:
        found = _by_noise(values, estimate, objective, doubt, alpha) if len(runs) > 1 else None
    if found and may_fail and not evidence.variation.failures_repeat:
        ends = (*found, *_if_failures_strike_anywhere(own.id, evidence, alpha))
        found = finite(min(ends), max(ends))
    is_positive = objective.is_time or min(own.values, default=0) > 0
    return found and Interval(max(found.low, 0.0) if is_positive else found.low, found.high)


def _if_failures_strike_anywhere(config_id: str, evidence: Evidence, alpha: float) -> list[float]:
    """Its value at the lowest and at the highest rate of failure that its runs allow.

    With few runs on each instance, a median or a worst case shows nothing of that rate.
    """
    objective, runs = evidence.objective, evidence.sound(config_id, SEARCH, CONFIRM)
    good = defaultdict(list)
    for run in runs:
        if (value := run.measured(objective)) is not None:
            good[run.instance].append(value)
    failed = len(runs) - sum(map(len, good.values()))
    return [
        aggregate(
            objective.aggregate or "mean",
            [(1 - rate) * mean(one) + rate * (objective.penalty or 0.0) for one in good.values()],
            objective.sign,
        )
        for rate in (rate_interval(failed, len(runs), alpha) if good else ())
    ]


def _over_instances(
    own: Summary, runs: Sequence[Run], evidence: Evidence, doubt: Doubt, alpha: float
) -> Interval | None:
    """The runs' noise is in doubt; and if it has not met all instances, that they are a sample."""
    objective, estimate = evidence.objective.for_fresh_runs, own.estimate or 0.0
    by_noise = _by_cell_errors(own, runs, evidence, doubt, alpha)
    if by_noise and len(own.instances) >= evidence.instances:
        return by_noise
    if objective.aggregate == "worst" or len(own.values) < 2:
        return None
    reference = abs(estimate) or 1.0
    pairs = [(value, reference) for value in own.values]
    if not (gain := bootstrap.on_others(pairs, objective, (estimate, reference), doubt, alpha)):
        return None
    ends = [*(reference * (1 + objective.sign * end) for end in gain[1:3]), *(by_noise or ())]
    return finite(min(ends), max(ends))


def _by_cell_errors(
    own: Summary, runs: Sequence[Run], evidence: Evidence, doubt: Doubt, alpha: float
) -> Interval | None:
    """From the error of its value on each instance. None if too few instances were repeated."""
    objective, cells = evidence.objective, defaultdict(list)
    for run in evidence.sound(own.id, SEARCH, CONFIRM):
        cells[run.instance].append(run.value(objective) or 0.0)
    good = {name: [v for v in values if v != objective.penalty] for name, values in cells.items()}
    repeated = [values for values in good.values() if len(values) > 1]
    if (freedom := sum(len(values) - 1 for values in repeated)) < min(FEW, len(cells)):
        return None
    size = mean([abs(value) for value in own.values]) or 1.0
    is_relative = not doubt.step and all(min(values) > 0 for values in repeated)
    shares = (
        deviation(v) / (mean(v) if is_relative else size) * (len(v) - 1) ** 0.5 for v in repeated
    )
    noise = math.hypot(*shares) / freedom**0.5
    # Failures that come and go are noise too. Those that always hit the same instances are not.
    is_flaky = evidence.variation.is_flaky
    failing = (1 + sum(map(len, cells.values())) - sum(map(len, good.values()))) / (
        2 + sum(map(len, cells.values()))
    )
    is_sure = not is_flaky and any(
        len(values) > 1 and not good[name] for name, values in cells.items()
    )
    failing *= doubt.failure[0] * (not is_sure)
    counts, errors = Counter(run.instance for run in runs), []
    for name, value in zip(own.instances, own.values, strict=True):
        usual = mean(good[name]) if good.get(name) else value if is_sure else size
        spread = max(noise * (abs(usual) if is_relative else size), doubt.step / 2) * (
            1 if objective.folds_runs_by_mean else 1.25
        )
        spread = math.hypot(
            spread, (failing * (1 - failing)) ** 0.5 * ((objective.penalty or 0.0) - usual)
        )
        errors.append(
            spread
            / (
                counts[name] or own.runs_done / len(own.instances)
                if not runs
                else counts[name] or 1
            )
            ** 0.5
        )
    quantile = t_quantile(1 - alpha / 4, freedom)
    kind = objective.aggregate or "mean"
    count = len(errors)
    if kind == "mean":
        reach = quantile * math.hypot(*errors) / count
        return finite((own.estimate or 0.0) - reach, (own.estimate or 0.0) + reach)
    # Noise also shifts these aggregates, by up to about its own size.
    factor = (
        t_quantile(1 - alpha / 2 / count, freedom)
        if kind == "worst"
        else quantile / count**0.5
        + (1 if kind == "median" or failing or doubt.step else min(noise, 1))
    )
    floor = 0.0 if min(own.values) >= 0 else -math.inf
    low, high = (
        aggregate(
            kind,
            [max(v + side * factor * e, floor) for v, e in zip(own.values, errors, strict=True)],
            objective.sign,
        )
        for side in (-1, 1)
    )
    return finite(low, high)


def _by_noise(
    values: Sequence[float], estimate: float, objective: Objective, doubt: Doubt, alpha: float
) -> Interval | None:
    """On one input: the gain over a constant, turned into an interval."""
    reference = abs(estimate) or 1.0
    pairs = [(value, reference) for value in values]
    gain = bootstrap.on_these([pairs], objective, (estimate, reference), doubt, alpha)
    return gain and finite(*sorted(reference * (1 + objective.sign * end) for end in gain[1:3]))
