"""`agree`: no config wins by giving another answer than the baseline's."""

import random

import pytest

from simulation import Result, play
from snakesweep.errors import SweepError

#: Gap 2 scores best, and is wrong on instance 3 alone.
SCRIPT = """answer=$(($2 + ($1 == 2 && $2 == 3)))
echo "answer $answer"
echo "#TUNE score=$1 cost=$answer.00000$1" >&2
exit $((answer % 2))
"""
SETTINGS = {"command": "sh p.sh {gap} {instance}", "space": {"gap": [0, 1, 2]}, "ok_exit": [0, 1]}
SETTINGS |= {"baseline": {"gap": 0}, "instances": [1, 2, 3, 4], "confirm": 4}


@pytest.mark.parametrize(
    ("agree", "race", "values"),
    [
        ("stdout", False, ("'answer 4\\n'", "'answer 3\\n'")),
        (["exit_code"], True, ("is 0", "is 1")),
        ("Cost", True, ("4.000002", "is 3")),
    ],
)
def test_a_config_that_answers_otherwise_is_incorrect(project, agree, race, values):
    project.write("p.sh", SCRIPT).sweep(2, **SETTINGS, agree=agree, race=race)
    assert project.incumbent()["params"] == {"gap": 1}
    assert sorted(project.notes().values()) == ["incorrect", "ok", "ok"]
    (detail,) = {project.json(name)["detail"] for name in project.metas()} - {""}
    assert all(value in detail for value in values)
    project.sweep(2)
    assert project.round_name == "round-001" and project.incumbent()["params"] == {"gap": 1}
    project.sweep(2, agree=None)
    assert project.round_name == "round-002"


def test_a_baseline_that_differs_from_itself_stops_the_sweep(project):
    project.write("p.sh", 'date +%N; echo "#TUNE score=$1" >&2\n')
    settings = SETTINGS | {"command": "sh p.sh {gap}", "instances": None, "confirm": False}
    assert "baseline differs from itself" in project.sweep(**settings, agree="stdout").failure
    with pytest.raises(SweepError, match="the baseline differs from itself"):
        project.sweep()
    project.write("p.sh", SCRIPT)
    assert "does not report" in project.sweep(**SETTINGS, agree="cots").failure


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"baseline": None, "agree": "stdout"}, "Set 'baseline'"),
        ({"agree": "elapsed"}, "no answer"),
    ],
)
def test_an_answer_that_cannot_be_compared_is_refused(project, more, said):
    with pytest.raises(SweepError, match=said):
        project.write("p.sh", SCRIPT).sweep(**SETTINGS | more)


@pytest.mark.parametrize("seed", range(12))
def test_in_any_study_every_run_that_differs_is_caught(seed):
    rng = random.Random(seed)
    settings = {"space": {"gap": {"int": [0, 9], "default": 0}}, "objective": "min-elapsed"}
    settings |= {"agree": "cost", "instances": range(8), "seed": seed}
    settings |= rng.choice([{}, {"race": True}, {"search": "adaptive"}, {"test_instances": "25%"}])
    settings |= {"fidelity": {"size": [1, 9]}} if seed % 4 == 3 else {}
    settings |= rng.choice([{}, {"deadline": 300}, {"max_runs": rng.randint(20, 90)}])

    def is_wrong(trial):
        return trial.params["gap"] > 5 and trial.instance % 2

    def program(trial):
        seconds = rng.uniform(1, 1.1) * (
            3 if trial.params["gap"] == 0 else 2 - trial.params["gap"] / 9
        )
        return Result(seconds, metrics={"cost": trial.instance + is_wrong(trial)})

    played = play(settings, program, rng.choice([1, 4]))
    assert played.study.finished and len(played.trials) <= settings.get("max_runs", 10_000)
    data = played.study.result.data
    for run in data.all_runs:
        differs = int(data.configs[run.id].params["gap"]) > 5 and int(run.instance) % 2
        assert run.outcome != "completed" or run.planned.level or run.correct != bool(differs)
