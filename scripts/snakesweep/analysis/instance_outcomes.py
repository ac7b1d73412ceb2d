"""The winner against the baseline, instance by instance."""

from collections.abc import Iterable
from typing import NamedTuple

from snakesweep.analysis.claims import Claims
from snakesweep.model.objective import Objective
from snakesweep.model.plan import TEST
from snakesweep.model.run import CAPPED, Run
from snakesweep.stats.fold import fold_instance


class Result(NamedTuple):
    #: None if it gave no result, and there is no penalty to count that as.
    value: float | None
    run_id: str


class Outcome(NamedTuple):
    instance: str
    #: Where both results come from: `search`, `fresh` or `unseen`.
    source: str
    winner: Result
    baseline: Result

    def side(self, sign: int) -> int:
        """1 if the winner did better, -1 if worse."""
        own, other = self.winner.value, self.baseline.value
        if own is None or other is None:
            return (own is not None) - (other is not None)
        return sign * ((own > other) - (own < other))


def outcomes(claims: Claims) -> list[Outcome]:
    """Fresh runs replace the search's on an instance where both configs have some."""
    data, winner, baseline = claims.data, claims.winner, claims.data.info.baseline
    if not data.objective.aggregate or not winner or not baseline or baseline == winner.id:
        return []
    names = (winner.id, baseline)
    sources: dict[str, list[Iterable[Run]]] = {
        "search": [data.runs.get(name, ()) for name in names],
        "fresh": [data.evidence.fresh(name) for name in names],
        "unseen": [data.evidence.runs(name, TEST) for name in names],
    }
    found: dict[str, Outcome] = {}
    for source, sides in sources.items():
        own, other = (_results(runs, data.objective) for runs in sides)
        found |= {n: Outcome(n, source, own[n], other[n]) for n in own if n in other}
    return list(found.values())


def _results(runs: Iterable[Run], objective: Objective) -> dict[str, Result]:
    by_instance: dict[str, list[Run]] = {}
    for run in runs:
        if run.outcome != CAPPED:  # it was stopped, so its result is not known
            by_instance.setdefault(run.instance, []).append(run)
    results = {}
    for name, own in by_instance.items():
        if bad := next((run for run in own if not run.is_sound(objective)), None):
            results[name] = Result(None, bad.name)
        else:
            folded = fold_instance(own, objective)
            results[name] = Result(folded.value, folded.typical.name)
    return results
