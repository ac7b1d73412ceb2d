"""Why the advice is what it is, and what would decide it."""

from snakesweep.analysis.claims import Claims
from snakesweep.claims.advice import Advice
from snakesweep.records.standing import Standing


def advice_reason(claims: Claims) -> str:
    data = claims.data
    winner = claims.winner
    baseline = claims.baseline
    gain = claims.gain
    test = claims.test
    if not winner:
        return "no config has a correct result"
    if claims.advice is Advice.SWITCH:
        is_tested = test and test.instances
        return (
            "its gain over the baseline is shown"
            + ", and nothing on unseen instances speaks against it" * bool(is_tested)
        )
    if claims.advice is Advice.KEEP:
        if winner.id == data.info.baseline:
            return "nothing beat it"
        if gain and gain.is_negligible:
            return f"id {winner.id} is " + (
                "worse" if gain.verdict == "worse" else "shown to gain under 1%"
            )
        is_worse = test and test.gain and test.gain.verdict == "worse"
        return f"on unseen instances, id {winner.id} " + (
            "is worse" if is_worse else "gains under 1%"
        )
    if (
        not baseline
        or not data.evidence.has_value(baseline.id)
        or baseline.id in data.evidence.failures
    ):
        return "the baseline gave no result to compare with. If it should have, rerun with 'retry'"
    if baseline.standing is Standing.OVER_LIMIT or baseline.id in data.evidence.over_limit:
        return f"the baseline misses 'require'. If that limit stands, take id {winner.id}"
    if test and test.missed:
        return "it misses a limit on unseen instances. Add some like them to 'instances', and rerun"
    if test and test.own_failures:
        return (
            "it fails on unseen instances that the baseline solves. Add some like them to "
            "'instances', and rerun"
        )
    if data.status != "complete":
        return "the gain is not shown yet. The same command again makes more runs"
    if data.objective.aggregate == "worst" and not gain:
        return "a worst case needs every instance. Allow more time, or set confirm: 90%"
    return "the gain is not shown. Set a deadline, or confirm: 200, for more fresh runs"
