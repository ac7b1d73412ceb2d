"""What the analysis shows, in plain words."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.api import Analysis
from snakesweep.analysis.caveats import drift_warning
from snakesweep.report import words
from snakesweep.report.labels import axis_labels
from snakesweep.report.words import formatter
from snakesweep.store.files import Json

_NOTABLE_INTERACTION = 0.02
_THIN = 3
_MOST, _MOST_TOLD, _MOST_SHOWN = 3, 6, 12


class Finding(NamedTuple):
    #: `matters`, `fails`, `interacts`, `flat`, `edge` or `caution`.
    kind: str
    text: str


def findings(analysis: Analysis) -> list[Finding]:
    report = analysis.json
    if not report["rows_analysed"]:
        reason = "no config has succeeded" if report["rows_excluded"] else "nothing is measured yet"
        return [Finding("caution", f"No effect can be estimated: {reason}.")]
    if not report["marginals"]:
        return [Finding("caution", "No effect can be estimated: no parameter varies.")]
    by_verdict: dict[str, list[Json]] = {"matters": [], "interacts": [], "flat": [], "unknown": []}
    for marginal in report["marginals"]:
        by_verdict[marginal["verdict"]].append(marginal)
    found = [Finding("matters", _matters(analysis, m)) for m in by_verdict["matters"][:_MOST_TOLD]]
    if others := _names(by_verdict["matters"][_MOST_TOLD:]):
        found.append(Finding("matters", f"These matter too, but less: {others}."))
    found += [
        Finding("fails", text) for text in itertools.islice(_always_failing(analysis), _MOST_TOLD)
    ]
    found += [Finding("interacts", text) for text in _interactions(report, by_verdict)]
    if flat := _names(by_verdict["flat"]):
        verb = "is" if len(by_verdict["flat"]) == 1 else "are"
        text = f"{flat} {verb} flat: the mean, the best and the failure rate hardly move."
        found.append(Finding("flat", f"{text} Time is better spent on other axes."))
    found += [Finding("edge", text) for text in _edges(analysis, by_verdict["matters"])]
    return found + [Finding("caution", text) for text in _cautions(analysis, by_verdict)]


def most_telling(marginals: list[Json]) -> list[Json]:
    """All of a few; of many, those that matter first."""
    if len(marginals) <= _MOST_SHOWN:
        return marginals
    return sorted(marginals, key=lambda m: m["verdict"] not in ("matters", "interacts"))[
        :_MOST_SHOWN
    ]


def verdict_text(marginal: Json) -> str:
    """With its reason, where the share of the variance does not show that."""
    if marginal["verdict"] != "matters" or (marginal["importance"] or 0) >= 0.01:
        return str(marginal["verdict"])
    reasons = {"failures": "decides failures", "best": "moves the best"}
    return reasons.get(marginal["moves"], "small but sure")


def _names(marginals: list[Json]) -> str:
    return words.listing([marginal["param"] for marginal in marginals], most=10)


def _matters(analysis: Analysis, marginal: Json) -> str:
    name, objective = marginal["param"], analysis.data.objective
    labels = axis_labels(analysis.data, analysis.axis(name))
    points = dict(zip(labels, marginal["points"], strict=True))
    if marginal["moves"] == "failures":
        rows = {text: p["count"] + p["excluded"] for text, p in points.items()}
        worst = max(points, key=lambda text: points[text]["excluded"] / max(rows[text], 1))
        return (
            f"{name} decides whether a config gives a result: with {worst}, "
            f"{points[worst]['excluded']:,} of {rows[worst]:,} gave none."
        )
    share = marginal["importance"]
    statistic = "best" if marginal["moves"] == "best" else "mean"
    known = {text: p[statistic] for text, p in points.items() if p["count"]}
    low, *_, high = sorted(known, key=lambda text: objective.sign * known[text])
    role = f"explains {words.percent(share)} of the variance" if share else "matters"
    role += " where it is active" * ("active_rows" in marginal)
    if statistic == "best" or (share or 1) < 0.005:
        role = "explains little of the variance, yet matters"
    # With only the digits that tell two figures apart, their gap could look ten times its size.
    show = formatter([known[low], known[high], *_between(known[low], known[high])])
    return (
        f"{name} {role}: the {statistic} {objective.label} is {show(known[high])} "
        f"with {high}, against {show(known[low])} with {low}."
    )


def _between(one: float, other: float) -> list[float]:
    return [one * (1 - tenth / 10) + other * (tenth / 10) for tenth in range(1, 10)]


def _always_failing(analysis: Analysis) -> Iterator[str]:
    """A value is not blamed if a value with more rows accounts for all of its failures."""
    evidence, statuses = analysis.evidence, [row.status for row in analysis.data.rows.values()]
    failing = {}
    #: For each row, the most rows that one of its always failing values has.
    widest = np.zeros(len(statuses), dtype=int)
    for axis in evidence.axes:
        tried = np.bincount(axis.codes[axis.active], minlength=len(axis.levels))
        tried[axis.codes[axis.active & evidence.usable]] = 0
        failing[axis.name] = np.where(axis.active, tried[axis.codes], 0)
        widest = np.maximum(widest, failing[axis.name])
    for axis in evidence.axes:
        codes = np.unique(axis.codes[(failing[axis.name] == widest) & (widest > 0)])
        if not len(codes):
            continue
        rows, labels = np.flatnonzero(np.isin(axis.codes, codes)), axis_labels(analysis.data, axis)
        values = words.listing([labels[code] for code in codes], most=10)
        causes = ", ".join(dict.fromkeys(statuses[row] for row in rows))
        yield (
            f"{axis.name} never gave a result with {values}: "
            f"{words.count(len(rows), 'config')} tried ({causes})."
        )


def _interactions(report: Json, by_verdict: dict[str, list[Json]]) -> Iterator[str]:
    active = {m["param"] for m in by_verdict["matters"] + by_verdict["interacts"]}
    notable = [
        heatmap
        for heatmap in report["heatmaps"]
        if (heatmap["interaction"] or 0) >= _NOTABLE_INTERACTION
        and {heatmap["param_a"], heatmap["param_b"]} <= active
    ]
    for heatmap in notable[:_MOST]:
        yield (
            f"{heatmap['param_a']} and {heatmap['param_b']} interact: together they explain a "
            f"further {words.percent(heatmap['interaction'])}, so tune them as a pair."
        )
    if alone := _names(by_verdict["interacts"]):
        yield f"Little effect alone, but more in company: {alone}."


def _edges(analysis: Analysis, marginals: list[Json]) -> Iterator[str]:
    best = analysis.claims.winner
    place = (
        list(analysis.data.rows).index(best.id) if best and best.id in analysis.data.rows else None
    )
    edges = []
    for axis in (analysis.axis(marginal["param"]) for marginal in marginals):
        if place is None or not axis.numeric or len(axis.levels) < 3:
            continue
        code = int(axis.codes[place])
        if code == len(axis.levels) - 1 or (code == 0 and axis.levels[0] not in (0, 1)):
            label = axis_labels(analysis.data, axis)[code]
            edges.append(f"{axis.name} ({label}, the {'top' if code else 'bottom'})")
    if edges:
        yield (
            f"The winner sits at the edge of the range for {words.listing(edges, most=10)}. "
            "Values beyond it may be better still."
        )


def _cautions(analysis: Analysis, by_verdict: dict[str, list[Json]]) -> Iterator[str]:
    report, values = analysis.json, analysis.evidence.values[analysis.evidence.usable]
    if len(values) == 1:
        yield "Only one config succeeded, so no effect can be estimated."
    elif values.min() == values.max():
        yield "Every config gave the same value, so no share of variance can be estimated."
    elif unknown := _names(by_verdict["unknown"]):
        yield f"Too little evidence to judge {unknown}."
    thin = [m for m in report["marginals"] if min(p["count"] for p in m["points"]) < _THIN]
    if thin and len(values) > 1:
        yield f"Some values of {_names(thin)} rest on fewer than {_THIN} results."
    if tied := [f"{tie['param_a']} with {tie['param_b']}" for tie in report["tied"]]:
        yield (
            f"Constraints, a cutoff or the search have tied axes together: {words.listing(tied, 4)}"
            ". One can show the other's effect, and their shares overlap."
        )
    if analysis.claims.drift.detected:
        yield f"{drift_warning(analysis.claims)} The verdicts allow for it; the shares do not."
    if analysis.data.objective.aggregate and any(map(analysis.data.is_partial, analysis.data.rows)):
        yield (
            "These figures are estimates: a config that met few instances is scaled to all of them."
        )
    if levels := analysis.data.info.levels:
        yield f"Only runs at the last level of fidelity, {levels[-1]}, count here."
    if report["rows_capped"]:
        yield (
            f"{words.count(report['rows_capped'], 'config')} capped as too slow. "
            "Leaving capped rows out, as all figures here do, flatters slow values."
        )
    if report["heatmaps_truncated"] and not report["skipped"]:
        yield (
            "Pairs are examined when the sweep ends."
            if report["status"] == "running" and not report["heatmaps"]
            else "Some pairs are left out; the strongest are kept."
        )
