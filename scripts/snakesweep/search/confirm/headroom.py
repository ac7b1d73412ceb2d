"""Whether a config is far enough inside its limits for the runs that are left to show it."""

import math

from snakesweep.model.numbers import clamped
from snakesweep.search.samplers.sampler import ExpectedLimits
from snakesweep.search.standings import Standings
from snakesweep.stats.claims.evidence import LISTED
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.claims.limit_check import Meets
from snakesweep.stats.fold import summarise_runs
from snakesweep.stats.sequential import ALPHA, critical_value, deviations_to_show

#: A config is expected to get at least and at most this many runs to show that it meets a limit.
_FEWEST_RUNS, _MOST_RUNS = 4, 400
#: What the search's model expects of a config counts as this many runs of it.
_MODEL_RUNS = 8


class Headroom:
    """`runs` is how many more a config can get."""

    def __init__(
        self, standings: Standings, judgement: Judgement, expected: ExpectedLimits, runs: int
    ) -> None:
        self._judgement, self._expected = judgement, expected.excess
        self._noise = expected.noise or standings.variation.limit_noise
        self._runs = clamped(runs, _FEWEST_RUNS, _MOST_RUNS)

    def suffices(self, config_id: str) -> bool:
        """One that has begun goes on while it has a fair chance; a new one needs a good one."""
        evidence, proof = self._judgement.evidence, self._judgement.proof(config_id)
        runs = evidence.sound(config_id, *LISTED)
        if not any(self._noise) or not runs or (proof.runs and proof.limits.meets() is Meets.YES):
            return True
        if evidence.instances and len(proof.runs) < evidence.instances:
            return True
        objective, total = evidence.objective.for_fresh_runs, len(proof.runs) + self._runs
        modelled = self._expected.get(config_id)
        if modelled:
            runs = proof.runs
        figures = summarise_runs(runs, objective, 0.0).figures if runs else {}
        weight = len(runs) + (_MODEL_RUNS if modelled else 0)
        margin = deviations_to_show(total)
        if proof.runs:
            margin = critical_value(total - 1, ALPHA) / math.sqrt(total) - 1 / math.sqrt(weight)
        for place, limit in enumerate(objective.limits):
            excess = len(runs) * limit.excess(figures) if runs else 0.0
            excess += _MODEL_RUNS * modelled[place] if modelled else 0.0
            if excess / weight + margin * self._noise[place] >= 0:
                return False
        return True
