"""Which two configs a round's page compares, benchmark by benchmark. No pandas here."""

from snakesweep.analysis.comparison import Comparison
from snakesweep.analysis.leaderboard import ranked_rows
from snakesweep.analysis.side import Side
from snakesweep.store.stored import RoundData


def main_comparison(data: RoundData) -> Comparison | None:
    """The winner against the baseline, or else the runner-up against the winner.

    None unless both have run a suite.
    """
    if not data.objective.is_of_benchmarks or not (winner := data.best()):
        return None
    ids = [
        row.id
        for row in ranked_rows(data)
        if row.id != winner.id and any(run.benchmarks for run in data.runs_of(row))
    ]
    if not ids or winner.id not in data.rows:
        return None
    won = Side(data, winner.id if len(data.rows) == 2 else None)  # of two, neither was picked
    if data.info.baseline in ids:
        return Comparison(Side(data, data.info.baseline), won)
    return Comparison(won, Side(data, ids[0]))
