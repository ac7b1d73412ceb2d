"""`require` and `tradeoff`: the expressions, and the planner on a known truth."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulation import Result, simulate
from snakesweep.errors import SweepError
from snakesweep.planning.adaptive import AdaptiveSampler
from snakesweep.planning.cutoff import Deadline
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config
from snakesweep.records.confirmation import ConfirmLimit
from snakesweep.records.limit import Limit
from snakesweep.records.objective import OBJECTIVES, objective_named
from snakesweep.space.reading import from_mapping
from snakesweep.space.space import Space
from snakesweep.statistics.pareto import front

SMALLEST_IN_TIME = OBJECTIVES["min-score"]._replace(fold="mean", limits=(Limit("elapsed <= 2"),))


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("elapsed <= 0.1 + 0.2", True),
        ("elapsed < 0.3", False),
        ("not elapsed < 0.3", True),
        ("Elapsed ≤ 300ms && l2.miss-rate > 1e3", True),
        ("0.4 < elapsed < 1 or l2.miss-rate/2 >= 1_000", True),
        ("max(elapsed, 1) < 1 s", False),
        ("1 / (elapsed - 0.3) < 5", False),
    ],
)
def test_an_expression_means_what_it_says(text, holds):
    assert Limit(text).holds({"elapsed": 0.3, "l2.miss-rate": 2000}) is holds


@pytest.mark.parametrize(
    "text", ["elapsed", "elapsed = 2", "1 < 2", "a < 'x'", "a < 2GB", "f(a) < 1"]
)
def test_what_is_no_limit_is_refused(text):
    with pytest.raises(SweepError, match="in 'require'"):
        Limit(text).holds({})


def test_an_objective_has_one_name():
    assert objective_named("MIN: Elapsed") is OBJECTIVES["min-elapsed"]
    assert objective_named("Min:CPU_sec").name == "min:cpu_sec"
    with pytest.raises(SweepError, match="Did you mean 'min:maxrss_mb'"):
        objective_named("min-maxrss_mb")


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=12))
def test_the_front_is_what_nothing_dominates(points):
    def is_dominated(p):
        return any(q != p and all(a <= b for a, b in zip(q, p, strict=True)) for q in points)

    expected = [index for index, point in enumerate(points) if not is_dominated(point)]
    assert sorted(front(np.array(points, dtype=float))) == expected


def winner_of(seed, confirm):
    """Ids 0 to 4 are the smallest, and half a standard deviation over the limit."""
    rng, configs = random.Random(seed), [Config(str(number), rep=3) for number in range(30)]
    standings = Standings(Policy(SMALLEST_IN_TIME, 9, 9, confirm=confirm, seed=seed), configs)

    def program(config, run, began):
        return Result(rng.gauss(2.05 if int(config.id) < 5 else 1.7, 0.1), float(config.id))

    simulate(Planner(Context(standings), configs), program)
    return int(standings.fresh().winner().id)


def test_confirmation_catches_a_limit_that_was_met_by_noise():
    assert sum(winner_of(seed, None) < 5 for seed in range(100)) > 50
    winners = [winner_of(seed, ConfirmLimit()) for seed in range(100)]
    assert winners.count(5) >= 90


def search(objective, program, samples, seed=0, elapse=None, **policy):
    space = Space(from_mapping({name: {"float": ["0", "1"]} for name in "xyz"}))
    numbers = iter(range(samples))
    standings = Standings(Policy(objective, 99, 99, **policy))
    sampler = AdaptiveSampler(
        space, [], [], lambda params: Config(str(next(numbers)), params=params), samples, seed
    )

    def run_config(config, run, began):
        return program(*map(float, config.params.values()), run)

    simulate(Planner(Context(standings, Deadline(elapse, 0)), [], sampler), run_config)
    return standings


def test_adaptive_search_finds_the_edge_of_a_limit():
    # Within the limit, the score is at least 1 - sqrt(2) / 2, at x = y.
    def program(x, y, z, run):
        return Result(1 + 4 * (x * x + y * y), 1 - x - y)

    best = search(SMALLEST_IN_TIME, program, 40, race=True).best
    assert best.elapsed <= 2 and best.estimate < 1 - math.sqrt(2) / 2 + 0.03


def test_a_race_over_instances_keeps_to_the_limit():
    def program(x, y, z, run):
        size = int(run.instance) / 10.5
        return Result(size * (1 + 2 * x), size * (2 - x))

    objective = SMALLEST_IN_TIME._replace(aggregate="mean")
    instances = tuple(map(str, random.Random(1).sample(range(1, 21), 20)))
    standings = search(objective, program, 25, race=True, instances=instances)
    assert len(standings.best.instances) == 20 and 1.85 < standings.best.elapsed <= 2


def test_adaptive_search_spreads_along_a_front():
    def program(x, y, z, run):
        waste = 1 + 9 * ((y - 0.3) ** 2 + (z - 0.6) ** 2)
        return Result((1 + 9 * x) * waste, 10 / (1 + 9 * x) * waste)

    objective = OBJECTIVES["min-elapsed"]._replace(tradeoff=("min-elapsed", "min-score"))
    near = [
        r.elapsed for r in search(objective, program, 40).rows.values() if r.elapsed * r.score < 12
    ]
    assert len(near) >= 15 and min(near) < 1.8 and max(near) > 6


def test_a_fast_config_over_the_limit_caps_no_slower_one():
    def program(x, y, z, run):
        return Result(1 + 9 * x, 1 - x)

    objective = OBJECTIVES["min-elapsed"]._replace(limits=(Limit("score <= 0.2"),))
    standings = search(objective, program, 30, race=True, fill=True, elapse=150)
    assert 8.2 <= standings.best.elapsed < 9


def test_a_stopped_race_brings_its_leader_level():
    configs, instances = [Config(str(n)) for n in range(400)], tuple("abcdefgh")
    objective = OBJECTIVES["max-score"]._replace(aggregate="mean")
    standings = Standings(
        Policy(objective, 9, 9, fill=True, race=True, instances=instances), configs
    )
    planner = Planner(Context(standings, Deadline(9999, 0)), configs)

    def program(config, run, began):
        if began == 120:
            planner.context.deadline.elapse = began + planner.end_search(began)
        return Result(1.0, 100 + min(int(config.id), 70) + random.Random(began).random())

    assert simulate(planner, program) < 180 and int(standings.best.id) >= 69
