"""The real planner on a simulated clock, with one slot."""

import math
from collections.abc import Callable
from typing import NamedTuple

from snakesweep.planning.planner import Planner
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedRun
from snakesweep.records.run import Run


class Result(NamedTuple):
    """What a program would do if it were left to finish."""

    seconds: float
    score: float | None = None
    outcome: str = "completed"


#: From the config, the planned run and the time at which it starts.
Program = Callable[[Config, PlannedRun, float], Result]


def simulate(planner: Planner, program: Program, room: int = 1, stop: float = math.inf) -> float:
    """Returns the time spent. `room` runs are admitted at a time; `stop` is like a kill."""
    deadline, timeout = planner.context.deadline, planner.standings.policy.timeout
    end, spent = min(stop, (deadline.elapse or math.inf) - deadline.margin), 0.0
    while not planner.finished and spent <= max(end, 0):
        proposal = planner.plan(spent, room)
        if proposal.computation:
            proposal.computation()
        for batch in proposal.batches:
            for run in batch.runs:
                made = None
                if spent <= end and (permit := planner.start(run, spent)):
                    result = program(planner.standings.configs[run.config_id], run, spent)
                    made = _finished(run, result, permit.cap, timeout, spent)
                    spent += made.wall
                planner.end(run, made if spent <= end else None)
            planner.finish_batch(batch)
        planner.standings.take_unwritten()
    return spent


def _finished(
    run: PlannedRun, result: Result, cap: float | None, timeout: float, began: float
) -> Run:
    wall, score, outcome = result
    if cap is not None and cap < min(wall, timeout):
        wall, outcome = cap, "capped"
    elif wall > timeout:
        wall, outcome = timeout, "timeout"
    return Run(
        id=run.config_id,
        rep=run.rep,
        name="_".join(map(str, run)),
        outcome=outcome,
        exit_code=int(outcome != "completed"),
        wall=wall,
        busy=wall,
        elapsed=wall,
        score=score,
        ended=began + wall,
        instance=run.instance,
        stage=run.stage,
    )
