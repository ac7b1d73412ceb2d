"""`max_runs`, searches of a few runs, a machine that changes, and quick wrong answers."""

import math
import random
import statistics

import numpy as np
import pytest

import few_runs
import pitfalls
from simulation import Result, play
from snakesweep.model.objective import OBJECTIVES
from snakesweep.search.race.speed import Speed
from snakesweep.search.samplers.hazards import find_hazards
from snakesweep.search.samplers.outcomes import Outcomes
from snakesweep.settings.from_python import StudySettings
from support import make_run

SPACE = {"a": {"int": [1, 9], "default": 5}, "b": {"choice": ["x", "y", "z"], "default": "x"}}


def noisy(seed):
    rng = random.Random(seed)

    def program(trial):
        if rng.random() < 0.03:
            return Result(0.1, status="failed")
        return Result(trial.params["a"] * rng.lognormvariate(0, 0.2))

    return program


@pytest.mark.parametrize(
    "seed", [*range(10), *(pytest.param(n, marks=pytest.mark.slow) for n in range(10, 40))]
)
def test_no_study_goes_past_max_runs(seed, tmp_path):
    rng = random.Random(seed)
    settings = {"space": SPACE, "objective": "min-elapsed", "seed": seed, "rep": rng.choice([1, 3])}
    settings |= rng.choice([{}, {"race": True}, {"search": "adaptive"}, {"order": "table"}])
    settings |= rng.choice(
        [{}, {"instances": range(4)}, {"fidelity": {"size": [1, 9]}}, {"deadline": 200}]
    )
    made = 0
    for most in sorted(rng.sample(range(1, 90), 2)):
        given = settings | {"max_runs": most}
        played = play(given, noisy(seed), rng.choice([1, 4]), directory=tmp_path)
        made += len(played.trials)
        assert played.study.finished and made <= most


@pytest.mark.parametrize("slots", [1, 4])
def test_a_short_search_keeps_nothing_back_and_says_what_would_decide(slots):
    settings = {"space": SPACE, "objective": "min-elapsed", "search": "adaptive", "max_runs": 12}
    played = play(settings, lambda trial: Result(trial.params["a"]), slots)
    assert len({trial.id for trial in played.trials}) == len(played.trials) == 12
    winner = played.study.result.winner
    assert winner["advice"] == "undecided" and winner["params"]["a"] == 1


def test_a_longer_search_keeps_enough_to_show_its_gain():
    settings = {"space": pitfalls.SPACE, "baseline": pitfalls.SETTINGS["baseline"]}
    settings |= {"objective": "min-elapsed", "search": "adaptive", "max_runs": 80}
    rng = random.Random(0)
    truth = pitfalls.bowl(rng)
    played = play(settings, lambda t: Result(truth(t.params) * rng.lognormvariate(0, 0.02)))
    assert played.study.result.winner["advice"] == "switch" and 76 <= len(played.trials) <= 80


@pytest.mark.parametrize(("runs", "slots"), [(15, 1), (24, 8)])
def test_a_few_runs_come_near_the_bottom_of_a_bowl(runs, slots):
    found = [few_runs.ours(few_runs.four(seed), runs, seed, slots, False) for seed in range(3)]
    assert statistics.fmean(found) < 1.1


@pytest.mark.parametrize("factor", [1.0, 1.3, 0.7])
@pytest.mark.parametrize("change_at", [7, 31, 49])
def test_a_change_of_speed_is_found_to_the_run(factor, change_at):
    rng, speed, runs = random.Random(change_at), Speed(OBJECTIVES["min-elapsed"]), []
    for place in range(90):
        name = speed.in_doubt or (speed.reference if place % 25 == 0 else None) or str(place)
        truth = 1 + int(name) / 50
        seconds = truth * (factor if place >= change_at else 1) * rng.lognormvariate(0, 0.01)
        runs.append((make_run(name, place + 1, elapsed=seconds), truth))
        speed.add(runs[-1][0])
    assert speed.has_changed == (factor != 1)
    for run, truth in runs:
        assert run.elapsed * speed.factor(run) == pytest.approx(truth * factor, rel=0.06)


@pytest.mark.parametrize("rate", [0.0, 0.3])
def test_hazards_name_the_cause_of_failures_and_no_bystander(rate):
    entries = {"gap": {"float": [0, 1]}, "idle": {"float": [0, 1]}, "mode": ["a", "b", "c"]}
    space = StudySettings({"space": entries, "search": "random", "samples": 1}, None).settings.space
    rng = np.random.default_rng(0)
    points = space.from_unit(rng.random((90, 3)))
    fails = rng.random(90) < rate if rate else (points[:, 0] > 0.7) | (points[:, 2] == 1)
    no, nothing = np.zeros(90, dtype=bool), np.empty((90, 0))
    losses = np.where(fails, math.nan, 1.0)
    known = Outcomes(points, losses, np.ones(90), nothing, nothing, np.full(90, -1))
    hazards = find_hazards(space, known, no)
    assert sorted(hazard.axis for hazard in hazards) == ([] if rate else [0, 2])
    assert rate or (np.any([hazard.holds(points) for hazard in hazards], axis=0) == fails).all()


@pytest.mark.slow
@pytest.mark.parametrize(("case", "most"), [("slower", 0.015), ("faster", 0.015), ("wrong", 0.1)])
def test_searches_that_are_easily_misled(case, most):
    found = [pitfalls.CASES[case](seed) for seed in range(3)]
    assert statistics.fmean(one["excess"] for one in found) < most
    assert not any(one.get("wrong winner") for one in found)
