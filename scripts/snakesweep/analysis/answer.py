"""The winner, its gain, and the configs that the noise cannot tell from it. No pandas here."""

import statistics
from collections import Counter
from typing import Any

from snakesweep.ledger.candidate import command_line, winner_of
from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.statistics.noise import estimate_noise
from snakesweep.statistics.summary import Summary

_CONFIDENCE = 0.975
#: Noise is judged from this many of the best configs that have repetitions.
_NOISE_CONFIGS = 100


def summarise(data: RoundData, top: int = 10) -> Json:
    """What `snakesweep summary --json` prints."""
    objective, winner = data.objective, winner_of(data)
    values = {row.id: row.estimate for row in data.rows.values() if row.estimate is not None}
    correct = [data.rows[name] for name in values if data.rows[name].correct]
    correct.sort(key=lambda row: -objective.sign * values[row.id])
    return {
        "schema_version": 1,
        "sweep": data.round.name,
        "status": data.status,
        "objective": objective.name,
        "configs": len(data.configs),
        "rows": len(data.rows),
        "notes": dict(Counter(row.status for row in data.rows.values()).most_common()),
        "best": winner
        and {**winner, "value": values[winner["id"]], "command_line": command_line(winner)},
        "gain": _gain(data, values, correct[0]) if correct else None,
        "within_noise": _within_noise(data, values, correct) if correct else None,
        "caveats": _caveats(data, values, correct[0]) if correct else [],
        "top": [
            {
                "id": row.id,
                "value": values[row.id],
                "elapsed": row.elapsed,
                "score": row.score,
                "args": data.configs[row.id].args,
            }
            for row in correct[:top]
        ],
    }


def _caveats(data: RoundData, values: dict[str, float], best: Summary) -> list[str]:
    caveats = []
    if best.id in data.info.get("retired", ()):
        caveats.append(
            "The settings no longer ask for this config; it was measured earlier in the round. "
            "To leave it out, sweep with round=new."
        )
    if better := sum(data.objective.beats(value, values[best.id]) for value in values.values()):
        caveats.append(
            f"{better} raced config(s) did better but lack repetitions. "
            "Sweep with this objective to finish them."
        )
    baseline = data.rows.get(data.info.get("baseline") or "")
    if baseline and baseline.id not in values:
        caveats.append(f"The baseline, id {baseline.id}, gave no result: {baseline.status}.")
    return caveats


def _gain(data: RoundData, values: dict[str, float], best: Summary) -> dict[str, Any] | None:
    baseline = data.info.get("baseline")
    if baseline in values:
        over, reference = "baseline", values[baseline]
    elif len(values) > 1:
        over, reference = "median", statistics.median(value / 2 for value in values.values()) * 2
    else:
        return None
    won = data.objective.sign * (values[best.id] - reference)
    percent = 100 * won / reference if min(reference, values[best.id]) > 0 else None
    return {
        "over": over,
        "id": baseline if over == "baseline" else None,
        "value": reference,
        "percent": percent if percent is not None and abs(percent) < 1e15 else None,
    }


def _within_noise(
    data: RoundData, values: dict[str, float], ranked: list[Summary]
) -> list[str] | None:
    """None if too few configs were repeated to tell."""
    best = ranked[0]
    repeated = [row.values for row in ranked if row.runs_done > 1][:_NOISE_CONFIGS]
    noise = estimate_noise(repeated, data.objective, values[best.id])
    if noise is None:
        return None
    reach = {
        reps: noise.allowance(max(reps, 1), max(best.runs_done, 1), _CONFIDENCE)
        for reps in {row.runs_done for row in ranked}
    }
    return [r.id for r in ranked[1:] if abs(values[r.id] - values[best.id]) <= reach[r.runs_done]]
