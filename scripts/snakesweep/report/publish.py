"""A round's reports, as the text of each file."""

import csv
import io
import re
from typing import TYPE_CHECKING, Any

from snakesweep.analysis.claims import Claims
from snakesweep.analysis.leaderboard import Columns, leaderboard
from snakesweep.analysis.run_tables import pareto_table, run_table
from snakesweep.model.numbers import parse_number
from snakesweep.model.objective import Objective
from snakesweep.model.plan import Standing
from snakesweep.report import page
from snakesweep.store import files
from snakesweep.store.stored import RoundData

if TYPE_CHECKING:
    from snakesweep.analysis.api import Analysis

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")

#: By file name.
Texts = dict[str, str]


class Reports:
    """The tables and the outline are quick, and need no library that is slow to import."""

    def __init__(self, data: RoundData) -> None:
        self._data, self._board, self.claims = data, leaderboard(data), Claims(data)

    def tables(self) -> Texts:
        data, optional = self._data, {}
        if data.objective.tradeoff:
            optional["pareto.csv"] = spreadsheet(pareto_table(data))
        if self.claims.winners:
            optional["winners.csv"] = spreadsheet(self.claims.winners.columns())
        return optional | {
            "leaderboard.csv": spreadsheet(self._board),
            "winner.json": files.to_json(self.claims.to_json()),
            "runs.csv": spreadsheet(run_table(self._data)),
        }

    def outline(self) -> Texts:
        """Stands in for the analysis until that is done, so that no stale winner is on show."""
        data = self._data
        analysed = sum(row.estimate is not None for row in data.rows.values())
        report = {
            "schema_version": 1,
            "sweep": data.round.name,
            "status": data.status,
            "objective": data.objective.name,
            "rows_analysed": analysed,
            "rows_excluded": len(data.rows) - analysed,
            "rows_capped": sum(row.standing is Standing.CAPPED for row in data.rows.values()),
            "exact": False,
            "model": None,
            "marginals": [],
            "heatmaps": [],
            "heatmaps_truncated": True,
            "tied": [],
            "skipped": ["marginals", "pairs"],
        }
        return self._with_page(report, None)

    def analysis(self, *, with_pairs: bool) -> Texts:
        from snakesweep.analysis.api import Analysis

        analysis = Analysis(self._data, with_pairs=with_pairs, claims=self.claims)
        return self._with_page(analysis.json, analysis)

    def _with_page(self, report: files.Json, analysis: "Analysis | None") -> Texts:
        folder = self._data.round.path
        return {
            "sensitivity.json": files.to_json(report),
            "report.html": page.render(self.claims, self._board, report, analysis, folder),
        }


def report_names(objective: Objective) -> list[str]:
    names = ["winner.json", "leaderboard.csv", "runs.csv", "sensitivity.json"]
    if objective.tradeoff:
        names.append("pareto.csv")
    if objective.per_instance:
        names.insert(0, "winners.csv")
    return [*names, "report.html"]


def publish(data: RoundData) -> None:
    """Write every report. While the round runs, the pairs are left out."""
    reports = Reports(data)
    write(data, reports.tables() | reports.analysis(with_pairs=data.status != "running"))


def write(data: RoundData, texts: Texts) -> None:
    # A table of earlier settings would pass for this one's.
    for name in {"pareto.csv", "winners.csv"} - set(report_names(data.objective)):
        (data.round.path / name).unlink(missing_ok=True)
    for name, text in texts.items():
        files.write_atomic(data.round.path / name, text)


def spreadsheet(columns: Columns) -> str:
    safe = []
    for column in columns.values():
        risky = {text: _inert(text) for text in set(column) if _is_formula(text)}
        safe.append([risky.get(text, text) for text in column] if risky else column)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_inert(name) if _is_formula(name) else name for name in columns)
    writer.writerows(zip(*safe, strict=True))
    return out.getvalue()


def _is_formula(text: Any) -> bool:
    return isinstance(text, str) and bool(_FORMULA.match(text)) and parse_number(text) is None


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}"
