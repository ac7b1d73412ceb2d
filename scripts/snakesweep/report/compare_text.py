"""A comparison in plain words."""

from snakesweep.analysis.comparison import Comparison
from snakesweep.model.numbers import brief
from snakesweep.report import verdict, words


def comparison_lines(comparison: Comparison) -> list[str]:
    found, objective = comparison.to_json(), comparison.a.data.objective
    lines = [_headline(comparison)]
    for letter, side in (("A", comparison.a), ("B", comparison.b)):
        facts = found[letter.lower()]
        estimate = facts["estimate"]
        value = facts["fault"] if estimate is None else words.figure(objective, estimate)
        runs = words.count(facts["runs"], "run")
        lines.append(f"  {letter}  {side.label}  {value}, {runs}  {facts['args']}".rstrip())
    if found["instances"]:
        moved = " Those that moved most, from A to B:" if found["moved"] else ""
        lines.append(f"Paired on {words.count(found['instances'], 'instance')}.{moved}")
    width = max((len(move["instance"]) for move in found["moved"]), default=0)
    for move in found["moved"]:
        change = f"{brief(100 * abs(move['gain']), 3)}% {'better' if move['gain'] > 0 else 'worse'}"
        values = f"{brief(move['a'])} to {brief(move['b'])}"
        lines.append(f"  {move['instance']:<{width}}  {change:>13}  {values}")
    return [*lines, *found["warnings"]]


def _headline(comparison: Comparison) -> str:
    gain, word = comparison.gain, comparison.verdict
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
