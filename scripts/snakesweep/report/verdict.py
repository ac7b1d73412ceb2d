"""Who won, by how much and how surely, in plain words. `summary` is `analysis.answer`'s."""

from snakesweep.model.limit import Figures
from snakesweep.model.numbers import brief
from snakesweep.model.objective import Objective, objective_named
from snakesweep.model.plan import Standing
from snakesweep.report import words
from snakesweep.stats.claims.judgement import Advice
from snakesweep.store.files import Json
from snakesweep.store.shell import recipe_lines

_FRONT_SHOWN = _CHANGES_SHOWN = 8


def winner_lines(summary: Json, objective: Objective) -> list[str]:
    """The closing summary: what to do, what to change, what to expect, and what to run."""
    if not (best := summary["best"]):
        return [no_winner(summary, objective)]
    changes, won = summary["winner"]["changes"] or [], gain(summary)
    value = " ".join(
        filter(None, words.with_interval(objective, best["value"], *interval(summary)))
    )
    lines = [
        advice(summary),
        changes and f"Changes from the baseline{simplified(summary)}:",
        *(f"  {line}" for line in change_lines(changes, _CHANGES_SHOWN)),
        won and f"Gain: {won}.",
        held_out(summary, objective),
        f"{title(summary)}: id {best['id']}, {objective.label} {value}{coverage(summary)}, "
        f"{proof(summary)}.",
        ruled_out(summary),
        limits_met(summary, objective),
        *_front(summary),
        f"Run it{on_instance(best)}:" if best["command"] else "Its values:",
        *recipe_lines(best),
        *notes(summary),
    ]
    return [line for line in lines if line]


def title(summary: Json) -> str:
    """What the winner is called."""
    if summary["status"] == "running":
        return "Best so far"
    is_guess = summary["advice"] and summary["advice"]["advice"] == Advice.UNDECIDED
    return "Best guess" if is_guess or summary["unreadable"] else "Best"


def no_winner(summary: Json, objective: Objective) -> str:
    why = summary["why_no_winner"]
    return closest(summary, objective) or f"{why[0].upper()}{why[1:]}."


def ruled_out(summary: Json) -> str | None:
    if not (rate := summary["failure_rate_ruled_out"]):
        return None
    if rate > 1 / 2:
        return "So few runs do not rule out that it often fails."
    runs = "Its runs, with those on unseen instances," if summary["winner"]["test"] else "Its runs"
    return f"{runs} rule out a failure in 1 run of {int(1 / rate):,}, but not a rarer one."


def simplified(summary: Json) -> str:
    if not (found := summary["simplified"]):
        return ""
    cut = "" if found["complete"] else ", as far as time allowed"
    if found["from"] == summary["best"]["id"]:
        return "" if found["complete"] else " (time ran out before any could be taken back)"
    return f" (simplified from the {found['changes_before']:,} of id {found['from']}{cut})"


def on_instance(best: Json) -> str:
    return f", here on the instance {best['instance']}" if best.get("instance") else ""


def interval(summary: Json) -> tuple[float | None, float | None]:
    return summary["winner"]["low"], summary["winner"]["high"]


def advice(summary: Json) -> str | None:
    if not (found := summary["advice"]) or not summary["best"]:
        return None
    leads = {
        Advice.SWITCH: f"Switch to id {summary['best']['id']}",
        Advice.KEEP: "Keep the baseline",
    }
    return f"{leads.get(found['advice'], 'Undecided')}: {found['because']}."


def change_cells(changes: list[Json]) -> list[tuple[str, str, str, str]]:
    """For each: the parameter, its two values, and what it is worth."""

    def worth(change: Json) -> str:
        if change["worth"] is None or change["low"] is None:  # single runs prove nothing
            return ""
        value, low, high = (
            None if change[key] is None else f"{100 * change[key]:z.1f}%"
            for key in ("worth", "low", "high")
        )
        return f"worth {value}" + (f" ({low} to {high})" if low != high else "")

    def side(text: str | None) -> str:
        return "(unset)" if text is None else text or "(empty)"

    return [(one["param"], side(one["from"]), side(one["to"]), worth(one)) for one in changes]


def change_lines(changes: list[Json], most: int) -> list[str]:
    rows = [
        (f"{name}: {old} -> {new}", worth) for name, old, new, worth in change_cells(changes[:most])
    ]
    lines = words.aligned(rows)
    if len(changes) > most:
        lines.append(f"and {len(changes) - most:,} more: snakesweep best --format diff")
    return lines


def limits_met(summary: Json, objective: Objective) -> str | None:
    if not summary["best"] or not objective.limits:
        return None
    required = " and ".join(summary["require"])
    figures = _limited(summary["best"].get("metrics", {}), objective)
    if summary["limits_shown"]:
        return f"It meets {required}, with {figures}."
    return f"It had {figures}, but too few fresh runs to show {required}."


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


def gain(summary: Json) -> str | None:
    """Over the baseline, and never without its interval."""
    found = summary["gain"]
    if not found or found["over"] != "baseline":
        return None
    if found["id"] == summary["best"]["id"]:
        return None
    return compared(found["claim"], f"the baseline, id {found['id']}")


def coverage(summary: Json) -> str:
    level = (
        summary["fidelity"] and f" at {summary['fidelity']['name']}={summary['fidelity']['last']}"
    )
    if not (total := summary["instances"]):
        return level or ""
    done = summary["best"].get("instances_done", 0)
    return (
        f"{level or ''} over {'all' if done == total else f'{done:,} of'} "
        f"{words.count(total, 'instance')}"
    )


def held_out(summary: Json, objective: Objective) -> str | None:
    if not (test := summary["winner"]["test"]):
        return None
    done, total = test["instances_done"], summary["test_instances"]
    if not done:
        return "It has no result on the unseen instances."
    share = "" if done == total else f"{done:,} of "
    where = f"On {share}{words.count(total, 'unseen instance')}"
    baseline = summary["winner"]["baseline"]
    if baseline and baseline["id"] != summary["best"]["id"]:
        other = f"the baseline, id {baseline['id']}"
        return f"{where}: {compared(summary['test_claim'], other)}."
    if test["estimate"] is None:
        return f"{where}: no result."
    return f"{where}: {words.with_interval(objective, test['estimate'])[0]}."


def compared(claim: Json | None, other: str) -> str:
    if not claim:
        return f"neither shown nor ruled out, against {other}"
    if claim["low"] == claim["high"] == 0:
        return f"the same as {other}"
    if claim["verdict"] == "unclear":
        return f"unclear, at {amounts(claim, 1)} over {other}"
    size, _, interval = amounts(claim, 1 if claim["verdict"] == "better" else -1).partition(" (")
    return f"{size} {claim['verdict']} than {other} ({interval}"


def proof(summary: Json) -> str:
    """Where the winner's figure comes from. It says nothing of the gain."""
    winner = summary["winner"]
    runs = words.count(winner["fresh_runs"], "fresh run")
    return f"from {runs}" if winner["confirmed"] else "from the search's runs"


def levels(summary: Json) -> str | None:
    if not (found := summary["fidelity"]):
        return None
    name, known = found["name"], [one for one in found["cheap"] if one["helped"] is not None]
    if not known:
        return (
            "Too few configs reached the last level to say how well the cheap levels foretell it."
        )
    each = ", ".join(
        f"{name}={one['level']} {one['correlation']:.2f}{'' if one['helped'] else ' (given up)'}"
        for one in known
    )
    helped = "" if any(one["helped"] for one in known) else "The cheap levels did not help. "
    return f"{helped}Rank correlation with {name}={found['last']}: {each}."


def notes(summary: Json) -> list[str]:
    twins = summary["same_program"]
    same = twins and (
        f"Ids {words.listing([summary['best']['id'], *twins])} are one program: their builds gave "
        "the same bytes, so any difference between them is noise."
    )
    return [*filter(None, [same, levels(summary), _rivals(summary)]), *summary["caveats"]]


def _rivals(summary: Json) -> str | None:
    close, found = summary["within_noise"], summary["gain"] or {}
    # A simplified winner is not meant to be the very best.
    if summary["best"] is None or summary["rows"] < 2 or summary["simplified"]:
        return None
    if close is None and (summary["winner"]["confirmed"] or summary["advice"]):
        return None
    if close is None and found.get("back_to_back"):
        return (
            "Each config's repetitions ran back to back, so they cannot tell the winner's lead "
            "from noise. Set order: interleaved, or name a 'baseline' and set confirm: true."
        )
    if close is None:
        return (
            "Too few repetitions are on record to tell the winner's lead from noise. "
            "Set rep: 8, or name a 'baseline' and set confirm: true."
        )
    if not close:
        baseline = summary["winner"]["baseline"] or {}
        if summary["notes"].get("ok", 0) < 2 or (
            baseline.get("verdict", "better") != "better"
            and baseline["id"] != summary["best"]["id"]
        ):
            return None
        if summary["notes"].keys() & {Standing.RACED, Standing.OVER_LIMIT}:
            return "Every other config that had all its runs is shown to be worse."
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
