"""The configs that came closest to winning, each with its figure and how sure that is."""

from typing import NamedTuple

from snakesweep.analysis.instances import on_common_instances
from snakesweep.analysis.winner import Claims
from snakesweep.records.plan import CONFIRM
from snakesweep.records.run import Run
from snakesweep.statistics.intervals import ALPHA, Interval, interval_of
from snakesweep.statistics.paired import Gain, paired_gain
from snakesweep.statistics.summary import Summary, summarise_runs

#: Without a confirmation, this many of the search's best stand in for the finalists.
_BEST_FEW = 5


class Finalist(NamedTuple):
    id: str
    #: Whether the figures come from fresh runs, and not from the search.
    fresh: bool
    #: The runs behind them; with instances, the instances that it shares with the winner.
    samples: int
    estimate: float | None = None
    interval: Interval | None = None
    #: With instances, in place of the estimate: finalists need not have met the same ones.
    gain: Gain | None = None


def finalists(claims: Claims) -> list[Finalist]:
    """The winner first, then the best first. The baseline is among them."""
    data, winner = claims.data, claims.winner
    if not winner:
        return []
    record, sign = data.fresh.record, data.objective.sign
    if record and any(map(data.fresh.has_run, record.finalists)):
        names = list(record.finalists)
    else:
        rows = [row for row in data.rows.values() if row.correct and row.estimate is not None]
        rows.sort(key=lambda row: (-len(row.instances), -sign * (row.estimate or 0.0)))
        names = [row.id for row in rows[:_BEST_FEW]]
    names += [claims.baseline.id] if claims.baseline else []
    others = [name for name in dict.fromkeys(names) if name != winner.id]
    describe = _against_winner if data.objective.aggregate else _alone
    found = [describe(claims, winner, name, len(others) + 1) for name in others]

    def rank(one: Finalist) -> tuple[bool, float]:
        merit = one.gain.value if one.gain else sign * (one.estimate or 0.0)
        return one.gain is None and one.estimate is None, -merit

    is_fresh = bool(claims.runs) and winner is not data.rows.get(winner.id)
    count = len(winner.instances) or (len(claims.runs) if is_fresh else winner.runs_done)
    first = Finalist(winner.id, is_fresh, count, winner.estimate, claims.interval)
    return [first, *sorted(found, key=rank)]


def _alone(claims: Claims, winner: Summary, name: str, among: int) -> Finalist:
    data = claims.data
    # The baseline ran on beside the winner, in runs that chose nothing.
    last = data.fresh.of(name) if claims.confirmed else []
    runs = last or _fresh_runs(claims, name)
    if name in data.fresh.failures and name in data.fresh.barred:
        return Finalist(name, True, len(runs))
    if runs:
        own = summarise_runs(runs, data.objective, 0.0)
        interval = interval_of(own.values, data.objective, ALPHA if last else ALPHA / among)
        return Finalist(name, True, len(runs), own.estimate, _exact(claims, own) or interval)
    if not (row := data.rows.get(name)):
        return Finalist(name, False, 0)
    interval = _exact(claims, row) or claims.interval_by_noise(row)
    return Finalist(name, False, row.runs_done, row.estimate, interval)


def _exact(claims: Claims, row: Summary) -> Interval | None:
    is_exact = claims.data.is_exact
    return Interval(row.estimate, row.estimate) if is_exact and row.estimate is not None else None


def _against_winner(claims: Claims, winner: Summary, name: str, among: int) -> Finalist:
    data, objective = claims.data, claims.data.objective
    if name in data.fresh.failures and name in data.fresh.barred:
        return Finalist(name, True, 0)
    last = [data.fresh.of(one) for one in (name, winner.id)] if claims.confirmed else [[]]
    sides = last if all(last) else [_fresh_runs(claims, one) for one in (name, winner.id)]
    if all(sides):
        pairs = on_common_instances(*(summarise_runs(runs, objective, 0.0) for runs in sides))
        if len(pairs) > 1:
            gain = paired_gain(pairs, objective, ALPHA if all(last) else ALPHA / among)
            return Finalist(name, True, len(pairs), gain=gain)
    own, searched = data.rows.get(name), data.rows.get(winner.id)
    if not own or not searched or own.estimate is None:
        return Finalist(name, False, 0)
    pairs = on_common_instances(own, searched)
    gain = paired_gain(pairs, objective, ALPHA / max(len(data.rows) - 1, 1))
    return Finalist(name, False, len(pairs), gain=gain)


def _fresh_runs(claims: Claims, name: str) -> list[Run]:
    data, record = claims.data, claims.data.fresh.record
    if not record:
        return []
    own = (run for run in data.later_runs if run.id == name and run.stage == CONFIRM)
    return [run for run in own if run.rep >= record.pick_from and run.is_sound(data.objective)]
