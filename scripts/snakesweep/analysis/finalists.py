"""The configs that came closest to winning, each with its figure and how sure that is."""

from typing import NamedTuple

from snakesweep.analysis.claims import Claims
from snakesweep.model.plan import CONFIRM, SEARCH
from snakesweep.stats.claims.intervals import Interval
from snakesweep.stats.fold import summarise_runs
from snakesweep.stats.gain import Gain
from snakesweep.stats.sequential import ALPHA

#: Without a confirmation, this many of the search's best stand in for the finalists.
_BEST_FEW = 5


class Finalist(NamedTuple):
    id: str
    #: Whether the figures come from runs that were made after the search.
    fresh: bool
    #: The runs behind them; with instances, the instances that it shares with the winner.
    samples: int
    estimate: float | None = None
    interval: Interval | None = None
    #: With instances, in place of the estimate: the winner's gain over it.
    gain: Gain | None = None


def finalists(claims: Claims) -> list[Finalist]:
    """The winner first, then the best first. The baseline is among them."""
    data, winner, record = claims.data, claims.winner, claims.data.confirmation
    if not winner:
        return []
    sign = data.objective.sign
    if record and record.finalists:
        names = [*record.candidates, *record.finalists]
    else:
        rows = [row for row in data.rows.values() if row.correct]
        rows.sort(key=lambda row: (-len(row.instances), -sign * (row.estimate or 0.0)))
        names = [row.id for row in rows[:_BEST_FEW]]
    if claims.baseline:
        names.append(claims.baseline.id)
    others = [name for name in dict.fromkeys(names) if name != winner.id]
    found = [_described(claims, winner.id, name, len(others)) for name in others]

    def rank(one: Finalist) -> tuple[bool, float]:
        behind = one.gain.value if one.gain else -sign * (one.estimate or 0.0)
        return one.gain is None and one.estimate is None, behind

    count = len(winner.instances) or winner.runs_done
    first = Finalist(winner.id, claims.confirmed, count, winner.estimate, claims.interval)
    return [first, *sorted(found, key=rank)]


def _described(claims: Claims, winner: str, name: str, among: int) -> Finalist:
    data, evidence = claims.data, claims.data.evidence
    later = evidence.fresh(name) or evidence.sound(name, CONFIRM)
    if name in evidence.failures and name in data.judgement.barred:
        return Finalist(name, True, len(later))
    if data.objective.aggregate:
        compared = claims.compared(winner, name, chosen=True)
        is_fresh = bool(evidence.blocks(winner, name, CONFIRM))
        return Finalist(name, is_fresh, compared.instances, gain=compared.gain)
    if later:
        estimate = summarise_runs(later, data.objective.for_fresh_runs, 0.0).estimate
        return Finalist(name, True, len(later), estimate, claims.interval_of(later, ALPHA / among))
    if not (row := data.rows.get(name)):
        return Finalist(name, False, 0)
    interval = None if claims.back_to_back else claims.interval_of(evidence.sound(name, SEARCH))
    return Finalist(name, False, row.runs_done, row.estimate, interval)
