"""`per_instance`: each instance is judged as a round of its own, by the runs on it alone."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence

from snakesweep.model.confirmation import Confirmation
from snakesweep.model.run import Run
from snakesweep.stats.claims.evidence import Evidence
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.fold import summarise_runs


def judgements(evidence: Evidence, instances: Sequence[str]) -> dict[str, Judgement]:
    """By instance. All of them together have the chance of error that one round has.

    A config that fails on one instance may win another, but not one that has answered wrongly.
    """
    objective = evidence.objective._replace(aggregate=None)
    searched = [run for runs in evidence.searched.values() for run in runs]
    wrong = {run.id for run in (*searched, *evidence.later) if run.is_wrong}
    searched_on, later_on, stopped_on = map(
        _by_instance, (searched, evidence.later, evidence.stopped)
    )
    found = {}
    for instance in instances:
        by_id: dict[str, list[Run]] = defaultdict(list)
        for run in searched_on[instance]:
            by_id[run.id].append(run)
        own = dataclasses.replace(
            evidence,
            objective=objective,
            rows={name: summarise_runs(runs, objective, 0.0) for name, runs in by_id.items()},
            searched=dict(by_id),
            later=later_on[instance],
            stopped=stopped_on[instance],
            record=evidence.record and _record_of(evidence.record, instance),
            instances=0,
            excluded=evidence.excluded | wrong,
            answers=len(instances),
        )
        found[instance] = Judgement(own)
    return found


def _by_instance(runs: Iterable[Run]) -> dict[str, list[Run]]:
    found: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        found[run.instance].append(run)
    return found


def _record_of(record: Confirmation, instance: str) -> Confirmation:
    own = record._replace(candidates=tuple(record.tried.get(instance, ())), contenders=())
    if instance not in record.winners:
        return own.outdated()
    return own._replace(leader=record.winners[instance])
