"""A row of results.csv, and the fold that makes it from a config's repetitions."""

from collections.abc import Iterable
from typing import NamedTuple

from snakesweep.records.objective import Objective
from snakesweep.records.run import Run

COLUMNS = ("id", "elapsed", "correct", "score", "exit_code", "rep_done", "run_id", "notes")

#: The rows that say something about the objective.
EVIDENCE = ("ok", "raced")


class Row(NamedTuple):
    id: str
    elapsed: float
    correct: bool
    #: None if the program reported none.
    score: float | None
    exit_code: int
    rep_done: int
    run_id: str
    notes: str
    #: No repetition was trusted, so `elapsed` and `score` are no measurements.
    penalty: bool = False

    def value(self, objective: Objective) -> float | None:
        """The objective, if this row is evidence."""
        if self.notes not in EVIDENCE:
            return None
        return objective.value(self.elapsed, self.score)

    def raced(self) -> "Row":
        return self._replace(correct=False, notes="raced") if self.correct else self


def fold(runs: Iterable[Run], objective: Objective, timeout: float) -> Row:
    """Fold one config's repetitions (at least one) into its row."""
    runs = sorted(runs, key=lambda run: run.rep)
    trusted = sorted(
        (run.elapsed or 0.0, run.rep, run) for run in runs if run.value(objective) is not None
    )
    # A repetition that gave nothing says more than one that gave a wrong answer.
    faults = [run for run in runs if run.value(objective) is None]
    faults += [run for run in runs if not run.correct]
    if trusted:
        low, high = trusted[(len(trusted) - 1) // 2], trusted[len(trusted) // 2]
        typical = low[2] if low[1] < high[1] else high[2]
        elapsed, score = low[0] / 2 + high[0] / 2, typical.score
    else:
        typical = faults[0]
        elapsed, score = (typical.wall if typical.outcome == "capped" else timeout), None
    named = faults[0] if faults else typical
    return Row(
        id=named.id,
        elapsed=elapsed,
        correct=not faults,
        score=score,
        exit_code=named.exit_code,
        rep_done=len(runs),
        run_id=named.name,
        notes=named.notes(objective),
        penalty=not trusted,
    )


def best_row(rows: Iterable[Row], objective: Objective) -> Row | None:
    """The best correct row; of equals, the first."""
    best, best_value = None, 0.0
    for row in rows:
        value = row.value(objective) if row.correct else None
        if value is not None and (best is None or objective.beats(value, best_value)):
            best, best_value = row, value
    return best
