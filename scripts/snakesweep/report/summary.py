"""The closing summary of a round, for the console."""

from snakesweep.model.objective import Objective
from snakesweep.report import verdict, winners
from snakesweep.store.files import Json


def summary_lines(summary: Json, objective: Objective) -> list[str]:
    """`summary` is `analysis.answer`'s. A table of winners comes before the single one."""
    if not summary["winners"]:
        return verdict.winner_lines(summary, objective)
    lines = winners.table_lines(summary["winners"], objective)
    if not summary["best"]:
        return lines
    single = (f"  {line}" for line in verdict.winner_lines(summary, objective))
    return [*lines, "With one config for all instances:", *single]
