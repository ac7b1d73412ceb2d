"""What the fresh runs show of one config."""

from functools import cached_property

from snakesweep.model.plan import CONFIRM, TEST
from snakesweep.stats.claims.evidence import LISTED, Evidence
from snakesweep.stats.claims.intervals import Compared
from snakesweep.stats.claims.limit_check import LimitCheck, Meets
from snakesweep.stats.claims.tails import WARY_RUNS, Tails, tails_of
from snakesweep.stats.gain import Gain
from snakesweep.stats.sequential import ALPHA

#: The fewest runs, of two configs together, that show a clear gain.
FEWEST_RUNS = 12


class Proof:
    def __init__(self, evidence: Evidence, config_id: str) -> None:
        self.id, self._evidence, self._objective = config_id, evidence, evidence.objective
        self._alpha = evidence.alpha(config_id)
        #: The config that it must beat, if there is one.
        self.rival = evidence.baseline if evidence.baseline != config_id else None
        #: Its fresh runs on the listed instances, and on the held-out ones.
        self.runs, self.test_runs = evidence.fresh(config_id), evidence.fresh(config_id, TEST)

    @cached_property
    def listed(self) -> Compared:
        return self._compared(CONFIRM)

    @cached_property
    def held_out(self) -> Compared:
        return self._compared(TEST)

    @property
    def gain(self) -> Gain | None:
        """The one that decides: on the held-out instances, if there are any."""
        return (self.held_out if self._evidence.test_instances else self.listed).gain

    @cached_property
    def limits(self) -> LimitCheck:
        evidence = self._evidence
        runs, listed = evidence.sound(self.id, *LISTED), evidence.population(CONFIRM)
        return LimitCheck(self.runs, runs, self._objective, self._alpha, listed)

    @cached_property
    def held_out_limits(self) -> LimitCheck:
        runs, listed = self.test_runs, self._evidence.population(TEST)
        return LimitCheck(runs, runs, self._objective, self._alpha, listed)

    @cached_property
    def misses_limit(self) -> bool:
        return Meets.NO in (self.limits.meets(), self.held_out_limits.meets())

    @property
    def seems_over_limit_on_held_out(self) -> bool:
        return bool(self.test_runs and self._objective.missed(self.held_out_limits.figures))

    @cached_property
    def is_beaten(self) -> bool:
        """Whether its gain is shown to be too small to matter, or it to be erratic."""
        gains = (one.gain for one in (self.listed, self.held_out) if one.gain)
        is_too_small = any(gain.is_under(self._objective.least_gain) for gain in gains)
        return is_too_small or self._tails.is_erratic

    @cached_property
    def is_proved(self) -> bool:
        """Whether it is shown to meet its limits, and to beat any baseline."""
        if self.limits.meets() is not Meets.YES or self.seems_over_limit_on_held_out:
            return False
        return not self.rival or (self.proves_gain(self.gain) and not self._lacks_runs)

    def proves_gain(self, gain: Gain | None) -> bool:
        """Whether this gain of it is shown, and its rare bad runs do not undo that."""
        if not gain or gain.verdict != "better" or self.is_beaten:
            return False
        return not self._tails.cast_doubt(gain, 0.0) and self._holds_over_all_runs

    @property
    def failure_rate_ruled_out(self) -> float | None:
        """The rate that would most likely have shown in its fresh runs. None if one has failed."""
        count = len(self.runs) + len(self.test_runs)
        if not count or self._evidence.has_failed(self.id):
            return None
        return float(1 - ALPHA ** (1 / count))

    @property
    def _lacks_runs(self) -> bool:
        """Whether it has had too few runs, given a `penalty` or a candidate that has fallen."""
        record = self._evidence.record
        if not record or record.has_set_length:
            return False
        has_cause = self._objective.penalty is not None or record.candidates[:1] != (self.id,)
        return has_cause and len(self._evidence.runs(self.id, *LISTED, TEST)) < WARY_RUNS

    @cached_property
    def _tails(self) -> Tails:
        """By all of their runs: a bad one speaks against a config, whatever it was made for."""
        own, theirs = (self._evidence.values(n or "", *LISTED, TEST) for n in (self.id, self.rival))
        return tails_of(own, theirs, self._objective) if theirs else Tails()

    @cached_property
    def _holds_over_all_runs(self) -> bool:
        """Whether it stays ahead with the fresh runs that it made alone, outside any block."""
        has_run_alone = len(self.runs) > len(self.listed.blocks)
        figures = has_run_alone and self.rival and self._evidence.overall(self.id, self.rival)
        return not figures or self._objective.beats(*figures)

    def _compared(self, stage: str) -> Compared:
        if not self.rival:
            return Compared()
        return self._evidence.compared(self.id, self.rival, stage, alpha=self._alpha)
