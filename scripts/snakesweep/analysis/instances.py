"""What a round with instances says: on those of the search, and on the held-out ones."""

import math
from collections.abc import Sequence

from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.records.run import Run
from snakesweep.statistics.intervals import Interval, finite, interval_of
from snakesweep.statistics.paired import Gain, Pairs, gain_json, paired_gain
from snakesweep.statistics.summary import Summary, aggregate, fold_instance


def on_common_instances(own: Summary, other: Summary) -> Pairs:
    theirs = dict(zip(other.instances, other.values, strict=True))
    return [(v, theirs[i]) for i, v in zip(own.instances, own.values, strict=True) if i in theirs]


def interval_over_instances(
    data: RoundData, winner: Summary, fresh: Sequence[Run], alpha: float
) -> Interval | None:
    """For the aggregate over all the search's instances.

    Where fresh runs have repeated all of them, only the runs' noise is in doubt. Otherwise the
    instances that it met count as a sample.
    """
    objective, row, estimate = data.objective, data.rows.get(winner.id), winner.estimate or 0.0
    everywhere = len({run.instance for run in fresh}) == data.info.instances
    if row and everywhere and not data.is_partial(row.id):
        again = paired_gain(on_common_instances(winner, row), objective, alpha)
        if again and again.relative:
            reach = abs(estimate) * (again.high - again.low) / 2
            return finite(estimate - reach, estimate + reach)
    found = interval_of(winner.values, objective, alpha)
    if found and min(winner.values) > 0:  # a skewed sample can reach below zero
        found = Interval(max(found.low, 0.0), found.high)
    # Fresh runs may have corrected the estimate since these values were taken.
    shift = estimate - aggregate(objective.aggregate or "mean", winner.values, objective.sign)
    return found and finite(min(found.low + shift, estimate), max(found.high + shift, estimate))


class HeldOut:
    """The winner against the baseline on `test_instances`."""

    def __init__(self, data: RoundData, winner: str) -> None:
        objective, baseline = data.objective, data.info.baseline
        runs = {name: [r for r in data.fresh.tests if r.id == name] for name in (winner, baseline)}
        #: The winner's runs that gave no result and have no penalty to count as.
        self.failures = [run for run in runs[winner] if not run.is_sound(objective)]
        self.planned: int = data.info.test_instances
        own, theirs = (_by_instance(runs[name], objective) for name in (winner, baseline))
        self.estimate: float | None = None
        if own and not self.failures:
            value = aggregate(objective.aggregate or "mean", list(own.values()), objective.sign)
            self.estimate = None if math.isnan(value) else value
        self.instances = len(own)
        self.gain: Gain | None = None
        if own and baseline == winner:
            self.gain = Gain(0.0, 0.0, 0.0)
        elif theirs and not self.failures:
            pairs = [(value, theirs[name]) for name, value in own.items() if name in theirs]
            self.gain, self.instances = paired_gain(pairs, objective), len(pairs)

    def to_json(self) -> Json:
        return {**gain_json(self.gain), "estimate": self.estimate, "instances_done": self.instances}


def _by_instance(runs: Sequence[Run], objective: Objective) -> dict[str, float]:
    sound: dict[str, list[Run]] = {}
    for run in (run for run in runs if run.is_sound(objective)):
        sound.setdefault(run.instance, []).append(run)
    return {name: fold_instance(own, objective).value for name, own in sound.items()}


def instance_columns(data: RoundData, rows: Sequence[Summary]) -> dict[str, list[float | None]]:
    """The leaderboard's columns for a round with instances."""
    sign = data.objective.sign
    best: dict[str, float] = {}
    solved: list[dict[str, float]] = []
    for row in rows:
        runs = data.runs.get(row.id, ())
        failed = {
            run.instance for run in runs if not run.correct or run.measured(data.objective) is None
        }
        values = zip(row.instances, row.values, strict=True)
        solved.append({name: value for name, value in values if name not in failed})
        for name, value in solved[-1].items() if row.estimate is not None else ():
            best[name] = sign * max(sign * value, sign * best.get(name, -sign * math.inf))

    def share(value: float | None, top: float | None) -> float:
        if value is None or top is None:
            return 0.0
        if min(value, top) <= 0:
            return float(value == top)
        return min(float((value / top) ** sign), 1.0)

    return {
        "instances_done": [len(row.instances) for row in rows],
        "solved": [len(own) for own in solved],
        "wins": [sum(value == best.get(name) for name, value in own.items()) for own in solved],
        "relative": [
            mean([share(own.get(name), best.get(name)) for name in row.instances])
            if row.instances and row.estimate is not None
            else None
            for row, own in zip(rows, solved, strict=True)
        ],
    }
