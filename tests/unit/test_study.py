"""Ask and tell, as a user's own loop meets it."""

import math
import pickle
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import snakesweep
from simulation import Clock, Result, play
from snakesweep import Study, SweepError

GRID = {"space": {"x": [1, 2, 3]}}
NOISY = {"space": {"x": {"float": [0, 1]}, "k": ["a", "b"]}, "search": "adaptive", "elapse": 60}


def test_the_plain_loop():
    study = Study(GRID)
    while not study.finished:
        trial = study.ask()
        study.tell(trial, score=-((trial.params["x"] - 2) ** 2), size=np.float32(4))
    assert study.ask() is None and study.winner["params"] == {"x": 2}
    assert list(study.runs["size"]) == [4] * 3 and next(iter(study.leaderboard.x)) == 2
    assert list(study.importance.index) == ["x"]


def test_values_and_instances_come_as_they_were_given():
    space = {"f": {"float": [-1, 1], "steps": 3}, "on": [True, None], "id2": ["007"]}
    space |= {"shape": [(8, 4)], "only": {"choice": [5], "when": "f > 0"}}
    trials = play({"space": space, "instances": [7, "8", "big"]}, lambda t: Result(1, 1)).trials
    assert {trial.instance for trial in trials} == {7, "8", "big"}
    assert {
        (type(t.params["f"]), t.params["on"], t.params["id2"], t.params["shape"]) for t in trials
    } == {(float, on, "007", (8, 4)) for on in (True, None)}
    assert all(("only" in trial.params) == (trial.params["f"] > 0) for trial in trials)
    assert len({(trial.instance, trial.seed) for trial in trials}) == 3


def test_a_sweeps_file_serves_a_study(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "command: ./gone\nspace: {v: [off, 1.10]}\ninstances: {range: [1, 2]}"
    )
    study = Study(tmp_path / "s.yaml").optimize(lambda t: t.instance * (t.params["v"] == "off"))
    assert (study.winner["params"], study.winner["estimate"]) == ({"v": "off"}, 1.5)


def test_slots_bound_the_trials_that_are_out_and_any_order_will_do():
    study, rng, out, most = Study({"space": {"x": range(20)}, "rep": 2}, 4), random.Random(0), [], 0
    while not study.finished:
        out += iter(study.ask, None)
        most = max(most, len(out))
        trial = pickle.loads(pickle.dumps(out.pop(rng.randrange(len(out)))))
        study.tell(trial, trial.params["x"])
    assert most == 4 and len(study.runs) == 40 and study.winner["params"] == {"x": 19}


def test_threads_may_share_a_study():
    study = Study({"space": {"x": range(200)}}, slots=4)

    def work(_):
        while not study.finished:
            if trial := study.ask():
                study.tell(trial, trial.params["x"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(study.runs) == 200 and study.winner["score"] == 199


@pytest.mark.parametrize("slots", [1, 5])
def test_a_simulated_clock_gives_the_same_trials_and_keeps_the_deadline(slots):
    def trials():
        rng = random.Random(1)
        played = play(
            NOISY | {"objective": "min-elapsed"},
            lambda t: Result(1 + t.params["x"] + rng.random()),
            slots,
        )
        assert 50 < played.seconds <= 58
        return [(t.id, t.params, t.rep, t.seed, t.stage, t.cap) for t in played.trials]

    assert trials() == trials()


@pytest.mark.parametrize(
    ("settings", "cap", "notes"), [({"timeout": 5}, 5, ["timeout"]), ({"elapse": 32}, 30, [])]
)
def test_the_cap_says_why_a_run_is_stopped(settings, cap, notes):
    study = Study({"space": {"x": [1]}, **settings}, clock=(clock := Clock(1000)))
    trial = study.ask()
    clock.now += trial.cap
    study.tell(trial, status="stopped")
    assert trial.cap == cap and study.finished and list(study.leaderboard.notes) == notes


def test_a_trial_that_never_comes_back_does_not_outlast_the_deadline():
    study = Study(GRID | {"elapse": 100}, 2, clock := Clock())
    late = study.ask()
    study.tell(study.ask(), 5)
    clock.now = 101
    assert study.ask() is None and study.finished
    study.tell(late, 9)
    assert study.winner["score"] == 5 and study.result.status == "cutoff"


def test_a_bad_tell_is_refused_and_the_study_goes_on():
    study = Study(GRID)
    trial = study.ask()
    for wrong, figures, message in [
        (Study(GRID).ask(), {}, "no trial of this study"),
        (None, {}, "no trial of this study"),
        (trial, {"score": "12"}, "which is no number"),
        (trial, {"status": "fail"}, "Did you mean 'failed'"),
    ]:
        with pytest.raises(SweepError, match=message):
            study.tell(wrong, **figures)
    study.tell(trial, 1)
    with pytest.raises(SweepError, match="told already"):
        study.tell(trial, 1)
    assert study.optimize(lambda trial: 0).winner["id"] == trial.id


def test_what_goes_wrong_in_the_function_fails_only_that_run(caplog):
    caplog.set_level("WARNING", "snakesweep")
    returns = [
        None,
        math.nan,
        "text",
        {"score": 9, "status": "incorrect"},
        {"score": 1, "elapsed": -1},
        2,
    ]
    study = Study({"space": {"x": range(7)}}).optimize(lambda trial: returns[trial.params["x"]])
    board, details = study.leaderboard, dict(zip(study.runs.id, study.runs.detail, strict=True))
    found = {
        x: (notes, details[name])
        for x, notes, name in zip(board.x, board.notes, board.id, strict=True)
    }
    assert study.winner["params"] == {"x": 5} and found[3][0] == "incorrect"
    assert found[1] == ("no-measurement", "score was told as nan")
    assert found[6] == ("failed", "IndexError: list index out of range")
    assert "objective: min-elapsed" in found[0][1] and "no number" in found[2][1]
    assert found[4][0] == "no-measurement" and "gave" in caplog.text


def test_a_limit_on_a_figure_that_was_never_told_is_not_met():
    assert Study(GRID | {"require": ["maxrss_mb < 9"]}).optimize(lambda t: 1).winner is None


def test_ctrl_c_ends_the_study_with_what_is_known(tmp_path):
    def function(trial):
        if trial.id == "002":
            raise KeyboardInterrupt
        return int(trial.id)

    study = Study(GRID, directory=tmp_path).optimize(function)
    assert study.finished and study.winner["id"] == "001"
    assert snakesweep.load(tmp_path).status == "interrupted"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({},), "exactly one of"),
        ((GRID | {"reps": 2},), "Did you mean 'rep'"),
        ((print,), "optimize"),
        ((GRID, 0), "whole number"),
        ((GRID, 1, 3.0), "function that gives seconds"),
        (("gone.yaml",), "cannot read"),
    ],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(SweepError, match=message):
        Study(*arguments)


def test_tune_points_a_function_to_study():
    with pytest.raises(SweepError, match=r"snakesweep\.Study"):
        snakesweep.tune(lambda trial: 1)


@pytest.mark.slow
def test_a_study_in_a_directory_survives_a_kill_and_every_command_reads_it(project):
    script = """if True:
        import os, random, sys, snakesweep
        def function(trial):
            if trial.stage == sys.argv[1] and trial.rep == 4:
                os.kill(os.getpid(), 9)
            print(trial.id, trial.rep, file=open("launches.log", "a"), flush=True)
            return trial.params["x"] + random.Random(trial.seed).random()
        settings = {"space": {"x": range(1, 9)}, "rep": 3, "baseline": {"x": 1}, "confirm": 20}
        snakesweep.Study(settings, directory=".").optimize(function)
    """
    project.call([sys.executable, "-c", script, "confirm"], status=-signal.SIGKILL)
    assert len(project.launches()) == 24 and project.incumbent()["params"] == {"x": 8}
    project.call([sys.executable, "-c", script, ""])
    assert len(set(project.launches())) == len(project.launches()) > 24
    assert "better than the baseline" in project.cli("summary") and "x=8" in project.cli("best")
    assert "better" in project.cli("compare", "latest:000", "latest")
    assert (
        "x=8" in project.text("report.html") and snakesweep.load(project.round).winner["confirmed"]
    )


def test_two_studies_cannot_share_a_round(tmp_path):
    with Study(GRID, directory=tmp_path), pytest.raises(SweepError, match="is running"):
        Study(GRID, directory=tmp_path)
    assert Study(GRID, directory=tmp_path).optimize(lambda trial: 1).result.path.name == "round-001"


@pytest.mark.parametrize("more", [{"search": "adaptive", "samples": 14}, {"instances": [1, 2, 3]}])
@pytest.mark.slow
def test_a_study_and_a_real_sweep_make_the_same_choices(project, more):
    n = "{instance}" if "instances" in more else "1"
    script = f'echo "#TUNE score=$((({{a}} - 4) * ({{a}} - 4) * {n} + {{b}}))" >&2'
    settings = {
        "space": {"a": {"int": [1, 9]}, "b": [1, 2, 3]},
        "baseline": {"a": 9, "b": 3},
        "seed": 5,
    }
    settings |= {"objective": "min-score", **more}
    project.set(**settings, command=["sh", "-c", script], args="").snakemake(cores=1)
    study = Study(settings).optimize(
        lambda t: (t.params["a"] - 4) ** 2 * (t.instance or 1) + t.params["b"]
    )
    swept = snakesweep.load(project.round)
    columns = ["id", "instance", "rep", "stage", "score"]
    # A sweep that does not race queues some fresh runs ahead, so their number can differ.
    same = [
        runs[(runs.stage == "search") | ("search" in more)] for runs in (swept.runs, study.runs)
    ]
    assert same[0][columns].equals(same[1][columns])
    assert all(
        swept.winner[key] == study.winner[key] for key in ("id", "params", "estimate", "advice")
    )


def test_a_study_loads_neither_snakemake_nor_pandas():
    script = "import sys, snakesweep; snakesweep.Study({'space': {'x': [1]}}).optimize(id)"
    script += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "snakemake"} & set(loaded)
