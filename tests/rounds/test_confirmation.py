"""Folds, orders and confirmation, from settings to files."""

import itertools
import json
import random
import shutil
import sys

import pytest

from simulation import Result, play
from snakesweep.errors import SweepError

LUCKY = "score=100/101/99/50/51/49/50/52/48/50/51/49/50/50/51/49..."
STEADY = "score=60/61/59"
BASE = "score=40/41/39"
#: Gives the number in the file `level` plus its argument, with some noise.
NOISY = """
import random, sys
value = float(open("level").read()) + float(sys.argv[1]) + random.gauss(0, 0.01)
print(f"#TUNE score={value}", file=sys.stderr)
"""


def space_of(project, *scores, **settings):
    values = [score.removeprefix("score=") for score in scores]
    return project.set(space={"s": values}, args="score={s}", **settings)


def score_of(project):
    return [float(row["score"]) for row in project.rows().values()]


def test_a_space_folds_by_the_mean_and_another_fold_measures_nothing(project, capsys):
    space_of(project, "1/2/9", rep=3).sweep()
    assert score_of(project) == [4] and "fold: mean" not in capsys.readouterr().err
    project.sweep(fold="median")
    assert score_of(project) == [2] == [project.incumbent()["score"]]
    assert project.json("winner.json")["estimate"] == 2 and len(project.launches()) == 3


def test_a_table_keeps_the_representative_score_and_says_so_once(project, capsys):
    project.table("score=1/2/9 elapsed=1/3/2", "score=1/2/3", rep=3).sweep()
    assert score_of(project)[0] == 9 and capsys.readouterr().err.count("fold: mean") == 1
    assert project.runs("confirm") == []


def test_a_stored_round_keeps_the_defaults_that_it_was_opened_with(project):
    space_of(project, "1/2/9", rep=3).sweep()
    project.write("again.tsv", project.text("configs.tsv"))
    project.sweep(space=None, args=None, configs="again.tsv")
    assert project.round_name == "round-001" and score_of(project) == [4]


@pytest.mark.slow
def test_interleaved_runs_are_spread_in_a_seeded_order_and_rows_keep_coming(project):
    project.table(*["score=1"] * 16, rep=3).sweep(order="interleaved")
    ids = [line.split()[0] for line in project.launches()]
    assert sum(a == b for a, b in itertools.pairwise(ids)) < 8 and ids[0] != "000"
    assert ids[:24].count(next(iter(project.rows()))) == 3
    project.sweep(round="new")
    assert project.launches()[48:] == project.launches()[:48]


def test_fresh_runs_unseat_a_lucky_config_and_give_the_figures(project, capsys):
    project.table(LUCKY, STEADY, BASE, rep=3).sweep(fold="mean", baseline="002")
    results = project.text("results.csv")
    assert project.incumbent()["id"] == "000"
    capsys.readouterr()
    project.sweep(confirm=12)
    winner, best = project.json("winner.json"), project.incumbent()
    assert project.text("results.csv") == results
    assert (winner["id"], winner["confirmed"]) == ("001", True)
    assert winner["low"] < 60 < winner["high"] < 63 and best["score"] == winner["estimate"]
    gain = winner["baseline"]
    assert gain["verdict"] == "better" and 0.4 < gain["low"] < gain["gain"] < gain["high"] < 0.6
    assert best["id"] == "001" and best["confirmed"] and best["source_run"].endswith("_confirm")
    fresh = project.runs("confirm")
    assert min(int(run["rep"]) for run in fresh) == 4
    assert sum(run["id"] == "001" for run in fresh) <= 12
    advice, _, _, gain, line = lines = capsys.readouterr().out.strip().splitlines()[:5]
    assert advice.startswith("Switch to id 001") and winner["advice"] == "switch"
    assert line.startswith("Best: id 001") and "better than the baseline" in gain
    assert "95% interval" in gain and lines == project.cli("summary").splitlines()[:5]
    assert project.text("leaderboard.csv").splitlines()[1].startswith("001,")

    launches = project.launches()
    shutil.rmtree(project.path / "state")
    project.sweep()
    assert project.launches() == launches and project.incumbent()["score"] == best["score"]
    project.table(LUCKY, STEADY, BASE, "score=70/71/69", rep=3).sweep()
    assert project.json("winner.json")["confirmed"] and project.incumbent()["id"] == "003"


@pytest.mark.parametrize("fault", ["exit=0/0/1...", "correct=1/1/0...", "correct=1/1/1/1/1/0..."])
def test_a_finalist_that_fails_afresh_is_out(project, capsys, fault):
    project.table(f"score=90/91 {fault}", STEADY, BASE, rep=2).sweep(confirm=10, fold="mean")
    assert project.notes()["000"] == "ok" and "Id 000 is out" in capsys.readouterr().out
    assert project.incumbent()["id"] == "001" and project.json("winner.json")["confirmed"]
    project.sweep(confirm=False)
    assert project.incumbent()["id"] == "001"


def test_a_retry_gives_a_failed_finalist_another_chance(project):
    script = 'test -e mended -o $REP -lt 3 -o $0 != 9 && echo "#TUNE score=$0" >&2'
    project.table("9", "5", rep=2).sweep(command=["sh", "-c", script], confirm=4)
    assert project.incumbent()["id"] == "001"
    project.write("mended", "").sweep(retry="failed")
    assert project.incumbent()["id"] == "000"


def test_if_no_finalist_can_run_afresh_the_searchs_winner_stands(project, capsys):
    project.table("score=5 exit=0/0/1...", "score=9 exit=0/0/1...", rep=2)
    assert project.sweep(confirm=6).failure is None
    assert project.incumbent()["id"] == "001" and not project.json("winner.json")["confirmed"]
    assert "No finalist could run in confirmation" in capsys.readouterr().out


@pytest.mark.slow
def test_an_exact_program_is_given_its_exact_gain(project):
    space_of(project, *map(str, range(1, 21)), rep=2, baseline={"s": 10}).sweep(elapse=600)
    winner = project.json("winner.json")
    assert (winner["estimate"], winner["low"], winner["high"]) == (20, 20, 20)
    assert [winner["baseline"][key] for key in ("gain", "low", "verdict")] == [1, 1, "better"]
    assert winner["confirmed"] and winner["fresh_runs"] == 60


@pytest.mark.parametrize(("seconds", "most"), [(5, 12), (0.25, 40)])
def test_without_a_deadline_it_takes_half_the_searchs_runs_or_ten_seconds(seconds, most):
    rng, settings = random.Random(0), {"space": {"c": range(6)}, "rep": 4, "confirm": True}
    trials = play(settings, lambda trial: Result(seconds, rng.gauss(60, 1))).trials
    assert most / 2 < sum(trial.stage == "confirm" for trial in trials) <= most


def test_one_repetition_gives_no_claim(project, capsys):
    project.table("score=1", "score=6").sweep(baseline="000")
    shown, winner = capsys.readouterr().out, project.json("winner.json")
    assert "better than" not in shown and "neither shown nor ruled out" in shown
    assert winner["low"] is None and winner["rivals"] == ["000"]
    assert winner["baseline"] == {
        **dict.fromkeys(["gain", "low", "high"]),
        **{"id": "000", "verdict": "unclear"},
    }


@pytest.mark.parametrize("order", ["table", "interleaved"])
def test_without_fresh_runs_nothing_is_claimed(project, capsys, order):
    project.table("elapsed=2/2.01/1.99", "elapsed=0.1/0.101", rep=6)
    project.sweep(objective="min-elapsed", baseline="000", order=order)
    winner = project.json("winner.json")
    assert (winner["id"], winner["advice"], winner["baseline"]["gain"]) == (
        "001",
        "undecided",
        None,
    )
    assert "Best guess: id 001" in capsys.readouterr().out
    assert project.cli("compare", "000", "001").startswith("B is 95")


@pytest.fixture
def noisy(project):
    project.write("noisy.py", NOISY).write("level", "100")
    return project.set(command=[sys.executable, "-IS", "noisy.py"], fold="mean", confirm=8)


@pytest.mark.parametrize(("new", "holder"), [("3", "round-001:000"), ("7", "000")])
def test_an_earlier_incumbent_is_a_finalist_and_its_old_figure_does_not_count(noisy, new, holder):
    noisy.table("5", rep=2).sweep()
    noisy.write("level", "0").table(new, rep=2).sweep()
    for _ in range(2):
        best = noisy.incumbent()
        assert (best["source_sweep"], best["id"]) == ("round-002", holder)
        assert best["score"] == pytest.approx(max(5, int(new)), abs=0.1)
        (noisy.path / "state" / "incumbent.json").unlink()
        noisy.sweep()
    assert list(noisy.rows()) == ["000"] and "1 of 1 config" in noisy.cli("summary")


def test_after_a_rebuild_a_space_replaces_the_incumbent_and_a_table_marks_it(project):
    def rebuild():
        return project.write("solver.py", (project.path / "solver.py").read_text() + "#")

    project.table("score=9").sweep()
    rebuild().table("score=2").sweep()
    assert project.incumbent()["stale"] and "stale" in project.cli("incumbent")
    space_of(rebuild(), "3", "1").sweep()
    assert project.incumbent()["score"] == 3 and "stale" not in project.incumbent()
    history = (project.path / "state" / "history.jsonl").read_text().splitlines()
    assert json.loads(history[0])["score"] == 9
    assert "unchanged" in project.cli("incumbent", "round-001")


def test_drift_is_named_and_no_parameter_gets_its_credit(project, capsys):
    program = (
        'echo >> count; n=$(wc -l < count); echo "#TUNE elapsed=$((1000 + 3 * n + n % 3))" >&2'
    )
    project.table(*(f"-a {a} -b {b}" for a in range(4) for b in range(6)), rep=2)
    project.sweep(command=["sh", "-c", program, "sh"], objective="min-elapsed")
    drift = project.json("winner.json")["drift"]
    assert drift["detected"] and drift["change"] == pytest.approx(0.14, abs=0.02)
    assert "matters" not in [m["verdict"] for m in project.json("sensitivity.json")["marginals"]]
    assert "order: interleaved" in capsys.readouterr().out
    assert "order: interleaved" in project.text("report.html")


@pytest.mark.parametrize("value", ["1", "0%", "95%", "soon", "-3", "2.5"])
def test_a_bad_confirm_is_refused_with_the_forms_it_takes(project, value):
    with pytest.raises(SweepError, match="a share of the deadline"):
        project.set(confirm=value).settings()


def test_identical_builds_are_one_finalist(project):
    build = ["sh", "-c", "echo $(({n} > 0)) > {build_dir}/kind"]
    script = 'echo "#TUNE score=$((100 + 200 * $(cat {build_dir}/kind) + $$ % 7))" >&2'
    project.set(space={"n": list(range(6))}, args="", build=build, command=["sh", "-c", script])
    project.sweep(baseline={"n": 0}, rep=3, confirm=20, env=None)
    assert len({run["id"] for run in project.runs("confirm")} - {"000"}) == 1
    assert project.json("winner.json")["advice"] == "switch"


@pytest.mark.slow
def test_a_slow_build_holds_up_no_other_config_and_is_named(project):
    space = {"space": {"n": list(range(6))}, "start": [{"n": 0}, {"n": 1}], "args": "score={n}"}
    build = ["sh", "-c", "test {n} != 1 || sleep 100; : {build_dir}"]
    project.sweep(cores=8, build=build, env={"BUILT": "{build_dir}"}, elapse=6, **space)
    assert len(project.rows()) == 5 and "the build for id 001 had not" in project.text("errors.log")


def test_best_repeats_any_advice_but_to_switch(project):
    space_of(project, "9", "5", rep=3, baseline={"s": 9}).sweep()
    assert project.cli("best").startswith("Keep the baseline: id 001 is shown to be worse.")
    assert "always pass" in project.cli(
        "compare", "latest:000", "latest", "--fail-if-worse", status=2
    )


def test_an_exact_loss_fails_the_gate_with_two_repetitions(project):
    space_of(project, "100", "50", rep=2, baseline={"s": 100}, confirm=3).sweep()
    assert "50% worse" in project.cli("compare", "000", "001", "--fail-if-worse", "5%", status=1)


def test_a_gate_without_a_share_takes_the_rounds_tolerance(project):
    project.table("score=100.5", "score=97.5").sweep(tolerance="5%")
    assert "worse" in project.cli("compare", "000", "001", "--fail-if-worse")
    project.cli("compare", "000", "001", "--fail-if-worse", "1%", status=1)


def test_a_figure_that_cannot_be_read_blocks_the_advice(project, capsys):
    space_of(project, "1.5", "2.5", "3,5", baseline={"s": "1.5"}, confirm=6).sweep()
    assert project.json("winner.json")["advice"] == "undecided"
    assert "could be the best, but its figure could not be read" in capsys.readouterr().out
