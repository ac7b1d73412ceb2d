"""`per_instance`: a winner for each instance."""

import csv
import json
import os
import random
import signal

import numpy as np
import pytest

import per_instance
import snakesweep
from simulation import Result, play
from snakesweep.errors import SweepError
from snakesweep.search.per_instance.sharing import shared_winners
from support import wait_for

#: The time is least where the block is the size. Block 4 fails on size 1; block 9 is quick, and
#: wrong on size 3.
SCRIPT = """[ "$1 $2" = "4 1" ] && exit 1
echo $(($1 == 9 && $2 == 3))
echo "#TUNE elapsed=$(($1 == 9 ? 1 : 10 + 5 * ($1 - $2) * ($1 - $2)))ms" >&2"""


@pytest.fixture
def sizes(project):
    return project.write("run.sh", SCRIPT).set(
        space={"block": [1, 2, 3, 4, 9]},
        baseline={"block": 1},
        command="sh run.sh {block} {instance}",
        args="",
        instances=[4, 1, 3],
        per_instance=True,
        objective="min-elapsed",
        agree="stdout",
        confirm=8,
    )


def winners(project):
    with (project.round / "winners.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_each_instance_gets_its_own_winner_and_its_own_advice(sizes):
    sizes.sweep(cores=2)
    table = winners(sizes)
    assert [*table[0]] == ["instance", "id", "block", "estimate", "gain", "low", "high", "advice"]
    assert [(row["instance"], row["block"], row["advice"]) for row in table] == [
        ("1", "1", "keep-baseline"),
        ("3", "3", "switch"),
        ("4", "4", "switch"),
    ]
    assert float(table[2]["gain"]) == pytest.approx(1 - 10 / 55)
    assert sizes.incumbent()["params"] == {"block": 3}
    found = json.loads(sizes.cli("summary", "--json"))["winners"]["over_single"]
    assert found["fresh"] and found["seen"] == pytest.approx(1 - 30 / 55)
    assert snakesweep.load(sizes.round).winners["block"].tolist() == [1, 3, 4]
    assert 'id="winners"' in sizes.text("report.html")

    assert sizes.cli("best", "--instance", "3.0", "--format", "diff") == "block: 1 -> 3\n"
    nearest = sizes.cli("best", "--instance", "100")
    assert "nearest, 4" in nearest and "run.sh 4 4" in nearest
    assert "no instance 'big'" in sizes.cli("best", "--instance", "big", status=2)
    before = sizes.snapshots()
    sizes.sweep()
    assert sizes.snapshots() == before and winners(sizes) == table


def test_a_finished_round_gets_its_table_and_loses_it_again(sizes):
    sizes.sweep(per_instance=None, space={"block": [1, 2, 3]})
    assert "per_instance: true" in sizes.cli("best", "--instance", "3", status=2)
    sizes.sweep(per_instance=True)
    assert [row["block"] for row in winners(sizes)] == ["1", "3", "3"]
    sizes.sweep(per_instance=False)
    assert sizes.round_name == "round-001" and not (sizes.round / "winners.csv").exists()


def test_the_rows_of_a_table_can_win_too(project):
    project.write("run.sh", SCRIPT).table("2", "3").sweep(
        command="sh run.sh {args} {instance}",
        instances=[2, 3],
        per_instance=True,
        objective="min-elapsed",
    )
    assert [(row["id"], row["advice"]) for row in winners(project)] == [("000", ""), ("001", "")]


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"instances": None, "command": "true"}, "needs 'instances'"),
        ({"test_instances": [7]}, "Remove"),
    ],
)
def test_settings_that_do_not_fit_are_refused(sizes, settings, remedy):
    with pytest.raises(SweepError, match=remedy):
        sizes.sweep(**settings)


def test_sharing_costs_no_instance_more_than_the_allowance():
    rng = np.random.default_rng(0)
    for _ in range(200):
        losses = rng.exponential(0.05, (8, 5))
        losses[rng.random(losses.shape) < 0.2] = np.inf
        for instance, row in enumerate(shared_winners(losses, 0.02, 0)):
            assert losses[row, instance] <= losses[:, instance].min() + 0.02 + 1e-9
    assert shared_winners(np.array([[0, 0.5], [0.5, 0], [0.01, 0.01]]), 0.02, None) == [2, 2]


def test_a_winner_that_fails_or_misses_a_limit_in_fresh_runs_gives_way():
    def program(trial):
        is_fresh_best = trial.stage == "confirm" and trial.params["c"] == 2
        status = "failed" if is_fresh_best and trial.instance == 1 else "ok"
        memory = 200 if is_fresh_best and trial.instance == 2 else 50
        return Result(3.5 - trial.params["c"], status=status, metrics={"memory": memory})

    settings = {"space": {"c": range(3)}, "baseline": {"c": 0}, "instances": [1, 2, 3]}
    settings |= {"objective": "min-elapsed", "require": "memory <= 100", "confirm": 40}
    table = play(settings | {"per_instance": True}, program).study.winners
    assert table["c"].tolist() == [1, 1, 2] and set(table["advice"]) == {"switch"}


THREE = {"space": {"c": range(3)}, "baseline": {"c": 0}, "instances": [1, 2], "per_instance": True}


def test_a_refuted_winner_gives_way_and_every_winner_gets_its_safe_runs():
    rng = random.Random(0)

    def program(trial):
        is_lucky = trial.params["c"] == 2 and (trial.stage == "search" or trial.rep < 15)
        usual = [100, 100.001 if trial.instance == 1 else 110, 10][trial.params["c"]]
        return Result(1, (120 if is_lucky else usual) + rng.gauss(0, 1))

    table = play(THREE | {"deadline": 900}, program).study.winners
    assert table["c"][0] != 2 and (table["c"][1], table["advice"][1]) == (1, "switch")


def test_a_dozen_runs_are_not_spent_on_the_baseline_alone():
    settings = THREE | {"search": "adaptive", "max_runs": 8}
    table = play(settings, lambda trial: Result(1, 100 + 30 * trial.params["c"])).study.winners
    assert table["c"].min() > 0 and set(table["advice"]) == {"undecided"}


def test_one_penalised_run_moves_no_other_winner():
    rng = random.Random(0)

    def program(trial):
        fails = (trial.params["x"], trial.instance, trial.rep) == (4, 4, 2)
        score = 10 + 3 * (trial.params["x"] - trial.instance) ** 2 + rng.gauss(0, 0.02)
        return Result(1, score, "failed" if fails else "ok")

    settings = {"space": {"x": range(1, 6)}, "baseline": {"x": 1}, "instances": [2, 4], "rep": 2}
    settings |= {"objective": "min-score", "penalty": 1000, "per_instance": True}
    first, second = play(settings, program).study.winners["x"]
    assert first == 2 and second in (3, 5)


def test_a_search_keeps_to_max_runs_across_kills(tmp_path):
    family, rng = per_instance.bowls("smooth", 0), random.Random(0)
    settings = family.settings | {"instances": family.instances[:3], "per_instance": True}
    settings |= {"search": "adaptive", "objective": "min-elapsed", "max_runs": 50}

    def program(trial):
        return Result(family.loss(trial.params, trial.instance) * rng.lognormvariate(0, 0.03))

    with play(settings, program, 2, kill_at=12, directory=tmp_path).study:
        pass
    study = play(settings, program, 2, directory=tmp_path).study
    assert 40 < len(study.runs) <= 50
    assert max(family.loss(row, row["instance"]) for _, row in study.winners.iterrows()) < 1.05


@pytest.mark.slow
def test_one_optimum_gives_a_short_table_and_a_moving_one_is_followed():
    assert per_instance.one_seed("one", "ours", 240, 1)["configs"] <= 2
    found = per_instance.one_seed("smooth", "ours", 240, 1)
    assert found["excess"] < 0.01 and found["switch"] > 0.5


@pytest.mark.slow
def test_equal_configs_seldom_draw_a_switch_on_any_instance():
    assert sum(per_instance.one_seed("equal", "ours", 120, n)["any switch"] for n in range(20)) <= 2


@pytest.mark.slow
def test_a_killed_sweep_keeps_its_runs_and_ends_with_the_table(sizes):
    sweep = (
        sizes.write("run.sh", f"sleep 0.05\n{SCRIPT}").set(search="adaptive", max_runs=90).start()
    )
    wait_for(lambda: len(sizes.metas()) >= 10)
    os.killpg(sweep.pid, signal.SIGKILL)
    sweep.communicate()
    done = {path: sizes.text(path) for path in sizes.metas()}
    assert "The winners of 3 instances" in sizes.snakemake()
    assert done == {path: sizes.text(path) for path in done}
    assert [row["block"] for row in winners(sizes)] == ["1", "3", "4"]
