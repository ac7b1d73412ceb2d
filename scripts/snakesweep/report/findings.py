"""What the analysis shows, in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from snakesweep.analysis.api import Analysis
from snakesweep.analysis.caveats import drift_warning
from snakesweep.report import words
from snakesweep.report.labels import axis_labels
from snakesweep.report.words import formatter
from snakesweep.store.files import Json

#: At most so many pairs and parameters get a sentence, and so many parameters a share and a chart.
_MOST_PAIRS, _MOST_TOLD, _MOST_SHOWN = 3, 6, 12
#: A share below this does not explain why a parameter matters.
_SMALL_SHARE = 0.01
#: A value with fewer results than this is worth a caution.
_THIN = 3
_FAULTS = {"failed": "runs fail", "wrong": "answers wrong"}


class Finding(NamedTuple):
    #: `model`, `matters`, `fails`, `interacts`, `change`, `flat` or `caution`.
    kind: str
    text: str


def findings(analysis: Analysis) -> list[Finding]:
    report = analysis.json
    marginals = report["marginals"]
    if not report["rows_analysed"]:
        reason = "no config has succeeded" if report["rows_excluded"] else "nothing is measured yet"
        return [Finding("caution", f"No effect can be estimated: {reason}.")]
    if not marginals:
        return [Finding("caution", "No effect can be estimated: no parameter varies.")]
    found = [Finding("model", text) for text in _model(analysis)]
    acting = [marginal for marginal in marginals if marginal["moves"] == "mean"]
    found += [Finding("matters", _matters(analysis, one)) for one in acting[:_MOST_TOLD]]
    if others := _names(acting[_MOST_TOLD:]):
        found.append(Finding("matters", f"These matter too, but less: {others}."))
    found += [Finding("fails", text) for text in _faults(analysis)]
    found += [Finding("interacts", text) for text in _pairs(report)]
    found += [Finding("change", text) for text in _against_the_winner(analysis)]
    found += [Finding("flat", text) for text in _the_rest(analysis)]
    return found + [Finding("caution", text) for text in _cautions(analysis)]


def is_led_by_model(analysis: Analysis) -> bool:
    """Whether the search chose the rows, so that their plain means show its taste too."""
    return analysis.data.info.settings.get("search") == "adaptive"


def most_telling(analysis: Analysis) -> list[Json]:
    """The marginals that get a share of their own: those that act, or all of a small grid."""
    marginals = analysis.json["marginals"]
    if analysis.json["exact"] and len(marginals) <= _MOST_SHOWN:
        return list(marginals)
    return [m for m in marginals if m["verdict"] in ("matters", "interacts")][:_MOST_SHOWN]


def with_plain_figures(analysis: Analysis) -> list[Json]:
    """The marginals whose best, mean and worst are shown: all of a few, or else those that act."""
    marginals = analysis.json["marginals"]
    return list(marginals) if len(marginals) <= _MOST_SHOWN else most_telling(analysis)


def verdict_text(marginal: Json) -> str:
    """With its reason, where the share of the variance does not show that."""
    if marginal["verdict"] != "matters" or (marginal["importance"] or 0) >= _SMALL_SHARE:
        return str(marginal["verdict"])
    reasons = {"failures": "decides failures", "best": "moves the best"}
    return reasons.get(marginal["moves"], "small but sure")


def effect_labels(analysis: Analysis, marginal: Json) -> list[str]:
    """For each value of the marginal's `effect`."""
    axis = analysis.axis(marginal["param"])
    values = [point["value"] for point in marginal["effect"]]
    if not axis.bins:
        labels = axis_labels(analysis.data, axis)
        return [labels[axis.levels.index(value)] for value in values]
    return [*map(formatter(values, 3), values)]


def change_text(change: float) -> str:
    """A relative change, with its sign. From 100% on, it has no decimal."""
    return f"{100 * change:+z.{int(abs(change) < 1)}f}%"


def _names(marginals: list[Json]) -> str:
    return words.listing([marginal["param"] for marginal in marginals], most=10)


def _model(analysis: Analysis) -> Iterator[str]:
    report, model = analysis.json, analysis.json["model"]
    if not model or report["exact"]:
        return
    opening = f"A model of {words.count(model['configs'], 'config')} predicts"
    if model["predicts"]:
        yield (
            f"{opening} {words.percent(model['predicts'])} of the variance among configs that it "
            "did not see. The effects below are its estimates, each with the others allowed for."
        )
    else:
        yield f"{opening} nothing about configs that it did not see, so it ranks no parameter."


def _matters(analysis: Analysis, marginal: Json) -> str:
    name, objective, share = marginal["param"], analysis.data.objective, marginal["importance"]
    role = "explains little of the variance, yet matters"
    if (share or 0) >= _SMALL_SHARE:
        role = f"explains {words.percent(share)} of the variance"
    if analysis.json["exact"]:
        labels = axis_labels(analysis.data, analysis.axis(name))
        means = {text: p["mean"] for text, p in zip(labels, marginal["points"], strict=True)}
        worst, *_, best = sorted(means, key=lambda text: objective.sign * means[text])
        # With only the digits that tell two figures apart, their gap could look ten times its size.
        show = formatter([means[best], *_between(means[worst], means[best]), means[worst]])
        return (
            f"{name} {role}: the mean {objective.label} is {show(means[best])} with {best}, "
            f"against {show(means[worst])} with {worst}."
        )
    points = dict(zip(effect_labels(analysis, marginal), marginal["effect"], strict=True))
    worst, *_, best = sorted(points, key=lambda text: objective.sign * points[text]["change"])
    sides = [
        f"{change_text(point['change'])} with {text} "
        f"({change_text(point['low'])} to {change_text(point['high'])})"
        for text in (best, worst)
        if (point := points[text])["low"] != point["high"]
    ]
    reference = reference_text(analysis, name)
    return f"{name} {role}: against {reference}, {objective.label} is {' and '.join(sides)}."


def reference_text(analysis: Analysis, name: str) -> str:
    """What a parameter's `effect` is measured from."""
    data = analysis.data
    row = data.places.get(data.info.baseline or "")
    has_value = row is not None and (analysis.axis(name).active & analysis.evidence.usable)[row]
    return "the baseline's value" if has_value else "its average"


def _between(one: float, other: float) -> list[float]:
    return [one * (1 - tenth / 10) + other * (tenth / 10) for tenth in range(1, 10)]


def _faults(analysis: Analysis) -> Iterator[str]:
    for marginal in analysis.json["marginals"]:
        for fault in marginal["faults"]:
            yield (
                f"{marginal['param']} makes {_FAULTS[fault['kind']]} with "
                f"{_fault_values(analysis, marginal['param'], fault)}: that happened to "
                f"{fault['hit']:,} of {words.count(fault['configs'], 'such config')}, and to "
                f"{fault['others_hit']:,} of the other {fault['others']:,}."
            )


def _fault_values(analysis: Analysis, name: str, fault: Json) -> str:
    if "ranges" in fault:
        show = formatter((end for ends in fault["ranges"] for end in ends), 3)
        texts = [" to ".join(dict.fromkeys(map(show, ends))) for ends in fault["ranges"]]
    else:
        axis = analysis.axis(name)
        labels = axis_labels(analysis.data, axis)
        texts = [labels[axis.levels.index(value)] for value in fault["values"]]
    return words.listing(texts, most=10)


def _pairs(report: Json) -> Iterator[str]:
    for pair in (report["model"] or {}).get("pairs", [])[:_MOST_PAIRS]:
        if (pair["interaction"] or 0) >= _SMALL_SHARE:
            size = f"together they explain a further {words.percent(pair['interaction'])}"
        else:
            size = "the effect of one depends on the other"
        yield f"{pair['param_a']} and {pair['param_b']} interact: {size}, so tune them as a pair."
    if alone := _names([m for m in report["marginals"] if m["verdict"] == "interacts"]):
        yield f"Little effect alone, but more in company: {alone}."


def _against_the_winner(analysis: Analysis) -> Iterator[str]:
    """A word on each way in which the winner's changes and the effects seem to disagree."""
    changes = {change["param"]: change for change in analysis.claims.changes or ()}
    if not changes:
        return
    marginals = analysis.json["marginals"]
    changed = [m for m in marginals if m["param"] in changes]
    if names := _names([m for m in changed if m["moves"] == "best"]):
        yield (
            f"Fresh runs show that the winner needs its change of {names}. Across all configs no "
            "such effect is shown, so it may hold only near the winner."
        )
    if names := _names([m for m in changed if m["verdict"] in ("flat", "unknown")]):
        yield (
            f"The winner also changes {names}, with no effect shown. Such a change may have come "
            "along with the others."
        )
    kept = [m for m in marginals if m["moves"] == "mean" and m["param"] not in changes]
    if names := _names([m for m in kept if not _promises_a_gain(analysis, m)]):
        yield f"The winner keeps the baseline's {names}, as no other value is shown to be better."
    if names := _names([m for m in kept if _promises_a_gain(analysis, m)]):
        yield (
            f"The winner keeps the baseline's {names}. Another value gains on average, but was not "
            "shown to add to the winner's other changes."
        )
    harmful = [m for m in changed if m["effect"] and _seems_harmful(analysis, m)]
    if names := _names(harmful):
        yield (
            f"On average the winner's {names} is worse than the baseline's. The effects average "
            "over all configs, and fresh runs judge the winner as a whole."
        )


def _promises_a_gain(analysis: Analysis, marginal: Json) -> bool:
    sign = analysis.data.objective.sign
    return any(min(sign * p["low"], sign * p["high"]) > 0 for p in marginal["effect"])


def _seems_harmful(analysis: Analysis, marginal: Json) -> bool:
    winner, sign = analysis.claims.winner, analysis.data.objective.sign
    place = analysis.place_in_effect(marginal, winner and winner.id)
    if place is None:
        return False
    point = marginal["effect"][round(place)]
    return bool(max(sign * point["low"], sign * point["high"]) < 0)


def _the_rest(analysis: Analysis) -> Iterator[str]:
    """One line for all parameters that are not shown to act."""
    marginals, parts = analysis.json["marginals"], []
    flat = [marginal for marginal in marginals if marginal["verdict"] == "flat"]
    if flat:
        verb = "is" if len(flat) == 1 else "are"
        parts.append(f"{_names(flat)} {verb} flat: little of the variance, if any, lies there.")
    if unknown := _names([m for m in marginals if m["verdict"] == "unknown"]):
        parts.append(f"Too little evidence to judge {unknown}.")
    if parts:
        yield " ".join(parts)


def _cautions(analysis: Analysis) -> Iterator[str]:
    report, values = analysis.json, analysis.evidence.values[analysis.evidence.usable]
    if len(values) == 1:
        yield "Only one config succeeded, so no effect can be estimated."
    elif values.min() == values.max():
        yield "Every config gave the same value, so no share of variance can be estimated."
    if not is_led_by_model(analysis):
        yield from _on_plain_figures(report, len(values))
    if analysis.claims.drift.detected:
        yield f"{drift_warning(analysis.claims)} The verdicts allow for it."
    if report["heatmaps_truncated"] and report["status"] == "running" and not report["heatmaps"]:
        yield "Pairs get their heatmaps when the sweep ends."


def _on_plain_figures(report: Json, results: int) -> Iterator[str]:
    thin = [m for m in report["marginals"] if min(p["count"] for p in m["points"]) < _THIN]
    if thin and results > 1:
        yield f"Some values of {_names(thin)} rest on fewer than {_THIN} results."
    if tied := [f"{tie['param_a']} with {tie['param_b']}" for tie in report["tied"]]:
        yield (
            f"Constraints or a cutoff have tied axes together: {words.listing(tied, 4)}. In the "
            "plain means, one can show the other's effect."
        )
    if report["rows_capped"]:
        yield (
            f"{words.count(report['rows_capped'], 'config')} capped as too slow. The plain means "
            "leave those out, which flatters slow values."
        )
