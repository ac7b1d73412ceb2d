"""What a second invocation keeps, extends, retries or starts afresh."""

import shutil
import sys

import pytest

from snakesweep.errors import SweepError
from support import ROWS, SOLVER, Project


def test_more_rows_and_repetitions_extend_the_round(project):
    project.table(*ROWS[:2]).sweep()
    before = project.snapshots()
    project.table(*ROWS, rep=2).sweep(cores=2, elapse=600, objective="min-score")
    assert project.round_name == "round-001" and before.items() <= project.snapshots().items()
    assert [row["rep_done"] for row in project.rows().values()] == ["2"] * 3
    assert len(set(project.launches())) == len(project.launches()) == 6


def test_measured_rows_outlive_a_shorter_table_and_a_lower_rep(project):
    project.table("score=9 exit=0/1", "score=5", "score=1", rep=2).sweep()
    project.table("score=9 exit=0/1", rep=1).sweep()
    assert project.notes() == {"000": "failed", "001": "ok", "002": "ok"}
    assert project.incumbent()["id"] == "001" and "score=5" in project.text("configs.tsv")


def test_old_rows_stand_while_a_higher_rep_has_no_time(project):
    project.table(*ROWS).sweep()
    before = project.text("results.csv")
    project.table(*ROWS, rep=3).sweep(elapse=5)
    assert project.text("results.csv") == before and project.incumbent()["id"] == "001"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p.table("score=2"), "the argv of id 000"),
        (lambda p: p.table("score=1", omp=2), "the omp of id 000"),
        (lambda p: p.table({"args": "score=1", "ranks": 2}), "the ranks of id 000"),
        (lambda p: p.set(launcher="env"), "the argv"),
        (lambda p: p.set(env={"A": "1"}), "'env'"),
        (lambda p: p.set(build="true"), "'build'"),
        (lambda p: p.set(check="true"), "'check'"),
        (lambda p: p.set(warmup=1), "'warmup'"),
        (lambda p: p.set(measure={"stream": "stderr", "score": r"=(\d)"}), "'measure'"),
        (lambda p: p.set(budget=9), "'timeout'"),
        (lambda p: p.write("solver.py", (p.path / "solver.py").read_text() + "#"), "solver.py"),
        (lambda p: p.write("in.txt", "other"), "'stdin'"),
        (lambda p: p.write("data/deep/b", "new"), "'inputs'"),
    ],
)
def test_a_change_of_meaning_opens_the_next_round_and_says_why(project, capsys, change, reason):
    project.write("in.txt", "x").write("data/a", "y").table("score=1")
    project.sweep(stdin="in.txt", inputs=["data"])
    before = project.snapshots()
    change(project).sweep()
    assert project.round_name == "round-002" and reason in capsys.readouterr().err
    assert reason in project.json("round.json")["opened_because"]
    first = project.path / "sweeps" / "round-001" / "runs"
    assert all((first / name).read_bytes() == content for name, content in before.items())


def test_what_does_not_count_as_a_change(project, monkeypatch, tmp_path):
    def command(folder):
        return [sys.executable, "-IS", str(folder / "solver.py"), "launches.log"]

    project.table(*ROWS).sweep(command=command(project.path), timeout=10)
    before = project.snapshots()
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    shutil.move(project.path, tmp_path / "moved")
    moved = Project(tmp_path / "moved")  # this rewrites solver.py with the same content
    moved.sweep(command=command(moved.path), timeout=10, budget=3, margin=1)
    assert moved.round_name == "round-001" and moved.snapshots() == before
    assert len(moved.launches()) == 3


@pytest.mark.parametrize("setting", ["budget", "timeout"])
@pytest.mark.parametrize(("args", "name"), [("score=2", "round-001"), ("sleep=1.5", "round-002")])
def test_more_time_opens_a_round_only_if_a_run_had_timed_out(project, setting, args, name):
    project.table("score=1", args).sweep(**{setting: 1})
    project.sweep(**{setting: 20})
    assert project.round_name == name


def test_a_large_draw_is_made_as_the_sweep_goes_and_keeps_its_order(project, monkeypatch):
    space = {"score": {"float": [0, 1]}, "n": {"int": [1, 99]}}
    project.sweep(space=space, args="score={score} n={n}", search="random", samples=12)
    whole = project.text("configs.tsv")
    monkeypatch.setattr("snakesweep.drivers.round.selection._VALUES_AT_ONCE", 6)
    project.sweep(round="lazy", elapse=1)
    assert project.text("configs.tsv").splitlines() == whole.splitlines()[:4]
    project.sweep(elapse=None)
    assert project.text("configs.tsv") == whole and len(project.rows()) == 12


def test_new_and_named_rounds(project):
    project.table(*ROWS).sweep()
    project.sweep(round="new")
    assert project.round_name == "round-002"
    project.sweep(round="monday")
    project.sweep(round="round-001")
    assert project.round_name == "round-001" and len(project.launches()) == 9
    with pytest.raises(SweepError, match=r"cannot go on in monday.*'warmup'"):
        project.sweep(round="monday", warmup=1)


def test_retry_measures_only_the_failed_runs_and_keeps_the_old_attempt(project):
    script = 'echo "$ID $REP" >> launches.log; test -e mended -o $REP = 1 && echo "#TUNE $0" >&2'
    project.table("score=9", rep=2).sweep(command=["sh", "-c", script])
    project.write("mended", "").sweep()
    assert project.notes() == {"000": "failed"}
    project.sweep(retry=["failed"], elapse=1)
    assert project.notes() == {"000": "failed"}
    project.sweep(elapse=None)
    assert project.notes() == {"000": "ok"} and project.incumbent()["score"] == 9
    assert project.launches() == ["000 1", "000 2", "000 2"]
    assert project.json("attempts/000_rep002.1/meta.json")["outcome"] == "failed"


def test_a_retry_of_every_good_run_copes_with_raced_rows(project):
    project.table("score=9", "score=1", rep=3).sweep(race=True)
    project.sweep(retry=["ok"])
    assert project.notes() == {"000": "ok", "001": "raced"}
    assert [project.launches().count(run) for run in ("000 3", "001 1")] == [2, 2]


@pytest.mark.parametrize(
    ("loser", "objective"), [("score=5", "max-score"), ("sleep=0.8 elapsed=2", "min-elapsed")]
)
def test_a_dropped_config_comes_back_when_the_best_fails_a_later_repetition(
    project, loser, objective
):
    best = "score=9 elapsed=1 exit=0/0/0/1"
    project.table(best, rep=3).sweep(race=True, objective=objective)
    project.table(best, loser, rep=3).sweep()
    assert project.notes()["001"] in ("raced", "capped")
    assert project.table(best, {"args": loser, "rep": 2}, rep=4).sweep().failure is None
    assert project.notes() == {"000": "failed", "001": "ok"} and project.incumbent()["id"] == "001"
    launches = project.launches()
    project.sweep()
    assert project.launches() == launches


def test_a_retried_config_is_not_raced_instead(project):
    project.table("score=10", "score=5 exit=0/3/0", rep=3).sweep()
    project.sweep(race=True, retry=["failed"])
    assert project.notes()["001"] == "failed" and project.launches()[6:] == ["001 2"]


@pytest.mark.slow
def test_a_retry_that_is_cut_off_leaves_the_old_attempt_in_place(project):
    project.table("sleep=1.2 exit=1", "exit=1").sweep(budget=3, timeout=30)
    for _ in range(2):
        project.sweep(retry=["failed"], elapse=6)
        assert project.json("round.json")["status"] == "cutoff"
        assert (
            project.text("errors.log").splitlines()[-1].startswith("anytime cutoff before id 001")
        )
        assert project.launches().count("001 1") == 1 < project.launches().count("000 1")
        assert project.notes() == {"000": "failed", "001": "failed"}
        assert project.json("runs/001_rep001/meta.json")["exit_code"] == 1


@pytest.mark.parametrize(
    "command", ["prog", "nice -n 1 prog", "sh -c 'sh ./bin/prog'", f"{sys.executable} -m solver"]
)
def test_a_program_is_watched_however_it_is_reached(project, command):
    project.write("bin/prog", "#!/bin/sh\necho '#TUNE score=1' >&2\n", executable=True)
    project.table("score=1").sweep(
        command=command, env={"PATH": f"{project.path}/bin:/usr/bin:/bin"}
    )
    for name in ("bin/prog", "solver.py"):
        project.write(name, (project.path / name).read_text() + "#")
    project.sweep()
    assert project.round_name == "round-002"


def test_a_deleted_build_product_is_built_again(project):
    project.table("score=1").sweep(
        build="cp solver.py built.py", command=[sys.executable, "built.py"]
    )
    (project.path / "built.py").unlink()
    project.table("score=1", rep=2).sweep()
    assert (project.round_name, project.notes()) == ("round-001", {"000": "ok"})


def test_a_file_that_the_build_writes_does_not_open_another_round(project):
    project.write("stamp", "old").table("score=1")
    for _ in range(2):
        project.sweep(build=["sh", "-c", 'date +%N > "$0"', "stamp"])
    assert project.round_name == "round-001" and project.text("errors.log") == ""


def test_a_program_that_was_missing_can_be_retried_in_the_same_round(project):
    project.table("score=1").sweep(command="./late")
    project.write("late", '#!/bin/sh\necho "#TUNE $1" >&2\n', executable=True)
    project.sweep(retry="missing-bin")
    assert (project.round_name, project.notes()) == ("round-001", {"000": "ok"})


@pytest.mark.parametrize("search", ["random", "lhs"])
def test_more_samples_keep_the_configs_drawn_and_their_ids(project, search):
    project.set(space={"score": {"float": [0, 1]}}, args="score={score}", search=search)
    project.sweep(samples=10)
    first = project.text("configs.tsv")
    project.sweep(samples=15)
    assert project.text("configs.tsv").startswith(first)
    assert len({row["score"] for row in project.rows().values()}) == len(project.launches()) == 15


def test_a_wider_grid_keeps_ids_by_value(project):
    project.sweep(space={"score": [1, 2, 3]}, args="score={score}")
    before = project.rows()
    project.sweep(space={"score": [0, 3, 2, 9]})
    assert before.items() <= project.rows().items() and len(project.launches()) == 5


@pytest.mark.parametrize(
    "settings",
    [
        {"command": [*SOLVER, "in=data"]},
        {"env": {"ID": "{id}", "REP": "{rep}", "DATA": "data"}},
        {"check": ["sh", "-c", "cat data > /dev/null"]},
        {"prepare": "cp data copy"},
        {"check": "grep -e . -o data"},
        {"check": "awk -fdata /dev/null"},
        {"space": {"score": [1], "file": ["data"]}, "args": "score={score} in={file}"},
    ],
)
def test_a_changed_data_file_opens_the_next_round(project, settings):
    project.write("data", "1").table("score=1").sweep(**settings)
    project.write("data", "1").sweep()
    assert project.round_name == "round-001"
    project.write("data", "2").sweep()
    assert "the content of ./data changed" in project.json("round.json")["opened_because"]
    assert "(./data differs)" in project.text("errors.log")


def test_a_named_file_that_the_runs_write_is_no_input(project):
    project.write("launches.log", "").table("exit=3", *ROWS)
    assert not project.sweep(command=[*SOLVER, "launches.log"]).failure
    assert len(project.launches()) == 4
    project.write("launches.log", "other").sweep()
    assert project.round_name == "round-001"


def test_a_data_file_that_changes_under_a_sweep_stops_it(project):
    script = 'test $ID != 002 || echo 9 > "$0"; echo "#TUNE score=$(cat "$0")" >&2'
    project.write("data", "1").table(*["data"] * 5)
    assert "./data changed" in project.sweep(command=["sh", "-c", script]).failure
    assert [row["score"] for row in project.rows().values()] == ["1.000000"] * 2


def test_the_files_of_a_pattern_are_watched_together(project):
    project.write("a.dat", "1").table("score=1").sweep(check="sh -c 'cat *.dat'")
    project.sweep()
    assert project.round_name == "round-001"
    project.write("b.dat", "2").sweep()
    assert "the content of ./*.dat changed" in project.json("round.json")["opened_because"]
