"""The configs that came closest to winning, each with its figure and how sure that is."""

from typing import NamedTuple

from snakesweep.analysis.claims import Claims
from snakesweep.claims.evidence import CHOOSING
from snakesweep.claims.value import value_interval
from snakesweep.claims.winner import with_fresh_figures
from snakesweep.records.plan import CONFIRM
from snakesweep.statistics.gain import Gain
from snakesweep.statistics.intervals import Interval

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
    #: With instances, in place of the estimate: the winner's gain over it.
    gain: Gain | None = None


def finalists(claims: Claims) -> list[Finalist]:
    """The winner first, then the best first. The baseline is among them."""
    data, winner, evidence = claims.data, claims.winner, claims.data.evidence
    if not winner:
        return []
    if evidence.record and any(evidence.runs(name, CONFIRM) for name in evidence.record.finalists):
        names = list(evidence.record.finalists)
    else:
        rows = sorted(
            (row for row in evidence.ranked if row.correct), key=lambda row: -len(row.instances)
        )
        names = [row.id for row in rows[:_BEST_FEW]]
    names += [claims.baseline.id] if claims.baseline else []
    others = [name for name in dict.fromkeys(names) if name != winner.id]
    found = [_described(claims, winner.id, name, len(others) + 1) for name in others]

    def rank(one: Finalist) -> tuple[bool, float]:
        behind = one.gain.value if one.gain else -data.objective.sign * (one.estimate or 0.0)
        return one.gain is None and one.estimate is None, behind

    is_fresh = bool(claims.runs) and winner is not data.rows.get(winner.id)
    count = len(winner.instances) or (len(claims.runs) if is_fresh else winner.runs_done)
    return [
        Finalist(winner.id, is_fresh, count, winner.estimate, claims.interval),
        *sorted(found, key=rank),
    ]


def _described(claims: Claims, winner: str, name: str, among: int) -> Finalist:
    data, evidence = claims.data, claims.data.evidence
    if name in evidence.failures and name in evidence.barred:
        return Finalist(name, True, len(evidence.sound(name, CONFIRM)))
    if data.objective.aggregate:
        compared = claims.compared(winner, name)
        return Finalist(name, compared.fresh, compared.instances, gain=compared.gain)
    # The baseline ran on beside the winner, in runs that chose nothing.
    measured = evidence.fresh(name) if claims.confirmed else []
    runs, row = measured or evidence.sound(name, CHOOSING), data.rows.get(name)
    if not (own := with_fresh_figures(runs, None, data.objective) if runs else row):
        return Finalist(name, False, 0)
    interval = value_interval(
        own, runs, evidence, 1 if measured else among if runs else len(evidence.ranked)
    )
    return Finalist(name, bool(runs), own.runs_done, own.estimate, interval)
