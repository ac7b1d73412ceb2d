"""On each kind of space, a short search must beat a simple one with the same time."""

import statistics

import pytest

import search
from problems import named


def median_loss(method, name, seeds):
    return statistics.median(
        search.one_seed(method, name, seed, 1)["loss"] for seed in range(seeds)
    )


@pytest.mark.parametrize(
    "name",
    [
        "bowl:3@60",
        "bowl:4:5@100",
        "whole:3@60",
        "limit:3@60",
        "mixed:1@80",
        "mixed:2@80",
        "defaults:3:40@120",
        "lucky:3:14@400",
    ],
)
@pytest.mark.slow
def test_the_search_beats_hill_climbing(name):
    assert median_loss("ours", name, 3) < median_loss("climb", name, 9)


def test_a_front_is_wider_than_that_of_random_search():
    problem = named("tradeoff:3")
    drawn = search.ours(problem, 80, 0, search="random").trials
    random_loss = problem.of_all([trial.params for trial in drawn])
    assert median_loss("ours", "tradeoff:3@80", 1) < random_loss / 3


@pytest.mark.slow
def test_new_configs_start_on_many_instances():
    problem, first = named("lucky:3:14"), {}
    for trial in search.ours(problem, 800, 0).trials:
        first.setdefault(trial.id, trial)
    assert len({trial.instance for trial in first.values() if trial.stage == "search"}) >= 8


@pytest.mark.slow
def test_with_many_slots_a_better_config_still_overtakes_the_baseline():
    assert search.one_seed("ours", "lucky:3:14@1200", 0, 16)["loss"] < 0.8
