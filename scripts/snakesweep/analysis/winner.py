"""The claims that a round can make: the winner's value, its gain and its rivals. No pandas here."""

import math
from functools import cached_property

from snakesweep.analysis.axes import Evidence, gather_evidence
from snakesweep.analysis.drift import Drift, Timeline, find_drift
from snakesweep.analysis.instances import HeldOut, interval_over_instances, on_common_instances
from snakesweep.analysis.programs import Programs
from snakesweep.ledger.files import Json
from snakesweep.ledger.stored import RoundData
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.fresh import paired
from snakesweep.statistics.intervals import ALPHA, Interval, deviation, finite, interval_of
from snakesweep.statistics.noise import Noise, estimate_noise
from snakesweep.statistics.paired import (
    Gain,
    gain_from_difference,
    gain_from_logs,
    gain_json,
    paired_gain,
)
from snakesweep.statistics.summary import Summary, summarise_runs

#: Noise is judged from this many of the best configs that have repetitions.
_NOISE_CONFIGS = 100
_FEW = 6
#: One busy moment can slow all of a config's back-to-back repetitions by this factor.
_BUSY_FACTOR = 3.0
#: Unless more drift is detected, at most this logarithm of a trend is put down to the machine.
_DRIFT_ALLOWED = 0.2


class Claims:
    """From fresh runs where there are some; else from the search's, allowing for their number."""

    def __init__(self, data: RoundData) -> None:
        self.data, self._objective, self._fresh = data, data.objective, data.fresh
        self.winner = data.best()
        self.baseline = data.rows.get(data.info.baseline or "")
        self._ranked = sorted(
            (row for row in data.rows.values() if row.estimate is not None),
            key=lambda row: -data.objective.sign * (row.estimate or 0.0),
        )
        is_leader = self.winner and self.winner.id == self._fresh.leader
        #: The fresh runs that the winner's figures come from.
        self.runs = self._fresh.of(self.winner.id) if self.winner and is_leader else []
        self.confirmed = bool(self.runs) and self._fresh.confirmed
        record = self._fresh.record
        self._alpha = (
            ALPHA if self.confirmed or not record else ALPHA / len(record.finalists or "x")
        )

    @cached_property
    def evidence(self) -> Evidence:
        return gather_evidence(self.data)

    @cached_property
    def twins(self) -> list[str]:
        """The configs that are the winner's very program, run the same way."""
        return Programs(self.data).same_as(self.winner.id) if self.winner else []

    @cached_property
    def drift(self) -> Drift:
        timeline = self.timeline
        return find_drift(self.data, self.evidence, timeline) if timeline.usable else Drift()

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.data)

    @property
    def back_to_back(self) -> bool:
        """Whether the search's repetitions show less noise than there is."""
        in_turns = self.data.info.interleaved or self.data.is_exact
        return self._objective.uses_time and not in_turns

    @cached_property
    def interval(self) -> Interval | None:
        if not (winner := self.winner) or winner.estimate is None:
            return None
        if self.data.is_exact and not self.data.is_partial(winner.id):
            return Interval(winner.estimate, winner.estimate)
        if self._objective.aggregate:
            tried = 1 if self.confirmed else len(self._ranked)
            return interval_over_instances(self.data, winner, self.runs, ALPHA / tried)
        if len(self.runs) > 1 and not self._borrows_noise(len(self.runs)):
            return interval_of(winner.values, self._objective, self._alpha)
        return self.interval_by_noise(winner, self.confirmed)

    def interval_by_noise(self, row: Summary, confirmed: bool = False) -> Interval | None:
        """From the search's pooled noise. Unless confirmed, it allows for every config tried."""
        if row.estimate is None or not self.noise or self.back_to_back:
            return None
        reach = self._quantile(1 if confirmed else len(self._ranked)) * self._error(row)
        low = max(row.estimate - reach, 0.0 if self._objective.is_time else -math.inf)
        return finite(low, row.estimate + reach)

    @cached_property
    def gain(self) -> Gain | None:
        """Over the baseline. None if no claim can be made."""
        winner, baseline = self.winner, self.baseline
        if not winner or not baseline or baseline.estimate is None or winner.estimate is None:
            return None
        if winner.id == baseline.id or baseline.id in self.twins:
            return Gain(0.0, 0.0, 0.0)
        if self.data.is_exact and not any(map(self.data.is_partial, (winner.id, baseline.id))):
            won = self._objective.sign * (winner.estimate - baseline.estimate)
            return gain_from_difference(won, 0.0, baseline.estimate)
        theirs = self._fresh.of(baseline.id)
        pairs = paired(self.runs, theirs, self._objective)
        if self.confirmed and len(pairs) > 1 and self._borrows_noise(len(pairs)):
            return self._searched_gain(winner, summarise_runs(theirs, self._objective, 0.0), 1)
        if len(pairs) > 1:
            return paired_gain(pairs, self._objective, self._alpha)
        searched = self.data.rows.get(winner.id)
        return self._searched_gain(searched, baseline, len(self._ranked) - 1) if searched else None

    @cached_property
    def rivals(self) -> list[str]:
        """The correct configs that have not been shown to be worse."""
        if not (winner := self.winner):
            return []
        record = self._fresh.record if self.runs else None
        beaten = {winner.id, *self._fresh.barred, *(record.worse if record else ())}
        beaten.update(self.twins)
        if self.baseline and self.gain and self.gain.verdict == "better":
            beaten.add(self.baseline.id)
        searched, count = self.data.rows.get(winner.id, winner), len(self._ranked)
        # The search's best was picked from all pairs; fresh figures owe nothing to that.
        is_fresh = (
            self.confirmed and not self._objective.uses_time and not self._objective.aggregate
        )
        own, comparisons = (winner, count - 1) if is_fresh else (searched, count * (count - 1) // 2)

        def is_worse(row: Summary) -> bool:
            if self.data.is_exact and not self.data.is_partial(row.id):
                return self._objective.beats(searched.estimate or 0.0, row.estimate or 0.0)
            if record and row.id in record.finalists:
                return False
            gain = self._searched_gain(own, row, comparisons)
            return bool(gain and gain.verdict == "better")

        return [r.id for r in self._ranked if r.correct and r.id not in beaten and not is_worse(r)]

    @cached_property
    def noise(self) -> Noise | None:
        """Of one repetition in the search."""
        if self._objective.aggregate:
            return None
        repeated = [row.values for row in self._ranked if len(row.values) > 1][:_NOISE_CONFIGS]
        near = (self._ranked[0].estimate or 0.0) if self._ranked else 0.0
        return estimate_noise(repeated, self._objective, near)

    @cached_property
    def test(self) -> HeldOut | None:
        """None if no instances are held out."""
        if not self.data.info.test_instances or not self.winner:
            return None
        return HeldOut(self.data, self.winner.id)

    def to_json(self) -> Json:
        """The content of winner.json."""
        winner, baseline = self.winner, self.data.info.baseline
        low, high = self.interval or (None, None)
        return {
            "schema_version": 1,
            "id": winner and winner.id,
            "estimate": winner and winner.estimate,
            "low": low,
            "high": high,
            "confirmed": self.confirmed,
            "fresh_runs": len(self.runs),
            "rivals": self.rivals,
            "baseline": baseline and {"id": baseline, **gain_json(self.gain)},
            "test": self.test and self.test.to_json(),
            "drift": {"detected": self.drift.detected, "change": self.drift.change},
        }

    def _borrows_noise(self, fresh_runs: int) -> bool:
        """So few fresh runs say less of the noise than the search's many repetitions do."""
        return fresh_runs < _FEW and bool(self.noise) and not self.back_to_back

    def _searched_gain(self, own: Summary, other: Summary, comparisons: int) -> Gain | None:
        """With Bonferroni's correction, and widened by what the machine may have added."""
        if self._objective.aggregate:
            pairs = on_common_instances(own, other)
            return paired_gain(pairs, self._objective, ALPHA / max(comparisons, 1))
        if not self.noise or own.estimate is None or other.estimate is None:
            return None
        quantile, sign = self._quantile(comparisons), self._objective.sign
        errors = self._error(own), self._error(other)
        if not self._objective.uses_time or min(own.estimate, other.estimate) <= 0:
            reach = quantile * math.hypot(*errors) if any(errors) else 0.0
            return gain_from_difference(
                sign * (own.estimate - other.estimate), reach, other.estimate
            )
        reach = quantile * math.hypot(errors[0] / own.estimate, errors[1] / other.estimate)
        reach += math.log(_BUSY_FACTOR) if self.back_to_back else self._drift_between(own, other)
        gain = gain_from_logs(math.log(own.estimate / other.estimate), reach, sign)
        return None if self.back_to_back and gain and gain.verdict == "unclear" else gain

    def _error(self, row: Summary) -> float:
        """The standard error of a row's estimate, by the pooled noise or its own, if larger."""
        assert self.noise
        spread, top, count = self.noise.deviation, self._ranked[0].estimate, len(row.values) or 1
        if top and (self._objective.uses_time or abs(row.estimate or 0.0) > abs(top)):
            spread *= abs((row.estimate or 0.0) / top)
        spread = max(spread, deviation(row.values) if count > 1 else 0.0)
        if self._objective.folds_by_mean or count == 1:
            return spread / math.sqrt(count)
        if not self._objective.is_time and self._objective.fold == "representative":
            return spread  # one repetition's score stands for all
        return spread * math.sqrt(math.pi / 2 / count)

    def _quantile(self, comparisons: int) -> float:
        assert self.noise
        return t_quantile(1 - ALPHA / 2 / max(comparisons, 1), self.noise.freedom)

    def _drift_between(self, own: Summary, other: Summary) -> float:
        slope, places = self._trend
        return slope * abs(places.get(own.id, 0.0) - places.get(other.id, 0.0))

    @cached_property
    def _trend(self) -> tuple[float, dict[str, float]]:
        slope = min(abs(self.timeline.raw_slope()), _DRIFT_ALLOWED)
        slope = max(slope, abs(self.drift.slope or 0.0) * self.drift.detected)
        return slope, dict(zip(self.data.rows, self.timeline.row_place.tolist(), strict=True))
