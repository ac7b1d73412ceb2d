"""A comparison in plain words, for the console or as Markdown."""

import re

from snakesweep.analysis.comparison import Comparison
from snakesweep.model.numbers import brief
from snakesweep.report import benchmarks, verdict, words
from snakesweep.stats.claims.benchmarks import GONE

#: A comment on a pull request has room for about this many rows.
_MARKDOWN_ROWS = 150


def comparison_lines(comparison: Comparison, tolerance: float | None = None) -> list[str]:
    """`tolerance` is that of a gate, if there is one."""
    found = comparison.to_json()
    lines = [_headline(comparison)]
    for letter, label, value, args in _sides(comparison):
        lines.append(f"  {letter}  {label}  {value}  {args}".rstrip())
    if comparison.benchmarks:
        listed = benchmarks.listed(comparison, tolerance)
        lines.append(benchmarks.tally(comparison, tolerance))
        cells = [(one.name, one.change, f"{one.a} to {one.b}" if one.a else "") for one in listed]
        lines += (f"  {line}" for line in words.aligned(cells))
    if found["instances"]:
        moved = " Those that moved most, from A to B:" if found["moved"] else ""
        lines.append(f"Paired on {words.count(found['instances'], 'instance')}.{moved}")
    moves = [(name, change, f"{a} to {b}") for name, change, a, b in _moves(comparison)]
    return [*lines, *(f"  {line}" for line in words.aligned(moves)), *found["warnings"]]


def markdown_lines(comparison: Comparison, tolerance: float | None = None) -> list[str]:
    lines = [f"**{_headline(comparison)}**", ""]
    for letter, label, value, args in _sides(comparison):
        lines.append(f"- {letter}: {_code(f'{label} {args}'.strip())}, {value}")
    if comparison.benchmarks:
        lines += ["", benchmarks.tally(comparison, tolerance)]
        listed = benchmarks.listed(comparison, tolerance)
        lines += _table("benchmark", [(one.name, one.change, one.a, one.b) for one in listed])
    lines += _table("instance", _moves(comparison))
    for warning in comparison.to_json()["warnings"]:
        lines += ["", re.sub(r"[\\\[\]<>*_&|~@#]", _entity, warning)]
    return lines


def _table(heading: str, rows: list[tuple[str, str, str, str]]) -> list[str]:
    if not rows:
        return []
    lines = ["", f"| {heading} | change | A | B |", "|---|---|--:|--:|"]
    lines += (f"| {' | '.join([_code(name), *cells])} |" for name, *cells in rows[:_MARKDOWN_ROWS])
    if len(rows) > _MARKDOWN_ROWS:
        lines += ["", f"`--format json` has the other {len(rows) - _MARKDOWN_ROWS:,}."]
    return lines


def _code(text: str) -> str:
    """Users' text as code, so that it can be no link, mention, tag or end of a cell."""
    if re.fullmatch(r"[^`|\\<&\n\r]+", text):
        return f"`{text}`"
    return "<code>" + re.sub(r"[^\w /,=-]|(?<![^\W_])_|_(?![^\W_])", _entity, text) + "</code>"


def _entity(character: re.Match[str]) -> str:
    return f"&#{ord(character[0])};"


def _sides(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """For each: its letter, its label, its result and its arguments."""
    found, objective = comparison.to_json(), comparison.a.data.objective
    sides = []
    for letter, side in (("A", comparison.a), ("B", comparison.b)):
        facts = found[letter.lower()]
        estimate = facts["estimate"]
        value = facts["fault"] if estimate is None else words.figure(objective, estimate)
        result = f"{value}, {words.count(facts['runs'], 'run')}"
        sides.append((letter, side.label, result, facts["args"]))
    return sides


def _moves(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """For each instance that moved most: its name, the change, and the two figures."""
    objective = comparison.a.data.objective
    return [
        (
            move["instance"],
            f"{brief(100 * abs(move['gain']), 3)}% {'better' if move['gain'] > 0 else 'worse'}",
            words.with_interval(objective, move["a"])[0],
            words.with_interval(objective, move["b"])[0],
        )
        for move in comparison.to_json()["moved"]
    ]


def _headline(comparison: Comparison) -> str:
    far_off = benchmarks.far_off_runs(comparison.compared.tails)
    return _usual_difference(comparison) + (f" But {far_off}." if far_off else "")


def _usual_difference(comparison: Comparison) -> str:
    gain, word = comparison.gain, comparison.verdict
    worse = sum(one.verdict in ("worse", GONE) for one in comparison.benchmarks)
    if worse and not comparison.b.fault:
        whole = f" Its gain over them all is {verdict.amounts(gain._asdict(), 1)}." if gain else ""
        return f"B is worse than A in {words.count(worse, 'benchmark')}.{whole}"
    if fault := comparison.a.fault or comparison.b.fault:
        return f"B is {word} than A: {'A' if comparison.a.fault else 'B'} gave no result ({fault})."
    if not gain:
        return "Unclear: a difference between A and B can be neither shown nor ruled out."
    if gain.low == gain.high == 0:
        return "B is the same as A."
    if word == "unclear":
        return f"Unclear: no difference is shown. B's gain is {verdict.amounts(gain._asdict(), 1)}."
    sign = 1 if word == "better" else -1
    size, _, interval = verdict.amounts(gain._asdict(), sign).partition(" (")
    return f"B is {size} {word} than A ({interval}."
