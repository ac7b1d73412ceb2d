"""How far a round has got, as `snakesweep status --json` prints it. No pandas here."""

import time

from snakesweep.model.plan import CONFIRM, SEARCH, SIMPLIFY, TEST
from snakesweep.store.files import Json
from snakesweep.store.liveness import is_alive
from snakesweep.store.stored import RoundData


def status_of(data: RoundData) -> Json:
    alive, best = data.status == "running" and is_alive(data.round), data.best()
    invocation = data.info.last_invocation
    runs = data.all_runs
    deadline, stage = invocation.get("deadline"), _stage(data)
    total = invocation.get("configs", len(data.configs))
    return {
        "schema_version": 1,
        "sweep": data.round.name,
        "status": data.status,
        "alive": alive,
        "host": invocation.get("host"),
        "pid": invocation.get("pid") if alive else None,
        "stage": stage,
        "objective": data.objective.name,
        "configs": total and max(total, len(data.rows)),
        "rows": len(data.rows),
        "runs": len(runs),
        "seconds_since_last_run": time.time() - max(r.ended for r in runs) if runs else None,
        "seconds_to_deadline": max(deadline - time.time(), 0) if alive and deadline else None,
        "seconds_of_search_left": _search_left(data, total) if alive and stage == SEARCH else None,
        "best": best and {"id": best.id, "value": best.estimate, "args": data.described(best.id)},
    }


def _stage(data: RoundData) -> str | None:
    """The stage of the last step on record; None for a round that is complete."""
    if data.status == "complete":
        return None
    if not (record := data.confirmation) or record.is_outdated:
        return SEARCH
    if record.simplification and not record.simplification.done:
        return SIMPLIFY
    last = max(data.later_runs, key=lambda run: run.ended, default=None)
    return TEST if last and last.stage == TEST else CONFIRM


def _search_left(data: RoundData, total: int | None) -> float | None:
    """The seconds that the search still needs, at the pace of this invocation.

    None in a race over instances, which gives rows long before it is done.
    """
    began = data.info.invocations[-1]["began"]
    fresh = sum(data.runs[name][-1].ended > began for name in data.rows if data.runs.get(name))
    if not total or not fresh or any(map(data.is_partial, data.rows)):
        return None
    return float((time.time() - began) / fresh * max(total - len(data.rows), 0))
