"""A round's answer, as `snakesweep summary --json` prints it. No pandas here."""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import Any

from snakesweep.analysis.claims import Claims
from snakesweep.analysis.leaderboard import ranked_rows
from snakesweep.analysis.reasons import advice_reason
from snakesweep.analysis.tradeoff import pareto_rows
from snakesweep.ledger.candidate import winner_of
from snakesweep.ledger.commands import command_line
from snakesweep.ledger.files import Json
from snakesweep.ledger.snapshots import last_words
from snakesweep.ledger.stored import RoundData
from snakesweep.records.config import changed_names
from snakesweep.records.limit import metric_of
from snakesweep.records.numbers import brief
from snakesweep.records.plan import CONFIRM, SEARCH, TEST
from snakesweep.records.run import Run, described
from snakesweep.records.standing import Standing
from snakesweep.statistics.gain import Gain
from snakesweep.statistics.limits import doubtful_limits
from snakesweep.statistics.summary import Summary


def summarise(claims: Claims, top: int = 10) -> Json:
    data, best = claims.data, claims.winner
    record, retired = winner_of(data), set(data.info.retired)
    can_tell = (
        data.evidence.noise
        or claims.runs
        or data.evidence.variation.is_steady
        or data.objective.aggregate
    )
    return {
        "schema_version": 1,
        "sweep": data.round.name,
        "status": data.status,
        "objective": data.objective.name,
        "configs": sum(name in data.rows or name not in retired for name in data.configs),
        "rows": len(data.rows),
        "notes": dict(Counter(row.status for row in data.rows.values()).most_common()),
        "best": best
        and record
        and {**record, "value": best.estimate, "command_line": command_line(record)},
        "winner": claims.to_json(),
        "same_program": claims.twins,
        "instances": data.info.instances or None,
        "test_instances": data.info.test_instances or None,
        "advice": _advice(claims),
        "simplified": _simplified(claims),
        "penalised": _penalised(data),
        "test_claim": _claim(claims.test.gain) if claims.test else None,
        "gain": _gain(claims, best) if best else None,
        "within_noise": claims.rivals if best and can_tell else None,
        "caveats": _caveats(claims, best) if best else [],
        "require": [limit.text for limit in data.objective.limits],
        "closest": None if best else _closest(data),
        "tradeoff": list(data.objective.tradeoff),
        "pareto": [
            {
                "id": row.id,
                "values": data.objective.traded(row.figures),
                "args": data.described(row.id),
            }
            for row in pareto_rows(data)
        ],
        "failed": _failed(data, top),
        "top": [
            {
                "id": row.id,
                "value": row.estimate,
                "elapsed": row.elapsed,
                "score": row.score,
                "args": data.configs[row.id].args,
                "params": data.configs[row.id].params,
            }
            for row in ranked_rows(data)[:top]
            if row.correct and row.estimate is not None and row.id not in data.evidence.barred
        ],
    }


def _failed(data: RoundData, most: int) -> list[Json]:
    rows = (row for row in data.rows.values() if row.failed)
    return [
        {
            "id": row.id,
            "notes": row.status,
            "run_id": row.run_id,
            "detail": next(
                (r.detail for r in data.runs.get(row.id, ()) if r.name == row.run_id), ""
            ),
            "said": last_words(data.round.snapshots.path / row.run_id),
        }
        for row in itertools.islice(rows, most)
    ]


def _closest(data: RoundData) -> Json | None:
    """Of the configs that missed `require`, the one that missed it by the least."""
    missing = {
        row.id: row.figures for row in data.rows.values() if row.standing is Standing.OVER_LIMIT
    }
    missing |= {name: data.evidence.figures(name) for name in data.evidence.over_limit}
    if not missing:
        return None
    name = min(missing, key=lambda name: data.objective.excess(missing[name]))
    return {"id": name, "args": data.described(name), "metrics": dict(missing[name])}


def _limit_caveats(claims: Claims, best: Summary) -> Iterator[str]:
    data, baseline = claims.data, claims.baseline
    if over := data.evidence.over_limit:
        yield f"Out, as fresh runs missed 'require': id {', '.join(over[:6])}."
    if baseline and baseline.standing is Standing.OVER_LIMIT:
        yield f"The baseline, id {baseline.id}, does not meet 'require'."
    objective = data.objective
    if objective.limits and not objective.aggregate:
        runs = claims.runs if len(claims.runs) > 1 else data.runs.get(best.id, ())
        for text in doubtful_limits(runs, objective):
            yield f"It meets {text} by less than the noise of its runs, and may miss it next time."
    runs = data.evidence.sound(best.id, SEARCH, CONFIRM) if objective.limits else []
    for limit in (limit for limit in objective.limits if not limit.is_about_worst):
        each = [run.figures(objective) for run in runs]
        worst = max(
            (one for one in each if one.keys() >= set(limit.names)), key=limit.excess, default=None
        )
        if worst and not limit.holds(worst):
            name = next(name for name in limit.names if name == metric_of(name))
            yield (
                f"It meets {limit.text} only on average: its worst run had {name} {brief(worst[name], 4)}. "
                f"To hold every run to it, write worst({name})."
            )
    for limit in claims.test.missed if claims.test else ():
        found = ", ".join(
            f"{n} {brief(claims.test.figures[n], 4)}"
            for n in limit.names
            if claims.test and n in claims.test.figures
        )
        yield f"On the unseen instances it misses {limit.text}, with {found or 'no such figure'}."


def _failure_caveats(claims: Claims, best: Summary) -> Iterator[str]:
    data, objective = claims.data, claims.data.objective
    if counted := [run for run in claims.failed_runs if run.is_penalised(objective)]:
        yield f"{len(counted):,} of its runs failed, and count as the penalty, such as {described(counted[0], objective)} (see runs/{counted[0].name})."
    if lost := [
        run for run in claims.failed_runs if run.stage == TEST and not run.is_sound(objective)
    ]:
        yield (
            f"It gave no result on {len(lost)} unseen instance(s) (see runs/{lost[0].name}). "
            "Set 'penalty' to have such runs counted."
        )
    by_id: dict[str, list[Run]] = {}
    for run in data.evidence.stopped:
        by_id.setdefault(run.id, []).append(run)
    for name in sorted(by_id, key=lambda name: name not in (best.id, data.info.baseline))[:3]:
        runs = by_id[name]
        where = (
            f", on {', '.join([run.instance for run in runs[:5]] + ['others'] * (len(runs) > 5))}"
            if runs[0].instance
            else ""
        )
        yield f"{len(runs):,} run(s) of id {name} had not ended after {min(run.wall for run in runs):.3g} s{where}, and were stopped. They count as at least that slow."


def _simplified(claims: Claims) -> Json | None:
    data, record = claims.data, claims.data.evidence.record
    state = record and record.simplification
    if not state or not claims.winner or claims.winner.id != state.simple or not data.info.baseline:
        return None
    before = changed_names(data.values_of(data.info.baseline), data.values_of(state.fuller))
    return {
        "from": state.fuller,
        "changes_before": len(before),
        "complete": state.done and not state.cut_short,
    }


def _penalised(data: RoundData) -> int:
    runs = (
        itertools.chain(data.later_runs, *data.runs.values())
        if data.objective.penalty is not None
        else ()
    )
    return sum(run.is_penalised(data.objective) for run in runs)


def _advice(claims: Claims) -> Json | None:
    """The advice, with its reason; for `undecided`, also what would decide it."""
    if not claims.advice:
        return None
    return {"advice": claims.advice.value, "because": advice_reason(claims)}


def _caveats(claims: Claims, best: Summary) -> list[str]:
    data, caveats = claims.data, []
    if best.id not in data.rows:
        caveats.append("This is an earlier round's incumbent, which held its title in fresh runs.")
    elif best.id in data.info.retired and not _simplified(claims):
        caveats.append(
            "The settings no longer ask for this config; it was measured earlier in the round. "
            "To leave it out, sweep with round=new."
        )
    searched = data.rows.get(best.id, best).estimate or 0.0
    raced = (row.estimate for row in data.rows.values() if row.standing is Standing.RACED)
    better = sum(data.objective.beats(value, searched) for value in raced if value is not None)
    if better and not claims.runs and not data.objective.aggregate:
        caveats.append(
            f"{better} raced config(s) did better but lack repetitions. "
            "Sweep with this objective to finish them."
        )
    ahead = [
        row.id
        for row in ranked_rows(data)
        if row.standing is Standing.RACED
        and len(best.instances) <= 2 * len(row.instances) > 0
        and data.objective.beats(row.estimate or 0.0, searched)
    ]
    if ahead:
        caveats.append(
            f"Id {', '.join(ahead[:4])} did better on fewer instances, with no time for the rest. "
            "The same command again goes on with them."
        )
    if claims.baseline and claims.baseline.estimate is None:
        baseline = claims.baseline
        caveats.append(f"The baseline, id {baseline.id}, gave no result: {baseline.status}.")
    failures = list(data.evidence.failures.values())
    if data.evidence.unusable:
        caveats.append(
            f"No finalist could run in confirmation (see runs/{failures[0].name}), so the search's "
            "winner stands, unconfirmed. {rep} goes on counting there; if the command cannot take "
            "that, set confirm: false."
        )
    else:
        caveats += [
            f"Id {run.id} is out: in a fresh run it gave {run.status(data.objective)} "
            f"(see runs/{run.name})."
            for run in failures[:3]
        ]
    caveats += _failure_caveats(claims, best)
    caveats += _limit_caveats(claims, best)
    if claims.drift.detected:
        caveats.append(drift_warning(claims))
    return caveats


def drift_warning(claims: Claims) -> str:
    change = claims.drift.change or 0.0
    size = f"{abs(change):.0%} {'worse' if change > 0 else 'more favourable'}"
    found = f"Drift: the machine's speed changed during the round; results got about {size}."
    if claims.drift.confounded:
        found = (
            f"Drift: results got about {size} with the order of the runs, which the "
            "parameters explain no better. The machine's speed may have changed."
        )
    if claims.data.info.interleaved:
        return f"{found} order: interleaved softens that, and confirmation's gain is free of it."
    return f"{found} Sweep again with order: interleaved and round=new."


def _claim(gain: Gain | None) -> Json | None:
    return {**gain._asdict(), "verdict": gain.verdict} if gain else None


def _gain(claims: Claims, best: Summary) -> dict[str, Any] | None:
    """`percent` is only an observation unless `low` and `high` bound it."""
    data, gain = claims.data, claims.gain
    values = [row.estimate for row in data.rows.values() if row.estimate is not None]
    baseline = (
        claims.baseline if claims.baseline and data.evidence.has_value(claims.baseline.id) else None
    )
    if baseline:
        reference = (
            data.objective.penalty if baseline.estimate is None else baseline.estimate
        ) or 0.0
    elif len(values) > 1:
        reference = statistics.median(value / 2 for value in values) * 2
    else:
        return None
    value = best.estimate or 0.0
    # On the same runs as the gain, and on the scale of the winner's figure.
    if baseline and gain and (figures := claims.compared(best.id, baseline.id).figures):
        reference = (
            figures[1] * value / figures[0]
            if figures[0] and gain.relative
            else value + figures[1] - figures[0]
        )
    won = data.objective.sign * (value - reference)
    share = won / reference if min(reference, value) > 0 else None
    share = gain.value if gain and gain.relative else share
    return {
        "over": "baseline" if baseline else "median",
        "id": baseline and baseline.id,
        "value": reference,
        "percent": 100 * share if share is not None and abs(share) < 1e13 else None,
        "claim": _claim(gain),
        "back_to_back": claims.back_to_back and bool(data.evidence.noise),
    }
