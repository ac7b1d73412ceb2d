"""Cheap levels first: who goes up, what wins, and when a level is given up."""

import random
import re

import pytest

import snakesweep
from simulation import Result, play
from snakesweep import SweepError
from snakesweep.analysis.answer import summarise
from snakesweep.analysis.claims import Claims
from snakesweep.report.verdict import winner_lines

LEVELS = {"epochs": [1, 3, 9]}


def sweep(loss, slots=1, directory=None, kill_at=float("inf"), **settings):
    """`loss` takes x and the level, which is also the run's time."""
    given = {"space": {"x": range(27)}, "objective": "min-score", "fidelity": LEVELS, **settings}

    def program(trial):
        return Result(trial.params["epochs"], loss(trial.params["x"], trial.params["epochs"]))

    return play(given, program, slots, directory=directory, kill_at=kill_at)


def foretelling(x, epochs):
    """Cheap levels read better than the last, so that a mix of levels would show."""
    return abs(x - 17) + epochs


def said(played):
    data = played.study.result.data
    return "\n".join(winner_lines(summarise(Claims(data)), data.objective))


@pytest.mark.parametrize("slots", [1, 4])
def test_the_best_goes_through_and_the_rest_are_raced(slots):
    played = sweep(foretelling, slots)
    board = played.study.leaderboard
    assert played.study.winner["params"] == {"x": 17} and played.study.winner["estimate"] == 9
    assert set(board[board.fidelity.astype(int) < 9].notes) == {"raced"} and len(board) == 27
    assert played.busy < 0.8 * 27 * 9 and set(played.study.runs.stage) == {"search"}
    assert "at epochs=9" in said(played) and "epochs=1 1.00" in said(played)


@pytest.mark.parametrize("cheap", [lambda x: -abs(x - 17), lambda x: 5])
def test_levels_that_mislead_or_say_nothing_are_given_up(cheap):
    played = sweep(lambda x, epochs: abs(x - 17) if epochs == 9 else cheap(x))
    assert played.study.winner["params"] == {"x": 17}
    assert "did not help" in said(played)


@pytest.mark.parametrize("search", ["grid", "adaptive"])
@pytest.mark.parametrize("rep", [1, 3])
def test_time_for_two_last_runs_gives_a_winner(search, rep):
    played = sweep(foretelling, search=search, rep=rep, deadline=18.5, margin=0)
    assert played.study.winner["estimate"] >= 9 and played.seconds <= 18.5


def test_limits_instances_and_a_baseline_count_at_the_last_level():
    def program(trial):
        x, epochs = trial.params["x"], trial.params["epochs"]
        return Result(epochs, (30 - x) * trial.instance / epochs, metrics={"size": x * epochs})

    settings = {"space": {"x": range(20)}, "objective": "min-score", "fidelity": LEVELS}
    settings |= {"instances": range(1, 7), "require": "size <= 90", "baseline": {"x": 0}}
    winner = play(settings, program, 3).study.winner
    assert winner["params"] == {"x": 10} and winner["baseline"]["verdict"] == "better"


def test_a_kill_loses_nothing_and_new_levels_extend_the_round(tmp_path):
    first = sweep(foretelling, directory=tmp_path, kill_at=40)
    first.study.close()
    second = sweep(foretelling, directory=tmp_path)
    made = [(t.id, t.params["epochs"]) for t in first.trials[:-1] + second.trials]
    assert len(set(made)) == len(made) and second.study.winner["estimate"] == 9
    third = sweep(foretelling, directory=tmp_path, fidelity={"epochs": [1, 3, 9, 27]})
    loaded = snakesweep.load(tmp_path)
    assert loaded.path.name == "round-001" and loaded.winner["estimate"] == 27
    assert not set(made) & {(t.id, t.params["epochs"]) for t in third.trials}


@pytest.mark.slow
def test_equal_configs_are_rarely_called_better():
    def verdict(seed):
        rng = random.Random(seed)
        played = sweep(lambda x, epochs: rng.gauss(10, 1), baseline={"x": 0}, seed=seed)
        return played.study.winner["baseline"]["verdict"]

    assert sum(verdict(seed) == "better" for seed in range(15)) <= 2


@pytest.mark.parametrize(
    ("fidelity", "cause"),
    [({"e": [3]}, "one level"), ({"e": [3, "3.0"]}, "repeats"), ({"x": [1, 2]}, "both a param")],
)
def test_bad_levels_are_refused(fidelity, cause):
    with pytest.raises(SweepError, match=cause):
        snakesweep.Study({"space": {"x": [1, 2]}, "fidelity": fidelity})


def test_each_level_has_its_own_build_and_the_name_must_be_used(project):
    project.set(space={"score": list(range(1, 13))}, args="score={score}", fidelity={"n": [1, 2]})
    with pytest.raises(SweepError, match="nothing uses 'n'"):
        project.settings()
    project.sweep(2, build="touch {build_dir}/{n}", env={"BUILT": "{build_dir}"})
    assert project.incumbent()["score"] == 12 and project.incumbent()["build"][1].endswith("/2")
    assert {run["fidelity"] for run in project.runs()} == {"1", "2"}
    assert "raced" in project.notes().values() and len(project.rows()) == 12
    launches = project.launches()
    project.sweep(2)
    assert project.launches() == launches


@pytest.mark.parametrize("search", [{}, {"search": "adaptive", "samples": 27}])
@pytest.mark.parametrize("penalty", [{}, {"penalty": 99}])
@pytest.mark.parametrize(
    "is_silent",
    [
        lambda x, epochs: epochs == 1,
        lambda x, epochs: epochs < 9,
        lambda x, epochs: epochs == 1 and x == 17,
    ],
)
def test_a_level_without_a_score_is_given_up(is_silent, penalty, search):
    def loss(x, epochs):
        return None if is_silent(x, epochs) else foretelling(x, epochs)

    played = sweep(loss, **search, **penalty)
    assert played.study.winner["params"] == {"x": 17}
    assert re.search(r"epochs=1 \S+ \(given up\)", said(played))
