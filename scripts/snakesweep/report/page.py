"""report.html: one page that needs no network."""

import importlib.util
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pandas as pd

from snakesweep.analysis.answer import summarise
from snakesweep.analysis.api import Analysis
from snakesweep.analysis.axes import label
from snakesweep.errors import SweepError
from snakesweep.ledger.files import Json, timestamp
from snakesweep.records.numbers import brief
from snakesweep.records.row import EVIDENCE
from snakesweep.report import charts, words
from snakesweep.report.findings import findings

if TYPE_CHECKING:
    from jinja2 import Template

LEADERBOARD_ROWS = 300
FAILURES_PER_CAUSE = 12
RELOAD_SECONDS = 10


def is_available() -> bool:
    return importlib.util.find_spec("plotly") is not None


def render(analysis: Analysis, folder: Path) -> str:
    """`folder` is where the page will lie; its links are relative to that."""
    data = analysis.data
    summary = summarise(data)
    best = summary["best"]
    return _template().render(
        report=analysis.json,
        summary=summary,
        objective=data.objective,
        params={
            name: " ".join(value) if isinstance(value, list) else label(value)
            for name, value in (best["params"] if best else {}).items()
        },
        gain=words.gain(summary, data.objective),
        noise=words.noise(summary),
        tally=words.tally(summary),
        findings=findings(analysis),
        charts=charts.chart_data(analysis),
        board=_board(analysis.leaderboard),
        failures=_failures(analysis),
        info=data.info,
        round_url=quote(os.path.relpath(data.round.path, folder.resolve())),
        written=timestamp(),
        reload_seconds=RELOAD_SECONDS if data.status == "running" else None,
        plotly=_plotly(),
    )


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


def _board(board: pd.DataFrame) -> Json:
    shown = board.head(LEADERBOARD_ROWS).drop(columns=["correct", "run_id"])
    shown = shown.dropna(axis=1, how="all")
    for name in ("score", "elapsed"):
        if name in shown and "objective" in shown:
            same = (shown[name] == shown["objective"]) | shown["objective"].isna()
            if same.all():
                shown = shown.drop(columns="objective")

    def text(value: Any) -> str:
        if isinstance(value, float):
            return "" if pd.isna(value) else brief(value)
        return str(value)

    rows = [[text(value) for value in row] for row in shown.itertuples(index=False, name=None)]
    return {"columns": list(shown.columns), "rows": rows, "total": len(board)}


def _failures(analysis: Analysis) -> list[Json]:
    data = analysis.data
    causes: dict[str, Json] = {}
    for row in data.rows.values():
        if row.notes in EVIDENCE:
            continue
        cause = causes.setdefault(row.notes, {"notes": row.notes, "count": 0, "rows": []})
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
