"""What the model explains: each run's objective, whether it failed, and whether it was wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from snakesweep.analysis.sensitivity.axes import Codes, Floats
from snakesweep.model.run import Run
from snakesweep.stats.fold import Summary
from snakesweep.store.stored import RoundData

Flags = NDArray[np.bool_]


class Response(NamedTuple):
    """The arrays have an entry for each run."""

    #: The place of its config in `RoundData.rows`.
    rows: Codes
    #: The same number for runs on one instance at one level of fidelity.
    groups: Codes
    values: Floats
    #: Whether it was stopped, so that its true value is higher.
    is_bound: Flags
    #: When it ended; 0 if that is not known.
    ended: Floats

    def where(self, kept: Flags) -> "Response":
        return Response(*(column[kept] for column in self))  # type: ignore[arg-type]


class Responses(NamedTuple):
    objective: Response
    #: By kind, `failed` or `wrong`: 1 for each such run, and 0 for the others.
    faults: dict[str, Response]


def gather_responses(data: RoundData) -> Responses:
    """A row whose runs were not kept, as in a round of runledger's, counts as one run."""
    places, groups = data.places, dict[tuple[str, str], int]()
    runs = [run for run in data.all_runs if run.id in places]
    records = [
        (
            places[run.id],
            groups.setdefault((run.instance, run.planned.level), len(groups)),
            run.ended,
            *_of_run(run, data),
        )
        for run in runs
    ]
    has_runs = {run.id for run in runs}
    records += [
        (places[row.id], groups.setdefault(("", ""), len(groups)), 0.0, *_of_row(row))
        for row in data.rows.values()
        if row.id not in has_runs
    ]
    rows, group, ended, values, stopped, failed, wrong = np.array(records, float).reshape(-1, 7).T
    every = Response(rows.astype(np.intp), group.astype(np.intp), values, stopped > 0, ended)
    measured = every.where(~np.isnan(values))
    if data.objective.is_time:  # a time is a median, which one slow run does not move
        cells = [measured.rows, measured.groups, measured.is_bound]
        medians = pd.Series(measured.values).groupby(cells).transform("median")
        measured = measured._replace(values=medians.to_numpy())
    faults = {"failed": _fault(every, failed), "wrong": _fault(every, wrong)}
    return Responses(measured, {kind: one for kind, one in faults.items() if len(one.rows)})


def _of_run(run: Run, data: RoundData) -> tuple[float | None, bool, bool | None, bool | None]:
    """Its value, and whether it was stopped, failed and was wrong. None for what is not known."""
    objective = data.objective
    if run.is_bound or run.outcome == "timeout":
        bound = run.wall if objective.is_time else None
        return bound, True, None if run.is_bound else True, None
    if run.is_wrong:
        return None, False, False, True
    value = run.measured(objective)
    return (None, False, True, None) if value is None else (value, False, False, False)


def _of_row(row: Summary) -> tuple[float | None, bool, bool | None, bool | None]:
    if row.outcome == "incorrect":
        return None, False, False, True
    if row.estimate is None:
        return None, False, row.failed or None, None
    return row.estimate, False, False, False


def _fault(every: Response, happened: Floats) -> Response:
    """An instance on which it never happened says nothing of its cause."""
    is_telling = np.isin(every.groups, every.groups[happened == 1]) & ~np.isnan(happened)
    response = every._replace(values=happened, is_bound=np.zeros(len(happened), dtype=bool))
    return response.where(is_telling)
