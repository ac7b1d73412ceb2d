"""report.html: one page that needs no network."""

import importlib.util
import json
import os
import shlex
import time
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from snakesweep.analysis.answer import summarise
from snakesweep.analysis.claims import Claims
from snakesweep.analysis.leaderboard import Columns
from snakesweep.analysis.suite import main_comparison
from snakesweep.model.objective import Objective
from snakesweep.model.plan import SEARCH
from snakesweep.report import benchmarks, verdict, winners, words
from snakesweep.report.board import OUTLINE_ROWS, ROWS, board_data
from snakesweep.report.labels import winner_labels
from snakesweep.report.words import formatter
from snakesweep.store.files import Json, timestamp
from snakesweep.store.shell import step_lines
from snakesweep.store.stored import RoundData

if TYPE_CHECKING:
    from jinja2 import Template

    from snakesweep.analysis.api import Analysis

FAILURES_PER_CAUSE = 12
FRONT_LISTED = 200
_NEAR = 5
_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    "text.js",
    "scale.js",
    "state.js",
    "plot.js",
    "effects.js",
    "scatter.js",
    "board.js",
    "parallel.js",
    "live.js",
    "page.js",
)


def render(
    claims: Claims, board: Columns, report: Json, analysis: "Analysis | None", folder: Path
) -> str:
    """`report` is the content of sensitivity.json, and `folder` is where the page will lie.

    Without `analysis` the page has no findings, no charts and only the best rows.
    """
    data, summary = claims.data, summarise(claims)
    best = summary["best"]
    is_live, objective = data.status == "running", data.objective
    round_url = quote(os.path.relpath(data.round.path, folder.resolve()))
    analysed, suite = _analysed(analysis, summary), main_comparison(data)
    page = {
        "label": f"{objective.label} (s)" if objective.is_time else objective.label,
        "sign": objective.sign,
        "timed": objective.uses_time,
        "winner": best and best["id"],
        "baseline": data.info.baseline,
        "round_url": round_url,
        "uid": data.info.uid,
        "board": board_data(data, board, ROWS if analysis else OUTLINE_ROWS),
        "live": _live(data) if is_live else None,
        "gains": analysed["instances"] and analysed["instances"]["chart"],
        **analysed["charts"],
    }
    return _template().render(
        report=report,
        summary=summary,
        objective=objective,
        headline=best and _headline(summary, board, objective),
        params=best and winner_labels(data, best["params"]),
        coverage=best and verdict.coverage(summary),
        changes=best and verdict.change_cells(summary["winner"]["changes"] or []),
        simplified=best and verdict.simplified(summary),
        on_instance=best and verdict.on_instance(best),
        steps=best and step_lines(best, anywhere=not data.info.is_study),
        limits=verdict.limits_met(summary, objective),
        no_winner=not best and verdict.no_winner(summary, objective),
        title=verdict.title(summary),
        ruled_out=verdict.ruled_out(summary),
        held_out=verdict.held_out(summary, objective),
        advice=verdict.advice(summary),
        gain=verdict.gain(summary),
        proof=verdict.proof(summary),
        notes=verdict.notes(summary),
        tally=words.tally(summary),
        winners=claims.winners and winners.page_table(claims.winners),
        benchmarks=suite and benchmarks.page_table(suite),
        failures=_failures(data),
        info=data.info,
        round_url=round_url,
        status_command=shlex.join(["snakesweep", "status", str(data.round.path)]),
        written=timestamp(),
        is_live=is_live,
        page=page,
        style=_assets("theme.css", "page.css", "plots.css"),
        theme_script=_assets("theme.js"),
        script=_assets(*_SCRIPTS),
        **analysed,
    )


def _live(data: RoundData) -> Json:
    """When the page is written, and the deadline, in seconds since 1970."""
    invocation = data.info.last_invocation
    return {"written": time.time(), "deadline": invocation.get("deadline")}


def _analysed(analysis: "Analysis | None", summary: Json) -> Json:
    if analysis is None:
        return {"findings": [], "charts": {}, "instances": None, "plotly": ""}
    from snakesweep.report import findings
    from snakesweep.report.charts import chart_data
    from snakesweep.report.contenders import finalist_table, instance_table

    return {
        "findings": findings.findings(analysis),
        "charts": chart_data(analysis),
        "telling": {m["param"]: findings.verdict_text(m) for m in findings.most_telling(analysis)},
        "plain": [marginal["param"] for marginal in findings.with_plain_figures(analysis)],
        "led_by_model": findings.is_led_by_model(analysis),
        "finalists": finalist_table(analysis.claims, summary),
        "instances": instance_table(analysis.claims),
        "front": _front(analysis.data, summary),
        "plotly": _plotly(),
    }


@cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=words.percent, count=words.count, json=partial(json.dumps, ensure_ascii=False)
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


@cache
def _plotly() -> str:
    """The script that ships inside Plotly's package, found without the cost of importing it."""
    spec = importlib.util.find_spec("plotly")
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


@cache
def _assets(*names: str) -> str:
    """The text of these files. To include them in the template would cost their parsing."""
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)


def _headline(summary: Json, board: Columns, objective: Objective) -> tuple[str, str]:
    """The winner's figure and interval. With no interval, its digits set it apart from the next."""
    value = summary["best"]["value"]
    shown, interval = words.with_interval(objective, value, *verdict.interval(summary))
    if interval or objective.is_time:
        return shown, interval
    near = [*board["objective"][:_NEAR], (summary["gain"] or {}).get("value")]
    return formatter([value, *near], 6)(value), ""


def _front(data: RoundData, summary: Json) -> list[Json]:
    listed = summary["pareto"][:FRONT_LISTED]
    shows = [formatter(column) for column in zip(*(one["values"] for one in listed), strict=True)]
    return [
        {
            "id": one["id"],
            "args": data.described(one["id"]),
            "texts": [show(value) for show, value in zip(shows, one["values"], strict=True)],
        }
        for one in listed
    ]


def _failures(data: RoundData) -> list[Json]:
    """The runs that left a config without a result, and every other run that failed."""
    objective = data.objective
    causes: dict[str, Json] = {}
    named = {row.run_id: row for row in data.rows.values() if row.outcome != "ok"}
    runs = {run.name: run for run in data.all_runs}
    others = (
        name
        for name, run in runs.items()
        if run.is_penalised(objective) or (run.stage != SEARCH and not run.is_sound(objective))
    )
    for name in dict.fromkeys([*named, *others]):
        run, row = runs.get(name), named.get(name)
        notes, config_id = (
            (row.status, row.id) if row else (runs[name].status(objective), runs[name].id)
        )
        cause = causes.setdefault(notes, {"notes": notes, "count": 0, "rows": []})
        cause["count"] += 1
        if cause["count"] <= FAILURES_PER_CAUSE:
            facts = []
            if run:
                if run.detail:
                    facts.append(run.detail)
                elif notes == "no-measurement":
                    facts.append("it reported no figure")
                if run.instance:
                    facts.append(f"on {run.instance}")
                if run.stage != SEARCH:
                    facts.append(f"({run.stage})")
                if not row and run.is_penalised(objective):
                    facts.append("counted as the penalty")
            cause["rows"].append(
                {
                    "id": config_id,
                    "args": data.described(config_id),
                    "detail": " ".join(facts),
                    "url": quote(name, safe=""),
                }
            )
    return sorted(causes.values(), key=lambda cause: -cause["count"])
