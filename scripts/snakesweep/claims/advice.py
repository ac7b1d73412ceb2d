"""What the held-out instances say, and what the user should do."""

from enum import StrEnum
from typing import Any

from snakesweep.claims.compare import Compared, Question, compare
from snakesweep.claims.evidence import Evidence
from snakesweep.records.plan import TEST
from snakesweep.records.standing import Standing
from snakesweep.statistics.gain import Gain, gain_json
from snakesweep.statistics.summary import summarise_runs


class Advice(StrEnum):
    SWITCH = "switch"
    KEEP = "keep-baseline"
    UNDECIDED = "undecided"


class HeldOut:
    """The winner on `test_instances`, against the baseline if that is another config."""

    def __init__(self, evidence: Evidence, winner: str) -> None:
        objective, baseline = evidence.objective, evidence.baseline or winner
        own, theirs = (evidence.runs(name, TEST, bounds=True) for name in (winner, baseline))
        self.compared: Compared = compare(winner, baseline, evidence, Question.OTHERS)
        self.gain = self.compared.gain if evidence.baseline else None
        if own and evidence.baseline == winner:
            self.gain = Gain(0.0, 0.0, 0.0)
        self.estimate = self.compared.figures and self.compared.figures[0]
        self.instances = self.compared.instances
        #: The winner's runs that gave no result or were stopped, and those the baseline's did not.
        self.failures = [run for run in own if run.measured(objective) is None]
        shared = {run.instance for run in theirs if run.measured(objective) is None}
        self.own_failures = [run for run in self.failures if run.instance not in shared]
        sound = evidence.sound(winner, TEST)
        row = (
            summarise_runs(sound, objective.for_fresh_runs, 0.0)
            if sound and objective.limits
            else None
        )
        self.figures = row.figures if row else {}
        self.missed = objective.missed(row.figures) if row else []

    @property
    def speaks_against(self) -> bool:
        return bool(self.missed or self.own_failures)

    def to_json(self) -> dict[str, Any]:
        return {**gain_json(self.gain), "estimate": self.estimate, "instances_done": self.instances}


def advise(
    evidence: Evidence, winner: str, gain: Gain | None, test: HeldOut | None
) -> Advice | None:
    """None without a baseline."""
    if not (baseline := evidence.baseline):
        return None
    if winner == baseline:
        return Advice.KEEP
    unseen = test and test.gain
    is_beaten = bool((gain and gain.is_negligible) or (unseen and unseen.is_negligible))
    row = evidence.rows.get(baseline)
    is_barred = baseline in evidence.over_limit or (row and row.standing is Standing.OVER_LIMIT)
    if is_beaten:  # a baseline that misses a limit is nothing to keep
        return Advice.UNDECIDED if is_barred else Advice.KEEP
    is_shown = gain and gain.verdict == "better"
    return Advice.SWITCH if is_shown and not (test and test.speaks_against) else Advice.UNDECIDED
