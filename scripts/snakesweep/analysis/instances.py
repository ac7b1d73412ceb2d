"""What a round with instances says: on those of the search, and on the held-out ones."""

import math
from collections.abc import Sequence

from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.records.numbers import mean
from snakesweep.records.run import Run
from snakesweep.statistics.intervals import Interval, finite, interval_of
from snakesweep.statistics.paired import Gain, Pairs, gain_json, paired_gain
from snakesweep.statistics.summary import Summary, summarise_runs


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
    everywhere = len({run.instance for run in fresh}) == data.info["instances"]
    if row and everywhere and not data.is_partial(row.id):
        again = paired_gain(on_common_instances(winner, row), objective, alpha)
        if again and again.relative:
            reach = abs(estimate) * (again.high - again.low) / 2
            return finite(estimate - reach, estimate + reach)
    found = interval_of(winner.values, objective, alpha)
    if found and min(winner.values) > 0:  # a skewed sample can reach below zero
        found = Interval(max(found.low, 0.0), found.high)
    return found and Interval(min(found.low, estimate), max(found.high, estimate))


class HeldOut:
    """The winner against the baseline on `test_instances`."""

    def __init__(self, data: RoundData, winner: str) -> None:
        objective, baseline = data.objective, data.info.get("baseline")
        runs = {name: [r for r in data.fresh.tests if r.id == name] for name in (winner, baseline)}
        #: The winner's runs that gave no result and have no penalty to count as.
        self.failures = [run for run in runs[winner] if not run.is_sound(objective)]
        self.planned: int = data.info["test_instances"]
        own = summarise_runs(runs[winner], objective, 0.0) if runs[winner] else None
        self.estimate = own.estimate if own else None
        self.instances = len(own.instances) if own else 0
        self.gain: Gain | None = None
        if own and baseline == winner:
            self.gain = Gain(0.0, 0.0, 0.0)
        elif own and runs[baseline] and not self.failures:
            pairs = on_common_instances(own, summarise_runs(runs[baseline], objective, 0.0))
            self.gain, self.instances = paired_gain(pairs, objective), len(pairs)

    def to_json(self) -> Json:
        return {**gain_json(self.gain), "estimate": self.estimate, "instances_done": self.instances}


def instance_columns(data: RoundData, rows: Sequence[Summary]) -> dict[str, list[float | None]]:
    """The leaderboard's columns for a round with instances."""
    sign = data.objective.sign
    best: dict[str, float] = {}
    solved: list[dict[str, float]] = []
    for row in rows:
        runs = data.runs.get(row.id, ())
        failed = {run.instance for run in runs if run.status(data.objective) != "ok"}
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
