"""A suite's benchmarks as the console, Markdown and the page show them."""

from collections import Counter
from typing import NamedTuple

from snakesweep.analysis.comparison import Comparison
from snakesweep.model.numbers import brief, clamped
from snakesweep.model.objective import Objective
from snakesweep.report import words
from snakesweep.stats.claims.benchmarks import GONE, NEW, Benchmark, all_pass
from snakesweep.stats.claims.tails import Tails
from snakesweep.store.files import Json

#: The page's scale reaches at least and at most this share each way.
_LEAST_REACH, _MOST_REACH = 0.1, 1.0
#: Of the benchmarks that leave a gate undecided, so many are listed.
_UNDECIDED_LISTED = 10


class Cells(NamedTuple):
    name: str
    change: str
    #: The two figures; empty if only one config has it.
    a: str
    b: str


def tally(comparison: Comparison, tolerance: float | None) -> str:
    """Such as `Of 30 benchmarks: 1 worse, 29 not shown to differ.`"""
    benchmarks = comparison.benchmarks
    counts = Counter(one.verdict for one in benchmarks)
    kinds = {GONE: "gone", "worse": "worse", "better": "better", NEW: "new"}
    kinds["unclear"] = "not shown to differ"
    parts = ", ".join(f"{counts[kind]:,} {text}" for kind, text in kinds.items() if counts[kind])
    counted = f"Of {words.count(len(benchmarks), 'benchmark')}: {parts}."
    if tolerance is None:
        return counted
    answer = {True: "passes", False: "fails", None: "is undecided"}[comparison.passes(tolerance)]
    return f"{counted} The gate at {100 * tolerance:g}% {answer}."


def listed(comparison: Comparison, tolerance: float | None) -> list[Cells]:
    """Those that changed, the worst first; and some that keep a gate from passing."""
    found, in_the_way = comparison.benchmarks, []
    if tolerance is not None and (answer := all_pass(found, tolerance)) is not True:
        in_the_way = [one for one in found if one.passes(tolerance) is answer][:_UNDECIDED_LISTED]
    wanted = (one for one in found if one.verdict != "unclear" or one in in_the_way)
    return [_cells(one, comparison.a.data.objective) for one in wanted]


def page_table(comparison: Comparison) -> Json | None:
    """Each benchmark's interval, with its places in percent of the drawing's width."""
    found, objective = comparison.benchmarks, comparison.a.data.objective
    if not found:
        return None
    gains = [one.gain for one in found if one.gain and one.gain.relative]
    furthest = max((max(-gain.low, gain.high) for gain in gains), default=0.0)
    reach = clamped(furthest, _LEAST_REACH, _MOST_REACH)

    def place(share: float) -> float:
        return round(50 + 50 * clamped(share / reach, -1.0, 1.0), 1)

    def row(one: Benchmark) -> Json:
        ends = one.gain[:3] if one.gain and one.gain.relative else ()
        cells = _cells(one, objective)._asdict()
        return cells | {"verdict": one.verdict, "places": [place(end) for end in ends]}

    return {
        "a": comparison.a.id,
        "b": comparison.b.id,
        "tally": tally(comparison, objective.tolerance),
        "changed": [row(one) for one in found if one.verdict != "unclear"],
        "others": [row(one) for one in found if one.verdict == "unclear"],
        "reach": words.percent(reach),
        "gate": objective.tolerance and place(-objective.tolerance),
    }


def far_off_runs(tails: Tails) -> str:
    """Empty unless B has more of them than twice A's rate gives."""
    if tails.extra_runs < 1:
        return ""
    return f"{tails.own.far_off:,} of B's {tails.own.runs:,} runs were over twice as bad as usual"


def _cells(one: Benchmark, objective: Objective) -> Cells:
    if not one.figures:
        states = {NEW: "new", GONE: "gone, skipped or failed"}
        return Cells(one.name, states.get(one.verdict, "not yet run side by side"), "", "")
    own, other = (words.with_interval(objective, figure)[0] for figure in one.figures)
    remark = f", but {text}" if (text := far_off_runs(one.tails)) else ""
    return Cells(one.name, _change(one) + remark, other, own)


def _change(one: Benchmark) -> str:
    """Such as `76% worse (71% to 82%)`."""
    if not one.gain or not one.gain.relative:
        return f"{one.verdict}, with no interval"
    sign = -1 if one.verdict == "worse" else 1
    value, *ends = (sign * 100 * share for share in one.gain[:3])
    interval = " to ".join(f"{brief(end, 3)}%" for end in sorted(ends))
    if one.verdict == "unclear":
        return f"unclear: gain {brief(value, 3)}% ({interval})"
    return f"{brief(value, 3)}% {one.verdict} ({interval})"
