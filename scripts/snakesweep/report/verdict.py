"""Who won, by how much and how surely, in plain words. `summary` is `analysis.answer`'s."""

import math

from snakesweep.claims.advice import Advice
from snakesweep.ledger.commands import recipe_lines
from snakesweep.ledger.files import Json
from snakesweep.records.limit import Figures
from snakesweep.records.numbers import brief
from snakesweep.records.objective import Objective, objective_named
from snakesweep.records.standing import Standing
from snakesweep.report import words

_FRONT_SHOWN = 8


def winner_lines(summary: Json, objective: Objective) -> list[str]:
    if not (best := summary["best"]):
        return list(filter(None, [closest(summary, objective)]))
    value = f"{words.figure(objective, best['value'])} {value_range(summary)}".rstrip()
    value += coverage(summary)
    claims = "; ".join(filter(None, [gain(summary), proof(summary)]))
    return [
        *filter(None, [advice(summary)]),
        f"Best: id {best['id']}, {value}; {claims}.",
        *filter(None, [limits_met(summary, objective), held_out(summary)]),
        *recipe_lines(best),
        *notes(summary),
        *_front(summary),
    ]


def advice(summary: Json) -> str | None:
    if not (found := summary["advice"]) or not summary["best"]:
        return None
    leads = {
        Advice.SWITCH: f"Switch to id {summary['best']['id']}",
        Advice.KEEP: "Keep the baseline",
    }
    return f"{leads.get(found['advice'], 'Undecided')}: {found['because']}."


def change_lines(changes: list[Json], most: int) -> list[str]:
    """A line for each: the parameter, its two values, and what it is worth."""

    def worth(change: Json) -> str:
        if change["worth"] is None:
            return ""
        value, low, high = (
            None if change[key] is None else f"{100 * change[key]:.1f}%"
            for key in ("worth", "low", "high")
        )
        return f"worth {value}" + (f" ({low} to {high})" if low != high else "")

    def side(text: str | None) -> str:
        return "(unset)" if text is None else text or "(empty)"

    rows = [
        (f"{one['param']}: {side(one['from'])} -> {side(one['to'])}", worth(one))
        for one in changes[:most]
    ]
    width = max((len(change) for change, _ in rows), default=0)
    more = [f"and {len(changes) - most:,} more: snakesweep best --format diff"] * (
        len(changes) > most
    )
    return [f"{change:<{width}}  {value}".rstrip() for change, value in rows] + more


def limits_met(summary: Json, objective: Objective) -> str | None:
    if not summary["best"] or not objective.limits:
        return None
    required = " and ".join(summary["require"])
    return f"It meets {required}, with {_limited(summary['best'].get('metrics', {}), objective)}."


def closest(summary: Json, objective: Objective) -> str | None:
    if not (found := summary["closest"]):
        return None
    missed = " and ".join(
        one.text for one in objective.missed(found["metrics"]) or objective.limits
    )
    args = f" ({found['args']})" if found["args"] else ""
    return (
        f"No config meets 'require'. Id {found['id']}{args} came closest: with "
        f"{_limited(found['metrics'], objective)}, it misses {missed}."
    )


def _limited(figures: Figures, objective: Objective) -> str:
    return words.figures(figures, dict.fromkeys(n for one in objective.limits for n in one.names))


def _front(summary: Json) -> list[str]:
    if not (front := summary["pareto"]):
        return []
    labels = [objective_named(name).label for name in summary["tradeoff"]]
    step = (len(front) - 1) / (min(len(front), _FRONT_SHOWN) - 1 or 1)
    shown = [front[round(step * place)] for place in range(min(len(front), _FRONT_SHOWN))]
    among = ", among them" if len(shown) < len(front) else ""
    lines = [f"The trade-off's front has {words.count(len(front), 'config')}{among}:"]
    for one in shown:
        values = words.figures(dict(zip(labels, one["values"], strict=True)), labels)
        lines.append(f"  id {one['id']}: {values}  {one['args']}".rstrip())
    return lines


def value_range(summary: Json) -> str:
    low, high = summary["winner"]["low"], summary["winner"]["high"]
    if low is None or low == high:
        return ""
    digits = min(max(3 + int(math.log10(max(abs(low), abs(high)) / (high - low))), 3), 15)
    return f"({brief(low, digits)} to {brief(high, digits)})"


def gain(summary: Json) -> str | None:
    """Over the baseline, and never without its interval."""
    found = summary["gain"]
    if not found or found["over"] != "baseline":
        return None
    if found["id"] == summary["best"]["id"]:
        return "that is the baseline: nothing beat it"
    return _compared(found["claim"], f"the baseline, id {found['id']}")


def coverage(summary: Json) -> str:
    if not (total := summary["instances"]):
        return ""
    done = summary["best"].get("instances_done", 0)
    return f" over {'all' if done == total else f'{done:,} of'} {words.count(total, 'instance')}"


def held_out(summary: Json) -> str | None:
    if not (test := summary["winner"]["test"]):
        return None
    done, total = test["instances_done"], summary["test_instances"]
    if not done:
        return "It has no result on the unseen instances."
    share = "" if done == total else f"{done:,} of "
    where, baseline = (
        f"On {share}{words.count(total, 'unseen instance')}",
        summary["winner"]["baseline"],
    )
    if baseline and baseline["id"] != summary["best"]["id"]:
        other = f"the baseline, id {baseline['id']}"
        return f"{where}: {_compared(summary['test_claim'], other)}."
    return f"{where}: {'no result' if test['estimate'] is None else brief(test['estimate'])}."


def _compared(claim: Json | None, other: str) -> str:
    if not claim:
        return f"a gain over {other}, can be neither shown nor ruled out"
    if claim["low"] == claim["high"] == 0:
        return f"the same as {other}"
    if claim["verdict"] == "unclear":
        return f"its gain over {other}, is unclear: {amounts(claim, 1)}"
    size, _, interval = amounts(claim, 1 if claim["verdict"] == "better" else -1).partition(" (")
    return f"{size} {claim['verdict']} than {other} ({interval}"


def proof(summary: Json) -> str:
    winner = summary["winner"]
    runs = words.count(winner["fresh_runs"], "fresh run")
    if winner["confirmed"]:
        return f"confirmed by {runs}"
    return f"not confirmed, with only {runs}" if winner["fresh_runs"] else "not confirmed"


def notes(summary: Json) -> list[str]:
    twins = summary["same_program"]
    same = twins and (
        f"Ids {words.listing([summary['best']['id'], *twins])} are one program: their builds gave "
        "the same bytes, so any difference between them is noise."
    )
    return [*filter(None, [same, _rivals(summary)]), *summary["caveats"]]


def _rivals(summary: Json) -> str | None:
    close, found = summary["within_noise"], summary["gain"] or {}
    if summary["best"] is None or summary["rows"] < 2:
        return None
    if close is None:
        return (
            "Too few repetitions are on record to tell the winner's lead from noise. "
            "Set rep: 3, or confirm: 20 for fresh runs of the best."
        )
    if close and found.get("back_to_back") and not summary["winner"]["confirmed"]:
        return (
            "Each config's repetitions ran back to back, so they show less noise than there is and "
            "only a very large lead is sure. Set order: interleaved or confirm: true."
        )
    if not close:
        if summary["notes"].keys() & {Standing.RACED, Standing.OVER_LIMIT}:
            return "Every other config that is 'ok' is shown to be worse."
        return "Every other measured config is shown to be worse."
    return f"Not shown to be worse: {'id' if len(close) == 1 else 'ids'} {words.listing(close)}."


def amounts(claim: Json, sign: int) -> str:
    """Such as `21% (95% interval 17% to 25%)`."""

    def amount(value: float) -> str:
        return f"{brief(100 * value, 3)}%" if claim["relative"] else f"{brief(value, 4)} points"

    low, high = sorted(sign * claim[end] for end in ("low", "high"))
    interval = (
        "the same in every run" if low == high else f"95% interval {amount(low)} to {amount(high)}"
    )
    return f"{amount(sign * claim['value'])} ({interval})"
