"""The page's tables of the finalists, and of the winner against the baseline on each instance."""

import math
from collections import Counter

from snakesweep.analysis.claims import Claims
from snakesweep.analysis.finalists import Finalist, finalists
from snakesweep.analysis.instance_outcomes import Outcome, outcomes
from snakesweep.model.config import changed_names, setting_text
from snakesweep.model.numbers import brief
from snakesweep.report.charts import thinned
from snakesweep.report.words import formatter
from snakesweep.stats.claims.judgement import Advice
from snakesweep.store.files import Json
from snakesweep.store.stored import RoundData

WORSE_LISTED = 200
_LABEL = 100


def finalist_table(claims: Claims, summary: Json) -> Json | None:
    """The page's table of finalists; None unless there are two to compare."""
    found = finalists(claims)
    if len(found) < 2:
        return None
    paired = bool(claims.data.objective.aggregate)
    relative = all(one.gain.relative for one in found if one.gain)
    spans = [_gap(one, relative) if paired else _own(one) for one in found]
    spans[0] = [0.0] if paired else spans[0]
    ends = [end for span in spans for end in span]
    show, low, high = formatter(ends, 3 if paired else 5), min(ends), max(ends)

    def text(value: float) -> str:
        if not paired:
            return show(value) + (" s" if claims.data.objective.is_time else "")
        plus = "+" if value > 0 else ""
        percent = "%" if relative else ""
        return plus + show(value) + percent

    def place(value: float) -> float:
        width = high / 2 - low / 2  # halved, as the whole may overflow
        return round(100 * ((value / 2 - low / 2) / width), 2) if width else 50

    rows = [
        {
            **one._asdict(),
            "args": claims.data.described(one.id),
            "label": _label(claims.data, one.id, found[0].id),
            "is_baseline": one.id == claims.data.info.baseline,
            "standing": _standing(claims, summary, one.id),
            "texts": [text(end) for end in span],
            "places": [place(end) for end in span],
        }
        for one, span in zip(found, spans, strict=True)
    ]
    return {"rows": rows, "paired": paired, "fresh": any(one.fresh for one in found)}


def _label(data: RoundData, name: str, winner: str) -> str:
    """A config's description, or if that is long, how it differs from the winner."""
    text, own = data.described(name), data.values_of(name)
    if len(text) > _LABEL and name != winner:
        names = changed_names(data.values_of(winner), own)
        text = "the winner, but " + " ".join(setting_text(n, own.get(n, "unset")) for n in names)
    return text if len(text) <= 3 * _LABEL else text[: 3 * _LABEL] + " …"


def _own(one: Finalist) -> list[float]:
    return [] if one.estimate is None else [one.estimate, *(one.interval or ())[1:]]


def _gap(one: Finalist, relative: bool) -> list[float]:
    if not one.gain or one.gain.relative != relative:
        return []
    return [value * (100 if relative else 1) for value in one.gain[:3]]


def _standing(claims: Claims, summary: Json, name: str) -> str:
    data, row = claims.data, claims.data.rows.get(name)
    if name == summary["best"]["id"]:
        if data.status == "running":
            return "best so far"
        return "best guess" if claims.advice is Advice.UNDECIDED else "winner"
    if name in data.judgement.over_limit:
        return "out: fresh runs missed a limit"
    if name in data.evidence.excluded:
        return "out: no longer in the space"
    if name in data.evidence.incomplete:
        return "out: it lacks a benchmark"
    if name in data.judgement.barred:
        return "out: a fresh run failed"
    if row and not row.is_contender:
        return row.status
    if name in claims.twins:
        return "the same program"
    return "shown to be worse" if claims.is_worse(name) else "not shown to be worse"


def instance_table(claims: Claims) -> Json | None:
    if not (found := outcomes(claims)):
        return None
    sign = claims.data.objective.sign
    relative = all(one.baseline.value != 0 for one in found)

    def gain(one: Outcome) -> float:
        own, other = one.winner.value, one.baseline.value
        if own is None or other is None:
            return one.side(sign) * math.inf if one.side(sign) else 0.0
        return sign * (own - other) * (100 / abs(other) if relative else 1)

    def row(one: Outcome) -> Json:
        values, won = (one.winner.value, one.baseline.value), gain(one)
        show = formatter(values)
        own, other = ("no result" if value is None else show(value) for value in values)
        percent = "%" if relative else ""
        return {
            "instance": one.instance,
            "source": one.source,
            "winner": own,
            "baseline": other,
            "gain": won,
            "change": brief(abs(won), 3) + percent if math.isfinite(won) else "",
        }

    found.sort(key=gain)
    worse = [one for one in found if one.side(sign) < 0]
    drawn = [one for one in found if one.winner.value is not None and math.isfinite(gain(one))]
    sides = Counter(one.side(sign) for one in found)
    return {
        "count": len(found),
        "better": sides[1],
        "same": sides[0],
        "worse": sides[-1],
        "sources": Counter(one.source for one in found),
        "rows": [
            row(one) | {"runs": [one.winner.run_id, one.baseline.run_id]}
            for one in worse[:WORSE_LISTED]
        ],
        "chart": {"relative": relative, "points": [*map(row, thinned(drawn))], "all": len(drawn)},
    }
