"""Why the advice is what it is, and what would decide it."""

import math

from snakesweep.analysis.claims import Claims
from snakesweep.stats.claims.judgement import Advice
from snakesweep.stats.claims.limit_check import Meets
from snakesweep.stats.claims.proof import FEWEST_RUNS, Proof
from snakesweep.stats.sequential import deviations_to_show
from snakesweep.store.stored import RoundData

#: `confirm` is advised at twice the blocks needed, or twice these if unknown; and at least this.
_USUAL_BLOCKS, _FEWEST_ADVISED = 100, 20
#: The blocks that show a clear gain; and more than are worth naming.
_FEWEST_BLOCKS, _TOO_MANY_BLOCKS = FEWEST_RUNS // 2, 20_000
#: A round with fewer runs keeps none back, and would give a rerun's to the search too.
_SHORT_ROUND = 5 * FEWEST_RUNS


def advice_reason(claims: Claims) -> str:
    data, proof = claims.data, claims.proof
    if not proof:
        return why_no_winner(data)
    if not claims.is_settled:
        doing = (
            "confirming" if data.confirmation and not data.confirmation.is_outdated else "searching"
        )
        return f"still {doing}; id {proof.id} leads so far"
    if unreadable := data.judgement.unreadable:
        run = unreadable[0]
        why = run.why_unreadable(data.objective)
        return f"id {run.id} could be the best, but its figure could not be read: {why}"
    if claims.advice is Advice.SWITCH:
        where = " on unseen instances" if data.info.test_instances else ""
        return f"its gain over the baseline is shown{where}"
    if claims.advice is Advice.KEEP:
        return _why_keep(data) + _never_measured(data)
    return _why_undecided(data, proof)


def why_no_winner(data: RoundData) -> str:
    if data.status == "running":
        return "no config has a correct result yet"
    if not data.rows and data.status == "cutoff":
        what = "no config had time for all its runs" if data.runs else "no run had time to finish"
        return f"{what}. Raise 'deadline'"
    return "no config has a correct result"


def _why_keep(data: RoundData) -> str:
    judgement, record = data.judgement, data.confirmation
    for name in reversed(record.candidates if record else ()):
        proof = judgement.proof(name)
        if name in judgement.barred or not proof.is_beaten:
            continue
        for compared, where in ((proof.held_out, "on unseen instances, "), (proof.listed, "")):
            if compared.gain and compared.gain.verdict == "worse":
                return f"{where}id {name} is shown to be worse"
            if compared.gain and compared.gain.is_under(least := data.objective.least_gain):
                size = f"under {100 * least:g}%" if least else "nothing"
                return f"{where}id {name} is shown to gain {size}"
        return f"id {name} is usually better, but now and then far worse"
    return "no other config is shown to beat it"


def _never_measured(data: RoundData) -> str:
    retired = set(data.info.retired)
    total = data.info.last_invocation.get("configs") or len(data.configs.keys() - retired)
    measured = len(data.rows.keys() - retired)
    if total <= measured:
        return ""
    return f", but {total - measured:,} of {total:,} configs were never measured"


def _why_undecided(data: RoundData, proof: Proof) -> str:
    baseline, evidence, record = data.info.baseline or "", data.evidence, data.confirmation
    if run := evidence.failures.get(baseline):
        return (
            f"the baseline failed in a fresh run (see runs/{run.name}). If that rules it out, "
            f"take id {proof.id}; to count such runs, set 'penalty'"
        )
    if not evidence.has_value(baseline):
        return "the baseline gave no result to compare with. If it should have, rerun with 'retry'"
    if proof.seems_over_limit_on_held_out:
        return "it misses a limit on unseen instances. Add some like them to 'instances', and rerun"
    if not data.judgement.fit_baseline and proof.limits.meets() is Meets.YES:
        return f"the baseline misses 'require'. If that limit stands, take id {proof.id}"
    if record is None or (record.limit == "false" and not proof.test_runs):
        return "no fresh runs have tested the gain. " + _remedy(data, _FEWEST_BLOCKS)
    if not proof.gain or proof.gain.verdict != "better":
        if data.info.test_instances and proof.held_out.instances == data.info.test_instances:
            return "the gain is not shown on unseen instances. Add more to 'test_instances'"
        return "the gain is not shown. " + _remedy(data, _blocks_needed(proof))
    if not proof.proves_gain(proof.gain):
        return "it is usually better, but some of its runs were far worse. " + _remedy(data)
    if proof.limits.meets() is not Meets.YES:
        return "it is not shown to meet 'require'. " + _remedy(data)
    return "it has had too few runs to rule out a rare bad one. " + _remedy(data)


def _blocks_needed(proof: Proof) -> int | None:
    """How many more blocks would show the gain, if it and the noise are what they seem.

    None if that is out of reach.
    """
    if not (gain := proof.gain):
        return _FEWEST_BLOCKS
    made = len((proof.held_out if proof.test_runs else proof.listed).blocks)
    deviation, blocks = gain.error * math.sqrt(made), 2 * made
    while blocks < _TOO_MANY_BLOCKS and deviations_to_show(blocks) * deviation > gain.value:
        blocks += math.ceil(blocks / 4)
    return blocks - made if blocks < _TOO_MANY_BLOCKS else None


def _remedy(data: RoundData, blocks: int | None = None) -> str:
    needed = f"About {2 * blocks:,} more runs would decide it: " if blocks else "For more runs, "
    if data.status != "complete":
        steps = ["run the same command again"]
        if data.is_out_of_runs:
            steps.insert(0, f"raise 'max_runs' to {data.run_count + 2 * (blocks or _USUAL_BLOCKS)}")
        if data.info.settings.get("search") == "adaptive" and data.run_count < _SHORT_ROUND:
            steps.insert(0, f"set samples: {len(data.rows)} to end the search")
        return needed + ", then ".join(steps)
    advised = max(2 * (blocks or _USUAL_BLOCKS), _FEWEST_ADVISED)
    return f"{needed}set confirm: {advised}"
