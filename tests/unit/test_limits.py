"""`require` and `tradeoff`: the expressions, and the planner on a known truth."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulation import Result, play
from snakesweep.errors import SweepError
from snakesweep.model.limit import Limit
from snakesweep.model.objective import OBJECTIVES, objective_named
from snakesweep.stats.pareto import front

SMALLEST_IN_TIME = {"objective": "min-score", "require": ["elapsed <= 2"]}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("elapsed <= 0.1 + 0.2", True),
        ("elapsed < 0.3", False),
        ("not elapsed < 0.3", True),
        ("!(elapsed < 0.3)", True),
        ("Elapsed ≤ 300ms && l2.miss-rate > 1e3", True),
        ("0.4 < elapsed < 1 or l2.miss-rate/2 >= 1_000", True),
        ("max(elapsed, 1) < 1 s", False),
        ("1 / (elapsed - 0.3) < 5", False),
    ],
)
def test_an_expression_means_what_it_says(text, holds):
    assert Limit(text).holds({"elapsed": 0.3, "l2.miss-rate": 2000}) is holds


@pytest.mark.parametrize("text", ["elapsed", "elapsed = 2", "1 < 2", "a < 'x'", "f(a) < 1"])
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
    """0 to 4 are the smallest, and half a standard deviation over the limit."""
    rng = random.Random(seed)
    settings = SMALLEST_IN_TIME | {"space": {"c": range(30)}, "rep": 3, "confirm": confirm}
    played = play(
        settings,
        lambda t: Result(rng.gauss(2.05 if t.params["c"] < 5 else 1.7, 0.1), t.params["c"]),
    )
    return played.study.winner["params"]["c"]


@pytest.mark.slow
def test_confirmation_catches_a_limit_that_was_met_by_noise():
    assert sum(winner_of(seed, False) < 5 for seed in range(30)) > 15
    assert [winner_of(seed, True) for seed in range(30)].count(5) >= 26


def search(program, samples, **settings):
    settings |= {"space": {name: {"float": [0, 1]} for name in "xyz"}, "samples": samples}
    return play(
        settings | {"search": "adaptive"}, lambda t: program(*t.params.values(), t.instance)
    ).study


def test_adaptive_search_finds_the_edge_of_a_limit():
    # Within the limit, the score is at least 1 - sqrt(2) / 2, at x = y.
    def program(x, y, z, instance):
        return Result(1 + 4 * (x * x + y * y), 1 - x - y)

    best = search(program, 40, **SMALLEST_IN_TIME).winner
    assert best["elapsed"] <= 2 and best["estimate"] < 1 - math.sqrt(2) / 2 + 0.03


@pytest.mark.slow
def test_a_race_over_instances_keeps_to_the_limit():
    def program(x, y, z, instance):
        return Result(instance / 10.5 * (1 + 2 * x), instance / 10.5 * (2 - x))

    best = search(program, 25, instances=range(1, 21), **SMALLEST_IN_TIME).winner
    assert best["instances_done"] == 20 and 1.85 < best["elapsed"] <= 2


@pytest.mark.slow
def test_adaptive_search_spreads_along_a_front():
    def program(x, y, z, instance):
        waste = 1 + 9 * ((y - 0.3) ** 2 + (z - 0.6) ** 2)
        return Result((1 + 9 * x) * waste, 10 / (1 + 9 * x) * waste)

    board = search(program, 40, tradeoff=["min-elapsed", "min-score"]).leaderboard
    near = board.elapsed[board.elapsed * board.score < 12]
    assert len(near) >= 15 and near.min() < 1.8 and near.max() > 6


def test_a_fast_config_over_the_limit_caps_no_slower_one():
    settings = {"objective": "min-elapsed", "require": ["score <= 0.2"], "elapse": 200}
    best = search(lambda x, y, z, instance: Result(1 + 9 * x, 1 - x), 30, **settings).winner
    assert 8.2 <= best["elapsed"] < 9


def test_a_stopped_race_brings_its_leader_level():
    rng = random.Random(0)
    settings = {"space": {"c": range(400)}, "instances": list("abcdefgh"), "race": True}
    played = play(
        settings | {"elapse": 9999},
        lambda t: Result(1.0, 100 + min(t.params["c"], 70) + rng.random()),
        stop_at=120,
    )
    assert played.seconds < 180 and played.study.winner["params"]["c"] >= 69
