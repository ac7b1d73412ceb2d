"""Terminal views of a round, drawn with Rich."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from snakesweep.analysis.api import Analysis
from snakesweep.model.config import as_text
from snakesweep.model.numbers import brief
from snakesweep.model.objective import Objective
from snakesweep.report import findings
from snakesweep.report.console import printable
from snakesweep.report.labels import axis_labels
from snakesweep.report.words import count, percent
from snakesweep.store.files import Json

_BAR = 20
_PARAMETER_COLUMNS = 8
#: In a wide round, this many parameters get a table of their own.
_DETAILED = 4
#: The effect of a number is listed in at most so many steps.
_EFFECT_STEPS = 5


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        justify = "left" if index in left else "right"
        table.add_column(Text(printable(header)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    terminal = Console()
    # Output that goes to a file or a pipe is not folded.
    (terminal if terminal.is_terminal else Console(width=10_000)).print(table)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return brief(value) if isinstance(value, float) else printable(str(value))


def show_top(summary: Json, objective: Objective) -> None:
    columns = {objective.label: "value"} | {
        name: name
        for name in ("score", "elapsed")
        if name != objective.label and any(row[name] is not None for row in summary["top"])
    }
    top = summary["top"]
    names = list(dict.fromkeys(name for row in top for name in row["params"] or ()))
    # A space's parameters may travel in `env`, in files or in the command itself.
    by_name = 0 < len(names) <= _PARAMETER_COLUMNS and all(row["params"] for row in top)
    rows = []
    for row in top:
        if by_name:
            settings = [as_text(row["params"].get(name, "-")) for name in names]
        else:
            settings = [textwrap.shorten(row["described"], 200, placeholder=" ...")]
        rows.append([row["id"], *(row[key] for key in columns.values()), *settings])
    headers = ["id", *columns]
    headers += names if by_name else ["args"]
    show_table(headers, rows, left=(0, *range(len(columns) + 1, len(headers))))


def show_marginals(analysis: Analysis) -> None:
    for finding in findings.findings(analysis):
        print(printable(f"- {finding.text}"))
    if telling := findings.most_telling(analysis):
        print()
        _show_shares(telling)
    plain = findings.with_plain_figures(analysis)
    if len(plain) < len(analysis.json["marginals"]):
        plain = plain[:_DETAILED]
    if findings.is_led_by_model(analysis):
        for marginal in [one for one in telling if one["effect"]][:_DETAILED]:
            print()
            _show_effect(analysis, marginal)
        plain = telling[:_DETAILED]
        if plain:
            print(
                "\nThe rows' plain figures, which show the search's taste as much as the program:"
            )
    _show_plain_figures(analysis, plain)
    if more := len(analysis.json["marginals"]) - len(plain):
        print(f"\n--json has the figures of {count(more, 'more parameter')}.")


def _show_shares(marginals: list[Json]) -> None:
    rows = (
        [m["param"], percent(m["importance"]), findings.verdict_text(m), _bar(m["importance"] or 0)]
        for m in marginals
    )
    show_table(["parameter", "importance", "verdict", ""], rows, left=(0, 2, 3))


def _show_effect(analysis: Analysis, marginal: Json) -> None:
    name = marginal["param"]
    rows = [
        [text, *(findings.change_text(point[key]) for key in ("change", "low", "high"))]
        for text, point in zip(
            findings.effect_labels(analysis, marginal), marginal["effect"], strict=True
        )
    ]
    if analysis.axis(name).numeric:
        rows = rows[:: math.ceil((len(rows) - 1) / _EFFECT_STEPS)]
    against = f"{analysis.data.objective.label} against {findings.reference_text(analysis, name)}"
    show_table([name, against, "95% from", "to"], rows)


def _show_plain_figures(analysis: Analysis, marginals: list[Json]) -> None:
    sign = analysis.data.objective.sign
    # One scale for all axes, so that a flat axis looks flat.
    means = [sign * point["mean"] for m in marginals for point in m["points"] if point["count"]]
    low, span = min(means, default=0), max(means, default=0) - min(means, default=0)
    keys = ("count", "excluded", "best", "mean", "worst")

    def mean_bar(mean: float | None) -> str:
        return "" if mean is None else "█" + _bar((sign * mean - low) / (span or 1))

    for marginal in marginals:
        labels = axis_labels(analysis.data, analysis.axis(marginal["param"]))
        rows = (
            [text, *(p[key] for key in keys), mean_bar(p["mean"])]
            for text, p in zip(labels, marginal["points"], strict=True)
        )
        print()
        show_table([marginal["param"], *keys, "mean (longer is better)"], rows, left=(0, 6))


def show_heatmap(analysis: Analysis, a: str, b: str, statistic: str) -> None:
    heatmap, down, across = analysis.pair(a, b), analysis.axis(a), analysis.axis(b)
    shown = {
        (cell["value_a"], cell["value_b"]): cell[statistic] if cell["count"] else "x"
        for cell in heatmap["cells"]
        if cell["count"] or cell["excluded"]
    }
    rows = (
        [text, *(shown.get((level, other), ".") for other in across.levels)]
        for text, level in zip(axis_labels(analysis.data, down), down.levels, strict=True)
    )
    show_table([f"{a} \\ {b}", *axis_labels(analysis.data, across)], rows)
    print(
        f"\n{statistic} {analysis.data.objective.label}; x: all failed or capped; .: untested; "
        f"interaction {percent(heatmap['interaction'])}"
    )


def _bar(share: float) -> str:
    return "█" * round(_BAR * share) if 0 <= share <= 1 else ""
