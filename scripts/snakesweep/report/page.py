"""report.html: one page that needs no network."""

import importlib.util
import os
import shlex
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from snakesweep.analysis.answer import summarise
from snakesweep.analysis.leaderboard import Columns
from snakesweep.analysis.winner import Claims
from snakesweep.errors import SweepError
from snakesweep.ledger.files import Json, timestamp
from snakesweep.ledger.stored import RoundData
from snakesweep.records.numbers import brief
from snakesweep.report import verdict, words
from snakesweep.statistics.summary import EVIDENCE

if TYPE_CHECKING:
    from jinja2 import Template

    from snakesweep.analysis.api import Analysis

LEADERBOARD_ROWS = 300
FAILURES_PER_CAUSE = 12
RELOAD_SECONDS = 10


def is_available() -> bool:
    return importlib.util.find_spec("plotly") is not None


def render(
    claims: Claims, board: Columns, report: Json, analysis: "Analysis | None", folder: Path
) -> str:
    """`report` is the content of sensitivity.json, and `folder` is where the page will lie.

    Without `analysis` the page has no findings and no charts.
    """
    data, summary = claims.data, summarise(claims)
    best = summary["best"]
    return _template().render(
        report=report,
        summary=summary,
        objective=data.objective,
        params={name: words.value(value) for name, value in (best or {}).get("params", {}).items()},
        value_range=best and verdict.value_range(summary) + verdict.coverage(summary),
        build=best and best.get("build") and shlex.join(best["build"]),
        limits=verdict.limits_met(summary, data.objective),
        closest=verdict.closest(summary, data.objective),
        held_out=verdict.held_out(summary),
        gain=verdict.gain(summary),
        proof=verdict.proof(summary),
        notes=verdict.notes(summary),
        tally=words.tally(summary),
        board=_board(board),
        failures=_failures(data),
        info=data.info,
        round_url=quote(os.path.relpath(data.round.path, folder.resolve())),
        written=timestamp(),
        reload_seconds=RELOAD_SECONDS if data.status == "running" else None,
        **_analysed(analysis),
    )


def _analysed(analysis: "Analysis | None") -> Json:
    if analysis is None:
        nothing = {"axes": [], "heatmaps": [], "progress": {"points": []}}
        return {"findings": [], "charts": nothing, "plotly": ""}
    from snakesweep.report.charts import chart_data
    from snakesweep.report.findings import findings

    return {"findings": findings(analysis), "charts": chart_data(analysis), "plotly": _plotly()}


@cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("assets")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(brief=brief, percent=words.percent)
    return environment.get_template("page.html")


@cache
def _plotly() -> str:
    """The script that ships inside Plotly's package, found without the cost of importing it."""
    spec = importlib.util.find_spec("plotly")
    if spec is None or spec.origin is None:
        raise SweepError("the page needs Plotly. Run: pip install plotly")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


def _board(board: Columns) -> Json:
    shown = {name: column[:LEADERBOARD_ROWS] for name, column in board.items()}
    hidden = {"correct", "run_id"}
    hidden |= {name for name, column in shown.items() if all(cell is None for cell in column)}
    for name in ("score", "elapsed"):
        pairs = zip(shown["objective"], shown[name], strict=True)
        if all(objective in (None, other) for objective, other in pairs):
            hidden.add("objective")
    columns = [name for name in shown if name not in hidden]

    def text(value: Any) -> str:
        return "" if value is None else brief(value) if isinstance(value, float) else str(value)

    rows = list(zip(*(map(text, shown[name]) for name in columns), strict=True))
    return {"columns": columns, "rows": rows, "total": len(board["id"])}


def _failures(data: RoundData) -> list[Json]:
    causes: dict[str, Json] = {}
    for row in data.rows.values():
        if row.status in EVIDENCE:
            continue
        cause = causes.setdefault(row.status, {"notes": row.status, "count": 0, "rows": []})
        cause["count"] += 1
        if cause["count"] <= FAILURES_PER_CAUSE:
            details = (run.detail for run in data.runs.get(row.id, ()) if run.name == row.run_id)
            cause["rows"].append(
                {
                    "id": row.id,
                    "args": data.configs[row.id].args,
                    "detail": next(details, ""),
                    "url": quote(row.run_id, safe=""),
                }
            )
    return sorted(causes.values(), key=lambda cause: -cause["count"])
