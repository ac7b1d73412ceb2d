"""A round's answer, as `snakesweep summary --json` prints it. No pandas here."""

import itertools
import statistics
from collections import Counter
from typing import Any

from snakesweep.analysis.caveats import caveats_of
from snakesweep.analysis.claims import Claims
from snakesweep.analysis.leaderboard import ranked_rows
from snakesweep.analysis.reasons import advice_reason, why_no_winner
from snakesweep.analysis.run_tables import pareto_rows
from snakesweep.model.config import changed_names
from snakesweep.model.plan import Standing
from snakesweep.stats.claims.limit_check import Meets
from snakesweep.stats.fold import Summary
from snakesweep.stats.foretelling import agreement
from snakesweep.stats.gain import Gain
from snakesweep.store.candidate import winner_of
from snakesweep.store.files import Json
from snakesweep.store.shell import command_line
from snakesweep.store.snapshots import last_words
from snakesweep.store.stored import RoundData


def summarise(claims: Claims, top: int = 10) -> Json:
    data, best = claims.data, claims.winner
    record, retired = winner_of(data), set(data.info.retired)
    can_tell = claims.can_tell_rivals or not claims.rivals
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
        "winners": claims.winners and claims.winners.to_json(),
        "same_program": claims.twins,
        "instances": data.info.instances or None,
        "test_instances": data.info.test_instances or None,
        "advice": _advice(claims),
        "simplified": _simplified(claims),
        "fidelity": levels_of(data),
        "penalised": _penalised(data),
        "test_claim": _claim(claims.test_gain),
        "gain": _gain(claims, best) if best else None,
        "within_noise": claims.rivals if best and can_tell else None,
        "caveats": caveats_of(claims, best) if best else [],
        "unreadable": [run.id for run in data.judgement.unreadable],
        "require": [limit.text for limit in data.objective.limits],
        "limits_shown": bool(claims.proof and claims.proof.limits.meets() is Meets.YES),
        "failure_rate_ruled_out": claims.proof and claims.proof.failure_rate_ruled_out,
        "why_no_winner": None if best else why_no_winner(data),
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
                "described": data.described(row.id),
            }
            for row in ranked_rows(data)[:top]
            if row.correct and row.estimate is not None and row.id not in data.judgement.barred
        ],
    }


def _failed(data: RoundData, most: int) -> list[Json]:
    rows = (row for row in data.rows.values() if row.failed)
    return [
        {
            "id": row.id,
            "notes": row.status,
            "run_id": row.run_id,
            "detail": next((r.detail for r in data.runs_of(row) if r.name == row.run_id), ""),
            "said": last_words(data.round.snapshots.path / row.run_id),
        }
        for row in itertools.islice(rows, most)
    ]


def _closest(data: RoundData) -> Json | None:
    """Of the configs that missed `require`, the one that missed it by the least."""
    missing = {
        row.id: row.figures for row in data.rows.values() if row.standing is Standing.OVER_LIMIT
    }
    judgement = data.judgement
    missing |= {name: judgement.proof(name).limits.estimates for name in judgement.over_limit}
    if not missing:
        return None
    name = min(missing, key=lambda name: data.objective.excess(missing[name]))
    return {"id": name, "args": data.described(name), "metrics": dict(missing[name])}


def _simplified(claims: Claims) -> Json | None:
    data, record = claims.data, claims.data.confirmation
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


def _claim(gain: Gain | None) -> Json | None:
    if not gain:
        return None
    ends = {"value": gain.value, "low": gain.low, "high": gain.high}
    return {**ends, "relative": gain.relative, "verdict": gain.verdict}


def _gain(claims: Claims, best: Summary) -> dict[str, Any] | None:
    """The winner's gain over the baseline, or else over the median config.

    `percent` is only an observation unless `low` and `high` bound it.
    """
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
    if baseline and gain and claims.proof and (figures := claims.proof.listed.figures):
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
        "back_to_back": claims.back_to_back and best.runs_done > 1,
    }


def levels_of(data: RoundData) -> Json | None:
    """How well each cheap level of `fidelity` agreed with the last; None without the setting.

    `helped` is null for a level with too few configs to judge by.
    """
    if not data.info.levels:
        return None
    *cheap, last = data.info.levels
    final = [*itertools.chain(*data.runs.values())]
    runs = [*itertools.chain(*data.cheap_runs.values())]

    def judged(level: str) -> Json:
        found = agreement((run for run in runs if run.fidelity == level), final, data.objective)
        return {
            "level": level,
            "configs": found.configs,
            "correlation": found.correlation if found.is_known else None,
            "helped": found.helps if found.is_known else None,
        }

    return {"name": data.info.recipe["fidelity"], "last": last, "cheap": list(map(judged, cheap))}
