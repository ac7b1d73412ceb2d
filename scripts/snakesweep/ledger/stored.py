"""A round's content in memory, read without changing anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snakesweep.errors import SweepError
from snakesweep.ledger import files
from snakesweep.ledger.results import read_results, result_line
from snakesweep.ledger.rounds import Round
from snakesweep.records.config import Config
from snakesweep.records.objective import OBJECTIVES, Objective
from snakesweep.records.row import Row, best_row, fold
from snakesweep.records.run import Run


@dataclass(frozen=True)
class RoundData:
    round: Round
    #: round.json; empty for a round of runledger's.
    info: files.Json
    objective: Objective
    status: str
    configs: Mapping[str, Config]
    #: In the order of results.csv. Each has a config.
    rows: Mapping[str, Row]
    runs: Mapping[str, Sequence[Run]]
    warnings: Sequence[str] = ()

    def best(self) -> Row | None:
        return best_row(self.rows.values(), self.objective)

    def values(self, config_id: str) -> list[float]:
        """The objective of each trusted repetition."""
        values = (run.value(self.objective) for run in self.runs.get(config_id, ()))
        return [value for value in values if value is not None]


def load_round(path: Path, objective: Objective | None = None) -> RoundData:
    """Needs only configs.tsv and results.csv. The run index, if any, adds unrounded values."""
    round_ = Round(path.resolve())
    if not (round_.results_csv.is_file() and round_.configs_tsv.is_file()):
        raise SweepError(
            f"{path} is no round: it lacks results.csv or configs.tsv. "
            "Name a folder such as sweeps/latest."
        )
    # In a live round a row is written after its config and its runs, so it is read first.
    printed, unreadable = read_results(round_.results_csv)
    info, configs = round_.info() or {}, round_.configs()
    runs: dict[str, list[Run]] = {}
    for run in round_.snapshots.indexed().values():
        runs.setdefault(run.id, []).append(run)
    own = OBJECTIVES[info["objective"]] if info else _likely_objective(round_, printed)
    rows = {
        row.id: _refined(row, runs.get(row.id, []), own, objective or own)
        for row in printed.values()
        if row.id in configs
    }
    warnings = []
    if unreadable:
        warnings.append(f"{unreadable} torn or unreadable line(s) of results.csv ignored")
    if len(rows) < len(printed):
        warnings.append(f"{len(printed) - len(rows)} row(s) without a config ignored")
    status = _status(round_, info, finished=len(rows) == len(configs))
    return RoundData(round_, info, objective or own, status, configs, rows, runs, warnings)


def _refined(row: Row, runs: list[Run], own: Objective, wanted: Objective) -> Row:
    """The row folded afresh, provided that these runs are the ones that made it."""
    if len(runs) > row.rep_done:
        runs = sorted(runs, key=lambda run: run.rep)[: row.rep_done]
    if not runs:
        return row

    def refold(objective: Objective) -> Row:
        folded = fold(runs, objective, timeout=row.elapsed)
        return folded.raced() if row.notes == "raced" else folded

    exact = refold(own)
    if result_line(exact) != result_line(row):
        return row
    return exact if wanted is own else refold(wanted)


def _likely_objective(round_: Round, rows: Mapping[str, Row]) -> Objective:
    """runledger records the objective only in the incumbent."""
    incumbent = files.read_json(round_.path.parent.parent / "state" / "incumbent.json") or {}
    if incumbent.get("source_sweep") == round_.name and incumbent.get("objective") in OBJECTIVES:
        return OBJECTIVES[incumbent["objective"]]
    scores = [row.score for row in rows.values() if row.correct]
    return OBJECTIVES["min-elapsed" if scores and not any(scores) else "max-score"]


def _status(round_: Round, info: files.Json, finished: bool) -> str:
    if info:
        killed = info["status"] == "running" and not files.is_locked(round_.lock)
        return "interrupted" if killed else str(info["status"])
    if finished:
        return "complete"
    log = round_.errors_log
    return "cutoff" if log.is_file() and b"anytime cutoff" in log.read_bytes() else "interrupted"
