"""Random sweeps with a known truth, and what their claims are worth.

A seed draws everything that can meet in a sweep: instances, held-out ones, the aggregate and the
fold, a penalty, limits, a trade-off, racing, adaptive search, a deadline, a stop, and the slots.
"""

import math
import random
import statistics
from typing import Any

from simulation import Played, Result, play
from snakesweep import Trial
from snakesweep.analysis.answer import summarise
from snakesweep.analysis.claims import Claims
from snakesweep.store.files import to_json

PROGRAMS = ("exact", "normal", "ties", "pass-fail", "heavy", "hanging", "flaky")
#: None is a sweep without instances.
AGGREGATES = (None, "mean", "geomean", "median", "worst")
Figures = dict[str, float]


class Scenario:
    """Config 0 is the baseline. With no `gain`, all configs are alike in every way."""

    def __init__(self, program: str, aggregate: str | None, gain: bool, seed: int) -> None:
        rng = self._rng = random.Random(f"{program} {aggregate} {gain} {seed}")
        self.program, self.aggregate, self.gain = program, aggregate, gain
        count = rng.choice([2, 3, 6, 12])
        self.instances = range(rng.choice([1, 2, 4, 5, 12, 30, 60, 200]) if aggregate else 1)
        self.held_out = range(1000, 1000 + rng.choice([0, 0, 6, 20]) * bool(aggregate))
        self.is_time = program not in ("ties", "pass-fail") and rng.random() < 0.5
        self.sign = 1 if program == "pass-fail" or (not self.is_time and rng.random() < 0.5) else -1
        self.fold = rng.choice(["mean", "mean", "median", "representative"])
        self.slots, self._noise = rng.choice([1, 1, 2, 8, 32]), rng.choice([0.03, 0.1, 0.2])
        self._odds, self._failing = rng.choice([0.2, 0.5, 0.8]), rng.choice([0.03, 0.1, 0.25])
        spread = rng.choice([0, 0.5, 1]) * bool(aggregate)
        everywhere = (*self.instances, *self.held_out)
        self._sizes = {i: rng.lognormvariate(0, spread) for i in everywhere}
        effects = [1.0] + [rng.uniform(0.7, 1.2) if gain else 1.0 for _ in range(count - 1)]
        suits = rng.choice([0, 0.1]) * gain * bool(aggregate)
        self._effects = {
            (c, i): (e * rng.lognormvariate(0, suits)) ** -self.sign
            for c, e in enumerate(effects)
            for i in everywhere
        }
        hard = {i for i in everywhere if rng.random() < self._failing}
        self._hangs = {
            (c, i)
            for c, i in self._effects
            if (c and rng.random() < self._failing / 2 if gain else i in hard)
        }
        self.settings, self.stop_at = self._settings(count, seed), math.inf
        if rng.random() < 0.1:
            self.stop_at = rng.uniform(10, 100) / self.slots

    def _settings(self, count: int, seed: int) -> dict[str, Any]:
        rng, given = self._rng, {"space": {"c": range(count)}, "baseline": {"c": 0}, "seed": seed}
        objective = "min-elapsed" if self.is_time else "max-score" if self.sign > 0 else "min-score"
        given |= {"objective": objective, "fold": self.fold, "race": rng.random() < 0.6}
        given["rep"] = rng.choice([1, 1, 2] if self.aggregate else [1, 3, 5, 10])
        if self.aggregate:
            given |= {"instances": self.instances, "aggregate": self.aggregate}
            given |= {"test_instances": self.held_out} if self.held_out else {}
        if rng.random() < 0.3:
            given["search"] = "adaptive"
        if rng.random() < 0.6 or count * len(self.instances) > 200:
            seconds = (
                rng.choice([100, 200, 400]) * statistics.fmean(self._sizes.values()) ** self.is_time
            )
            given |= {"elapse": max(seconds / self.slots, 12), "margin": 0}
            given["race"] = given["race"] or count * len(self.instances) > 80
        self.penalty = None
        if self.program in ("hanging", "flaky"):
            timeout = 4 * max(self._sizes.values()) ** self.is_time
            self.penalty = (
                0.0
                if self.sign > 0
                else 10 * timeout
                if self.is_time
                else 5 * max(self._sizes.values())
            )
            given |= {"penalty": self.penalty, "timeout": timeout}
        extra = rng.random()
        if extra < 0.15:
            given["require"] = (
                [rng.choice(["size <= 5", "worst(size) <= 5"])]
                if self.penalty is None
                else ["maxrss_mb < 5"]
            )
        elif extra < 0.22 and count * len(self.instances) <= 80:
            given["tradeoff"] = [objective, "min:size"]
        return given

    def size(self, config: int) -> float:
        """Every fourth config misses the limit."""
        return 9.0 if config % 4 == 3 else 1.0

    def run(self, trial: Trial) -> Result:
        rng, cell = self._rng, (trial.params["c"], trial.instance or 0)
        value = self._usual(*cell)
        if self.program == "ties":
            value += rng.random() < self._odds
        elif self.program == "pass-fail":
            value = float(rng.random() < value)
        elif self.program == "heavy":
            value *= rng.lognormvariate(0, 0.7)
        elif self.program != "exact":
            value *= max(rng.gauss(1, self._noise), 0.05)
        seconds = value if self.is_time else rng.uniform(0.5, 1.5)
        if self.program == "hanging" and (
            cell in self._hangs if self.aggregate else rng.random() < self._failing
        ):
            return Result(math.inf)
        status = "failed" if self.program == "flaky" and rng.random() < self._failing else "ok"
        size = self.size(cell[0])
        return Result(
            seconds, None if self.is_time else value, status, {"size": size, "maxrss_mb": size}
        )

    def truth(self, config: int, instances: range) -> float:
        values = [self._cell(config, i) for i in instances]
        if self.aggregate == "geomean":
            return statistics.geometric_mean(values) if min(values) > 0 else 0.0
        if self.aggregate == "worst":
            return min(values) if self.sign > 0 else max(values)
        return statistics.median(values) if self.aggregate == "median" else statistics.fmean(values)

    def true_gain(self, config: int) -> float:
        own, other = (self.truth(c, self.instances) for c in (config, 0))
        return self.sign * (own - other) / (abs(other) or 1.0)

    def _usual(self, config: int, instance: int) -> float:
        effect = self._effects[config, instance]
        if self.program == "pass-fail":
            return min(0.6 * effect, 0.95)
        return (
            round(10 * self._sizes[instance] * effect) + 1
            if self.program == "ties"
            else self._sizes[instance] * effect
        )

    def _cell(self, config: int, instance: int) -> float:
        """What endless repetitions would fold to."""
        value, by_median = self._usual(config, instance), self.is_time or self.fold == "median"
        if self.program == "ties":
            return (
                value + (0.5 if self._odds == 0.5 else round(self._odds))
                if by_median
                else value + self._odds
            )
        if self.program == "pass-fail":
            return float(round(value)) if by_median else value
        if self.program == "heavy" and not by_median:
            return value * math.exp(0.7**2 / 2)
        if self.penalty is None:
            return value
        share = (
            float((config, instance) in self._hangs)
            if self.program == "hanging" and self.aggregate
            else self._failing
        )
        return (1 - share) * value + share * self.penalty

    def play(self) -> Played:
        return play(self.settings, self.run, self.slots, stop_at=self.stop_at)


def judge(program: str, aggregate: str | None, gain: bool, seed: int) -> Figures:
    """Each figure is 1 or 0, but for the share of the time. One that does not apply is left out."""
    scenario = Scenario(program, aggregate, gain, seed)
    played, elapse = scenario.play(), scenario.settings.get("elapse")
    claims = Claims(data := played.study.result.data)
    to_json(summarise(claims))
    assert played.study.finished and played.seconds <= (elapse or math.inf) + 1e-6
    if not claims.winner:
        return {"no winner": 1}
    won = int(str((data.configs[claims.winner.id].params or {})["c"]))
    found, truth = claims.gain, scenario.true_gain(won)
    is_better, switches = bool(found and found.verdict == "better"), claims.advice == "switch"
    figures: Figures = {"no winner": 0}
    if gain:
        figures["switch to a worse config"] = switches and truth < 0
        figures |= {"switch, of gains over 10%": switches} if truth > 0.1 else {}
    else:
        figures["equal, yet better"] = is_better or switches
    if found and found.relative and won and scenario.truth(0, scenario.instances):
        figures["gain held"] = found.low - 1e-9 <= truth <= found.high + 1e-9
    if claims.interval:
        value = scenario.truth(won, scenario.instances)
        figures["value held"] = claims.interval.low - 1e-9 <= value <= claims.interval.high + 1e-9
    if "require" in scenario.settings:
        assert scenario.size(won) < 5
    if program == "exact" and gain and data.status == "complete" and not scenario.held_out:
        allowed = [
            c
            for c in scenario.settings["space"]["c"]
            if "require" not in scenario.settings or scenario.size(c) < 5
        ]
        slack = 1e-9 if won else data.objective.least_gain + 1e-9
        figures["exact: best wins"] = truth >= max(map(scenario.true_gain, allowed)) - slack
    is_open = claims.advice == "undecided" and not is_better
    if elapse and is_open and math.isinf(scenario.stop_at):
        figures["time used if undecided"] = played.seconds / elapse
    return figures


def large_gain(aggregate: str, seed: int, but_one: bool = False) -> Figures:
    """A gain of 30% on 60 instances, with 20% noise and time for 800 runs.

    With `but_one`, that config is as bad on one instance as the baseline is on its worst.
    """
    rng = random.Random(f"{aggregate} {seed}")
    count, slots, is_time = rng.choice([2, 6, 20]), rng.choice([1, 4, 32]), rng.random() < 0.5
    spread, best = rng.choice([0, 0.5, 1]), rng.randrange(1, count)
    sizes = [rng.lognormvariate(0, spread) for _ in range(60)]

    def program(trial: Trial) -> Result:
        value = sizes[trial.instance]
        if trial.params["c"] == best:
            value = max(sizes) if but_one and trial.instance == seed % 60 else 0.7 * value
        value *= rng.lognormvariate(0, 0.2)
        return Result(value) if is_time else Result(1.0, value)

    settings: dict[str, Any] = {"space": {"c": range(count)}, "baseline": {"c": 0}, "seed": seed}
    settings |= {"instances": range(60), "aggregate": aggregate, "race": True, "margin": 0}
    settings |= {"objective": "min-elapsed" if is_time else "min-score"}
    settings["elapse"] = 800 * statistics.fmean(sizes) ** is_time / slots
    return {"switch": Claims(play(settings, program, slots).study.result.data).advice == "switch"}
